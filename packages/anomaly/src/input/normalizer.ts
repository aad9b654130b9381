import { quote } from "@noclobber/text";
import { describeLocation, type InputLocation, inputError, type NoclobberError } from "../errors.js";
import type { Model } from "../trace.js";
import { canonicalField, identifiesModel, nearestField } from "./field-names.js";
import { isAbsent } from "./fields.js";

/** An op's record, whose values are not validated yet. */
export type Fields = Readonly<Record<string, unknown>>;

/** A trace can have a new field name on every line, so the cache of names and the warnings are bounded. */
const MAX_CACHED_NAMES = 1000;
const MAX_WARNINGS = 10;

/** Whether an op has a field that belongs to `model` alone. A field that is null counts as absent. */
function hasFieldOf(record: Fields, model: Model): boolean {
  return Object.entries(record).some(([name, value]) => !isAbsent(value) && identifiesModel(name, model));
}

/** Infers the model from an op's field names. */
export function inferModel(record: Fields): Model {
  return hasFieldOf(record, "paper") ? "paper" : "schedule";
}

/** Gives each op's fields their snake_case names, warns of likely misspellings, and refuses a mix of two models. */
export class FieldNormalizer {
  readonly model: Model;
  readonly #otherModel: Model;
  readonly #isModelRequested: boolean;
  /** A cache from each field name that has come up to its normalized name. */
  readonly #normalizedNames = new Map<string, string>();
  /**
   * For each position in a record, the last correctly spelled name there. Most ops list the same fields in the same
   * order, so this saves most look-ups.
   */
  readonly #correctNameAt: string[] = [];
  readonly #warnings = new Map<string, string>();

  /**
   * `isModelRequested` says that the user named the model. An op with fields of both models is then read as that one.
   */
  constructor(model: Model, isModelRequested: boolean) {
    this.model = model;
    this.#otherModel = model === "paper" ? "schedule" : "paper";
    this.#isModelRequested = isModelRequested;
  }

  /** The warnings, by the name of the field. */
  get warnings(): ReadonlyMap<string, string> {
    return this.#warnings;
  }

  addWarning(name: string, warning: string): void {
    if (!this.#warnings.has(name) && this.#warnings.size < MAX_WARNINGS) this.#warnings.set(name, warning);
  }

  /** Returns the record itself if its names are correct, or else a copy with corrected names. */
  normalize(record: Fields, location: InputLocation): Fields {
    const correctNameAt = this.#correctNameAt;
    let position = 0;
    for (const name in record) {
      if (position >= correctNameAt.length || correctNameAt[position] !== name) {
        if (this.#normalizedNames.get(name) !== name) return this.#renameFields(record, location);
        correctNameAt[position] = name;
      }
      position++;
    }
    return record;
  }

  #renameFields(record: Fields, location: InputLocation): Fields {
    const renamed: Record<string, unknown> = {};
    for (const name in record) {
      const field = this.#normalizedNames.get(name) ?? this.#resolveName(name, record, location);
      if (field === undefined || field === "__proto__") continue;
      if (Object.hasOwn(renamed, field) && !isAbsent(renamed[field])) {
        if (isAbsent(record[name])) continue;
        throw inputError("invalid_field", location, `"${field}" is given twice, in two spellings. Keep one.`, field);
      }
      renamed[field] = record[name];
    }
    return renamed;
  }

  /** Returns the normalized name of a field, or undefined to drop a null field of the other model. */
  #resolveName(name: string, record: Fields, location: InputLocation): string | undefined {
    if (identifiesModel(name, this.#otherModel)) {
      if (isAbsent(record[name])) return undefined;
      if (!this.#isModelRequested || !hasFieldOf(record, this.model)) throw this.#mixedModelsError(name, location);
      this.#warn(name, location, `it belongs to the ${this.#otherModel} model.`);
      return name;
    }
    const field = canonicalField(name, this.model);
    const intended = field === undefined ? nearestField(name, this.model) : undefined;
    if (intended !== undefined) {
      // This op loses nothing if the field is null, or the real one is present. A later op may, so do not cache it.
      if (isAbsent(record[name]) || !isAbsent(record[intended])) return name;
      this.#warn(name, location, `did you mean "${intended}"?`);
    }
    if (this.#normalizedNames.size < MAX_CACHED_NAMES) this.#normalizedNames.set(name, field ?? name);
    return field ?? name;
  }

  #warn(name: string, location: InputLocation, reason: string): void {
    if (this.#warnings.has(name)) return;
    this.addWarning(name, `The field ${quote(name)} (${describeLocation(location)}) is ignored: ${reason}`);
  }

  #mixedModelsError(name: string, location: InputLocation): NoclobberError {
    const advice = this.#isModelRequested
      ? `the ${this.model} model was asked for. Leave the model out, or name the ${this.#otherModel} model.`
      : `the trace also has ops or fields of the ${this.model} model. Keep a trace to one model.`;
    return inputError(
      "mixed_models",
      location,
      `${quote(name)} is a field of the ${this.#otherModel} model, but ${advice}`,
      name,
    );
  }
}

import { quote } from "@noclobber/text";
import { describePlace, inputError, type NoclobberError, type Place } from "../errors.js";
import type { Model } from "../trace.js";
import { isAbsent } from "./fields.js";
import { decidesFor, fieldSpelledBy, nearestField } from "./spelling.js";

export type Fields = Readonly<Record<string, unknown>>;

/** A trace can invent a field name on every line, so what is kept about names has a bound. */
const MAX_REMEMBERED_NAMES = 1000;
const MAX_WARNINGS = 10;

/** Whether an op has a field that belongs to `model` alone. A field that is null counts as absent. */
function hasFieldOf(record: Fields, model: Model): boolean {
  return Object.entries(record).some(([name, value]) => !isAbsent(value) && decidesFor(name, model));
}

/** The model that an op's field names point to. */
export function modelOfRecord(record: Fields): Model {
  return hasFieldOf(record, "paper") ? "paper" : "schedule";
}

/** Gives each op's fields their snake_case names, and holds the trace to one model. */
export class Speller {
  readonly model: Model;
  readonly #other: Model;
  readonly #wasChosen: boolean;
  /** Each name seen, and what it is renamed to. */
  readonly #names = new Map<string, string>();
  /** A well-spelled name last seen at each position. Ops list their fields alike, so this spares most look-ups. */
  readonly #plainAt: string[] = [];
  readonly #warnings = new Map<string, string>();

  /** `wasChosen` says that the user named the model, which settles an op that has the fields of both. */
  constructor(model: Model, wasChosen: boolean) {
    this.model = model;
    this.#other = model === "paper" ? "schedule" : "paper";
    this.#wasChosen = wasChosen;
  }

  /** The warnings, by the name of the field. */
  get warnings(): ReadonlyMap<string, string> {
    return this.#warnings;
  }

  addWarning(name: string, warning: string): void {
    if (!this.#warnings.has(name) && this.#warnings.size < MAX_WARNINGS) this.#warnings.set(name, warning);
  }

  /** The record itself if it is spelled right, else a copy that is. */
  respell(record: object, place: Place): Fields {
    const plain = this.#plainAt;
    let position = 0;
    for (const name in record) {
      if (position >= plain.length || plain[position] !== name) {
        if (this.#names.get(name) !== name) return this.#rename(record as Fields, place);
        plain[position] = name;
      }
      position++;
    }
    return record as Fields;
  }

  #rename(record: Fields, place: Place): Fields {
    const renamed: Record<string, unknown> = {};
    for (const name in record) {
      const field = this.#names.get(name) ?? this.#learn(name, record, place);
      if (field === undefined || field === "__proto__") continue;
      if (Object.hasOwn(renamed, field) && !isAbsent(renamed[field])) {
        if (isAbsent(record[name])) continue;
        throw inputError("invalid_field", place, `"${field}" is given twice, in two spellings. Keep one.`, field);
      }
      renamed[field] = record[name];
    }
    return renamed;
  }

  /** The name to give a field, or undefined to leave out a null that belongs to the other model. */
  #learn(name: string, record: Fields, place: Place): string | undefined {
    if (decidesFor(name, this.#other)) {
      if (isAbsent(record[name])) return undefined;
      if (!this.#wasChosen || !hasFieldOf(record, this.model)) throw this.#mixedModels(name, place);
      this.#warn(name, place, `it belongs to the ${this.#other} model.`);
      return name;
    }
    const field = fieldSpelledBy(name, this.model);
    const meant = field === undefined ? nearestField(name, this.model) : undefined;
    if (meant !== undefined) {
      // If it is null, or stands beside the real field, nothing is lost here. It may still be on a later line.
      if (isAbsent(record[name]) || !isAbsent(record[meant])) return name;
      this.#warn(name, place, `did you mean "${meant}"?`);
    }
    if (this.#names.size < MAX_REMEMBERED_NAMES) this.#names.set(name, field ?? name);
    return field ?? name;
  }

  #warn(name: string, place: Place, reason: string): void {
    if (this.#warnings.has(name)) return;
    this.addWarning(name, `The field ${quote(name)} (${describePlace(place)}) is ignored: ${reason}`);
  }

  #mixedModels(name: string, place: Place): NoclobberError {
    const advice = this.#wasChosen
      ? `the ${this.model} model was asked for. Leave the model out, or name the ${this.#other} model.`
      : `the trace also has ops or fields of the ${this.model} model. Keep a trace to one model.`;
    return inputError(
      "mixed_models",
      place,
      `${quote(name)} is a field of the ${this.#other} model, but ${advice}`,
      name,
    );
  }
}

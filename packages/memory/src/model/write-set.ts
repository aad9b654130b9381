// A write set is everything that a transaction means to write: edits, conditions and effects. Each input is checked as
// it comes in.
import { checkOptions, type OptionRule, wholeNumberBetween } from "@noclobber/errors";
import { pluralize, quote } from "@noclobber/text";
import { invalidValue, NoclobberError } from "../errors.js";
import { checkKey, NAME, toolKey } from "../keys.js";
import { checkSize, toJson } from "../values.js";
import { type Edit, isAddition, mergeEdits } from "./operators.js";
import { ABSENT } from "./version.js";

/** Options of `delete`. */
export interface VersionOptions {
  /**
   * Write only if this is the key's version, or with null only if the key is absent.
   *
   * `undefined` is no condition, so `entry?.version` overwrites a key that was created after it was read as absent.
   * Write `entry?.version ?? null`.
   */
  ifVersion?: number | null | undefined;
}

/** Options of `put`. */
export interface PutOptions extends VersionOptions {
  /** The text to search and embed, in place of the value's own. With false, searches leave the key out. */
  text?: string | false | undefined;
  /** The key expires this many milliseconds after the commit. A later `put` with no `ttl` keeps it for good. */
  ttl?: number | undefined;
}

/** Options of `effect`. */
export interface EffectOptions {
  /** Effects are delivered in order within a lane, and lanes run side by side. Effects with no lane share one. */
  lane?: string | undefined;
}

export interface NewEffect {
  readonly name: string;
  readonly input: string;
  readonly lane: string;
}

/** A finished write set, as plain JSON. */
export interface WriteSet {
  readonly edits: readonly (readonly [key: string, edit: Edit])[];
  /** Each `ifVersion`, where null means that the key must be absent. */
  readonly expected: readonly (readonly [key: string, version: number | null])[];
  readonly effects: readonly NewEffect[];
  /** About how many characters it writes. */
  readonly size: number;
}

/** A part of a transaction whose writes are kept or dropped together. */
export interface Savepoint {
  readonly isRolledBack: boolean;
}

/** A commit is bounded because it is built in memory, and holds the write lock while it is written. */
const MAX_COMMIT_CHARS = 2 ** 28;
/** Each write counts as this many characters, beside those of its text. */
const WRITE_OVERHEAD_CHARS = 256;
const HUNDRED_YEARS_MS = 36_525 * 86_400_000;

const IF_VERSION: OptionRule = {
  expected: "an entry's version, or null",
  accepts: (value) => value === null || (Number.isSafeInteger(value) && Number(value) > 0),
};
export const PUT_RULES: Record<keyof PutOptions, OptionRule> = {
  ifVersion: IF_VERSION,
  text: { expected: "text, or false", accepts: (value) => value === false || typeof value === "string" },
  ttl: {
    expected: "a whole number of milliseconds, from 1 to a hundred years",
    accepts: wholeNumberBetween(1, HUNDRED_YEARS_MS).accepts,
  },
};
export const DELETE_RULES: Record<keyof VersionOptions, OptionRule> = { ifVersion: IF_VERSION };

/** PostgreSQL's text cannot hold U+0000, or half a surrogate pair. */
function storableText(text: string): string {
  return text.toWellFormed().replaceAll("\0", " ");
}

export function isEmpty({ edits, expected, effects }: WriteSet): boolean {
  return edits.length + expected.length + effects.length === 0;
}

export class WriteSetBuilder {
  readonly #edits = new Map<string, Edit>();
  readonly #expected = new Map<string, number | null>();
  /**
   * Appended items that are not yet merged into their key's edit. They are merged all at once, since each merge copies
   * the list.
   */
  readonly #bufferedAppends = new Map<string, string[]>();
  #effects: NewEffect[] = [];
  #size = 0;
  /** Every write so far, so that those of one savepoint can be left out. */
  #journal: { readonly savepoint: Savepoint | null; readonly apply: () => void }[] = [];
  readonly #currentSavepoint: () => Savepoint | null;

  constructor(currentSavepoint: () => Savepoint | null = () => null) {
    this.#currentSavepoint = currentSavepoint;
  }

  get edits(): ReadonlyMap<string, Edit> {
    for (const key of this.#bufferedAppends.keys()) this.#flushAppends(key);
    return this.#edits;
  }

  build(): WriteSet {
    return { edits: [...this.edits], expected: [...this.#expected], effects: [...this.#effects], size: this.#size };
  }

  /** Drops the writes of the savepoints that are rolled back. It throws if another write needed one of them. */
  rollBack(): void {
    this.#journal = this.#journal.filter(({ savepoint }) => !savepoint?.isRolledBack);
    for (const map of [this.#edits, this.#bufferedAppends, this.#expected]) map.clear();
    this.#effects = [];
    this.#size = 0;
    for (const { apply } of this.#journal) apply();
  }

  put(key: string, value: unknown, options: PutOptions): void {
    checkKey(key);
    checkOptions("put()", options, PUT_RULES);
    const { ifVersion, ttl } = options;
    const searchText = options.text === undefined ? null : storableText(options.text || "");
    const text = searchText && checkSize(searchText, () => `The text for ${quote(key)}`);
    const content = { value: toJson(value, () => `The value for ${quote(key)}`), text, expires: null };
    this.#record(() => this.#editIf(key, { kind: "put", content, ttl }, ifVersion));
  }

  delete(key: string, options: VersionOptions): void {
    checkOptions("delete()", options, DELETE_RULES);
    checkKey(key);
    const { ifVersion } = options;
    this.#record(() => this.#editIf(key, { kind: "delete", content: ABSENT }, ifVersion));
  }

  append(key: string, item: unknown): void {
    checkKey(key);
    const text = toJson(item, () => `The item for ${quote(key)}`);
    this.#record(() => this.#append(key, text));
  }

  /** Adds items to the list in one field of the key's value. */
  appendToField(key: string, field: string, items: readonly unknown[]): void {
    checkKey(key);
    const delta = toJson(items, () => `The items for ${quote(key)}`);
    if (items.length > 0) this.#record(() => this.#edit(key, { kind: "append", delta, field }));
  }

  /** Puts a value that is new, or with `removed` differs from the stored one only by those items of the list in `field`. */
  putListChange(key: string, value: unknown, field: string, removed: readonly unknown[] | null): void {
    checkKey(key);
    const content = { ...ABSENT, value: toJson(value, () => `The value for ${quote(key)}`) };
    const listChange = { field, removed: removed && JSON.stringify(removed) };
    this.#record(() => this.#edit(key, { kind: "put", content, listChange }));
  }

  increment(key: string, by: number): void {
    if (!Number.isFinite(by)) throw invalidValue("invalid_value", "An increment", "a finite number", by);
    checkKey(key);
    this.#record(() => this.#edit(key, { kind: "increment", delta: JSON.stringify(by) }));
  }

  expect(key: string, version: number | null): void {
    this.#checkExpected(checkKey(key), version);
    this.#record(() => this.#expected.set(key, version));
  }

  putTool(name: string, definition: unknown): void {
    const key = toolKey(name);
    const content = { ...ABSENT, value: toJson(definition, () => `The tool ${quote(name)}`) };
    this.#record(() => this.#edit(key, { kind: "put", content }));
  }

  deleteTool(name: string): void {
    const key = toolKey(name);
    this.#record(() => this.#edit(key, { kind: "delete", content: ABSENT }));
  }

  effect(name: string, value: unknown, options: EffectOptions): void {
    checkKey(name, "An effect's name");
    checkOptions("effect()", options, { lane: NAME });
    const effect = {
      name,
      input: toJson(value, () => `The input of the effect ${quote(name)}`),
      lane: options.lane ?? "",
    };
    this.#record(() => {
      this.#addToSize(effect.input.length);
      this.#effects.push(effect);
    });
  }

  #record(apply: () => void): void {
    const savepoint = this.#currentSavepoint();
    if (savepoint?.isRolledBack)
      throw new NoclobberError("transaction_ended", "The step has failed, so it cannot write. Await all its work.");
    apply();
    this.#journal.push({ savepoint, apply });
  }

  #checkExpected(key: string, version: number | null): void {
    const earlier = this.#expected.get(key);
    if (!IF_VERSION.accepts(version)) throw invalidValue("invalid_option", "A version", IF_VERSION.expected, version);
    if (earlier !== undefined && earlier !== version)
      throw invalidValue("invalid_option", `The version expected of ${quote(key)}`, `${earlier}, as before`, version);
  }

  /** Keeps both the edit and its condition, or neither: the caller may catch a refusal and go on to commit. */
  #editIf(key: string, edit: Edit, ifVersion: VersionOptions["ifVersion"]): void {
    if (ifVersion !== undefined) this.#checkExpected(key, ifVersion);
    this.#edit(key, edit);
    if (ifVersion !== undefined) this.#expected.set(key, ifVersion);
  }

  #append(key: string, text: string): void {
    const buffered = this.#bufferedAppends.get(key);
    if (buffered === undefined) {
      this.#edit(key, { kind: "append", delta: `[${text}]` });
      this.#bufferedAppends.set(key, []);
    } else {
      this.#addToSize(text.length);
      buffered.push(text);
    }
  }

  #flushAppends(key: string): void {
    const items = this.#bufferedAppends.get(key) ?? [];
    if (items.length > 0)
      this.#edits.set(key, mergeEdits(key, this.#edits.get(key), { kind: "append", delta: `[${items.join()}]` }));
    this.#bufferedAppends.delete(key);
  }

  #edit(key: string, edit: Edit): void {
    this.#flushAppends(key);
    const combined = mergeEdits(key, this.#edits.get(key), edit);
    this.#addToSize((isAddition(edit) ? edit.delta : (edit.content.value ?? "")).length);
    // The order of the edits is the order in which keys are created, so a key that is created again moves to the end.
    if (this.#edits.get(key)?.kind === "delete") this.#edits.delete(key);
    this.#edits.set(key, combined);
  }

  #addToSize(length: number): void {
    if (this.#size + length + WRITE_OVERHEAD_CHARS > MAX_COMMIT_CHARS) {
      throw new NoclobberError(
        "too_large",
        `A transaction can write ${pluralize(MAX_COMMIT_CHARS, "character")}, and each write counts ${WRITE_OVERHEAD_CHARS} more. Split it.`,
      );
    }
    this.#size += length + WRITE_OVERHEAD_CHARS;
  }
}

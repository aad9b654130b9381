// The edits that a transaction can make to a key, and how each changes the key's value.
import { describeValue } from "@noclobber/errors";
import { quote } from "@noclobber/text";
import { NoclobberError } from "../errors.js";
import { checkSize } from "../values.js";
import { exactSum } from "./sum.js";
import { type Content, hasExpired } from "./version.js";

/**
 * Marks a put that only created a value with a list in one field, or only removed items from that list. A retraction
 * can replay such a put on another value. Any other put has to stay whole or go whole.
 */
export interface ListChange {
  readonly field: string;
  /** The items, as JSON. Null if the put created the value. */
  readonly removed: string | null;
}

/** An edit that replaces whatever the key holds. */
export interface Replacement {
  readonly kind: "put" | "delete" | "restore" | "purge";
  readonly content: Content;
  /** Milliseconds from the commit to the value's expiry. */
  readonly ttl?: number | undefined;
  /** Set if the transaction deleted the key first, so that it is created anew. */
  readonly isFresh?: boolean;
  readonly listChange?: ListChange;
}

/** An edit that builds on what the key holds at the commit. */
export interface Addition {
  readonly kind: "append" | "increment";
  /** A JSON list of the new items, or the amount. */
  readonly delta: string;
  /** For an append to a list that is a field of the value. */
  readonly field?: string | undefined;
}

export type Edit = Replacement | Addition;

export function isAddition(edit: Edit): edit is Addition {
  return "delta" in edit;
}

export function isFresh(edit: Edit): boolean {
  return !isAddition(edit) && edit.isFresh === true;
}

function wrongType(key: string, kind: Addition["kind"], expected: string, oldValue: unknown): NoclobberError {
  return new NoclobberError(
    "wrong_type",
    `Cannot ${kind} ${quote(key)}: it must hold ${expected}, but it holds ${describeValue(oldValue)}.`,
  );
}

function applyAppend(key: string, old: string | null, { delta, field }: Addition): string {
  const checkListSize = (text: string): string => checkSize(text, () => `The list under ${quote(key)}`);
  if (field !== undefined) {
    const oldValue = old === null ? undefined : JSON.parse(old);
    if (!Array.isArray(oldValue?.[field]))
      throw wrongType(key, "append", `an object with the list ${quote(field)}`, oldValue);
    return checkListSize(JSON.stringify({ ...oldValue, [field]: oldValue[field].concat(JSON.parse(delta)) }));
  }
  if (old === null || old === "[]") return delta;
  if (!old.startsWith("[")) throw wrongType(key, "append", "a list or be absent", JSON.parse(old));
  return checkListSize(`${old.slice(0, -1)},${delta.slice(1)}`);
}

function applyIncrement(key: string, old: string | null, { delta }: Addition): string {
  if (old === null) return delta;
  const oldValue = JSON.parse(old);
  if (typeof oldValue !== "number") throw wrongType(key, "increment", "a number or be absent", oldValue);
  const sum = exactSum(oldValue, Number(delta));
  if (sum !== null) return JSON.stringify(sum);
  throw new NoclobberError(
    "too_large",
    `Adding ${delta} to ${old}, under ${quote(key)}, needs more digits than a number can hold exactly. Count in other units.`,
  );
}

/**
 * The function for each kind of addition. It takes the old value as JSON, or null for an absent key, and gives the new
 * one.
 */
export const OPERATORS = { append: applyAppend, increment: applyIncrement };

/** What a key holds after an edit that is made at `time`. */
export function applyEdit(key: string, old: Content | undefined, edit: Edit, time: number): Content {
  if (!isAddition(edit)) return edit.ttl === undefined ? edit.content : { ...edit.content, expires: time + edit.ttl };
  const base = old === undefined || hasExpired(old, time) ? undefined : old;
  return {
    value: OPERATORS[edit.kind](key, base?.value ?? null, edit),
    // A key that was kept out of search stays out. Any other chosen text would be out of date.
    text: base?.text === "" ? "" : null,
    expires: base?.expires ?? null,
  };
}

/** Merges two edits of one key into one that has the same effect. */
export function mergeEdits(key: string, first: Edit | undefined, second: Edit): Edit {
  if (first === undefined || second.kind === "delete") return second;
  if (!isAddition(first)) {
    const recreatesKey = first.kind === "delete" || isFresh(first);
    if (!isAddition(second)) return { kind: "put", content: second.content, ttl: second.ttl, isFresh: recreatesKey };
    return { kind: "put", content: applyEdit(key, first.content, second, 0), ttl: first.ttl, isFresh: recreatesKey };
  }
  if (!isAddition(second)) return second;
  if (first.field !== second.field)
    throw new NoclobberError("wrong_type", `One transaction cannot add to two parts of ${quote(key)}.`);
  return { ...second, delta: OPERATORS[second.kind](key, first.delta, { kind: second.kind, delta: second.delta }) };
}

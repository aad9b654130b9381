// What a key holds if only some of its writes are replayed.
import { quote } from "@noclobber/text";
import { hasCode, NoclobberError } from "../errors.js";
import { displayName } from "../keys.js";
import { type Addition, applyEdit } from "../model/operators.js";
import { ABSENT, type Content, hasExpired, isSweep, opId } from "../model/version.js";
import type { Session } from "../storage/port.js";
import type { Program } from "../storage/program.js";
import { type ChainEntry, versionsAt } from "../storage/versions.js";

type WriteShape = Pick<ChainEntry, "kind" | "expires" | "list_field">;

/**
 * Whether a write's result depends on the value before it. A sweep counts, since it would not have deleted a value that
 * does not expire.
 */
export function isRelative(write: WriteShape): boolean {
  return write.kind === "append" || write.kind === "increment" || write.list_field !== null || isSweep(write);
}

function* contentAt(session: Session, key: string, seq: number): Program<Content> {
  return (yield* versionsAt(session, [key], seq)).get(key) ?? ABSENT;
}

/**
 * A value with a list in one field, while that list is being replayed. The list is an ordered set, such as an entity's
 * observations.
 */
class ListInField {
  readonly field: string;
  readonly #content: Content;
  readonly #items: Set<string>;

  constructor(content: Content, field: string, items: readonly unknown[]) {
    this.field = field;
    this.#content = content;
    this.#items = new Set(items.map((item) => JSON.stringify(item)));
  }

  add(items: readonly unknown[]): void {
    for (const item of items) this.#items.add(JSON.stringify(item));
  }

  remove(items: readonly unknown[]): void {
    for (const item of items) this.#items.delete(JSON.stringify(item));
  }

  get content(): Content {
    const list = Array.from(this.#items, (item) => JSON.parse(item));
    const value = JSON.stringify({ ...JSON.parse(this.#content.value as string), [this.field]: list });
    return { value, text: this.#content.text === "" ? "" : null, expires: this.#content.expires };
  }
}

function contentOf(state: Content | ListInField): Content {
  return state instanceof ListInField ? state.content : state;
}

/** The edit that a relative write made. Call it only for an append or an increment. */
function additionOf({ kind, delta }: ChainEntry): Addition {
  return { kind, delta } as Addition;
}

function listAtField({ value }: Content, field: string): unknown[] | undefined {
  const list = value === null ? undefined : JSON.parse(value)?.[field];
  return Array.isArray(list) ? list : undefined;
}

function replayFailed(seq: number, reason: string): NoclobberError {
  return new NoclobberError("cannot_retract", `${opId(seq)} could not be replayed. ${reason} Retract it first.`);
}

/**
 * Replays a write that only changed the list in a field. If the op that created the value is gone, the value stays for
 * the sake of the items that others added, and has only those.
 */
function* replayOnField(
  session: Session,
  key: string,
  state: Content | ListInField,
  { seq, kind, at, delta }: ChainEntry,
  field: string,
): Program<Content | ListInField> {
  const isRemoval = kind === "put" && delta !== null;
  let list: ListInField;
  if (state instanceof ListInField && state.field === field) {
    list = state;
  } else {
    const found = contentOf(state);
    const items = listAtField(found, field);
    if (found.value === null || hasExpired(found, at)) {
      if (isRemoval) return found;
      list = new ListInField(yield* contentAt(session, key, seq), field, []);
    } else if (items === undefined) {
      throw replayFailed(seq, `${quote(displayName(key))} would have no list ${quote(field)}.`);
    } else {
      list = new ListInField(found, field, items);
    }
  }
  const items = delta === null ? (listAtField(yield* contentAt(session, key, seq), field) ?? []) : JSON.parse(delta);
  if (isRemoval) list.remove(items);
  else list.add(items);
  return list;
}

/**
 * Replays a key's writes, which come oldest first. Only the first can be one that replaces the value, or that is at or
 * below `floor`.
 */
export function* replay(
  session: Session,
  key: string,
  entries: readonly ChainEntry[],
  floor: number,
): Program<Content> {
  const [first] = entries;
  const base = first !== undefined && (first.seq <= floor || !isRelative(first)) ? first : undefined;
  if (base !== undefined && base.seq <= floor && base.voided !== null) {
    throw new NoclobberError(
      "past_retention",
      `Nothing was retracted: what ${quote(displayName(key))} would go back to has been pruned. Write the right value instead.`,
    );
  }
  let state: Content | ListInField = base === undefined ? ABSENT : yield* contentAt(session, key, base.seq);

  for (const entry of entries.filter((candidate) => candidate !== base && !isSweep(candidate))) {
    if (entry.list_field !== null) {
      state = yield* replayOnField(session, key, state, entry, entry.list_field);
      continue;
    }
    try {
      state = applyEdit(key, contentOf(state), additionOf(entry), entry.at);
    } catch (error) {
      throw hasCode(error, "wrong_type", "too_large") ? replayFailed(entry.seq, error.message) : error;
    }
  }
  const { value, text, expires } = contentOf(state);
  return { value, text, expires: value === null ? null : expires };
}

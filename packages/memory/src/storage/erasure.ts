// What a purge does to the rows.
import { keyBounds, type Range } from "../keys.js";
import { activeVectors, type Head } from "../model/head.js";
import type { Op } from "../model/op.js";
import type { Session } from "./port.js";
import type { Program } from "./program.js";
import { deleteRows, updateRows } from "./sql.js";
import { markIndexed } from "./unindexed.js";
import { removeVectors } from "./vectors.js";

/** The keys of a range that have any version, deleted ones too. */
export function* keysWithHistory(session: Session, range: Range): Program<string[]> {
  const sql = "SELECT DISTINCT key FROM {versions} v WHERE key BETWEEN ? AND ? ORDER BY key";
  return (yield* session.all<{ key: string }>(sql, ...keyBounds(range))).map(({ key }) => key);
}

/** Empties every version of the keys, and renames each key to its alias. Returns the commit of each version. */
export function* eraseVersions(session: Session, head: Head, aliases: ReadonlyMap<string, string>): Program<number[]> {
  const keys = [...aliases.keys()];
  const vectors = activeVectors(head);
  if (vectors !== null)
    yield* removeVectors(session, vectors, "id IN {{ SELECT id FROM {versions} v WHERE key IN {texts} }}", keys);
  yield* deleteRows(session, "entries", "key IN {texts}", keys);
  yield* session.index([], keys);
  yield* markIndexed(session, keys);
  const emptied = `key = ?, ordinal = NULL, created_at = NULL, embeddable = 0, expires = NULL, length = NULL,
    list_bytes = NULL, list_field = NULL, delta = NULL, text = NULL, value = NULL`;
  const writers: number[][] = [];
  for (const [key, alias] of aliases) {
    const rows = yield* updateRows<{ seq: number }>(session, "versions", emptied, "key = ? RETURNING seq", alias, key);
    writers.push(rows.map(({ seq }) => seq));
  }
  return writers.flat();
}

export function rewriteReads(
  session: Session,
  op: Pick<Op, "seq" | "reads" | "ranges" | "searches">,
): Program<unknown> {
  const { seq, reads, ranges, searches } = op;
  return updateRows(session, "ops", "reads = ?, ranges = ?, searches = ?", "seq = ?", reads, ranges, searches, seq);
}

/** Erases what the ops returned, and what their effects were given and returned. A retraction's result has only numbers. */
export function* eraseOutputs(session: Session, ops: readonly number[]): Program<void> {
  yield* updateRows(
    session,
    "effects",
    "input = 'null', reason = NULL, result = NULL, lane = ''",
    "seq IN {numbers}",
    ops,
  );
  yield* updateRows(session, "ops", "result = NULL", "seq IN {numbers} AND kind <> 'retract'", ops);
}

// The text index may lag behind the commits. These are the keys that it is behind on.
import { keyBounds, type Range } from "../keys.js";
import type { NewVersion } from "../model/batch.js";
import type { Session } from "./port.js";
import { done, type Program } from "./program.js";
import { deleteRows } from "./sql.js";

/** A longer list is left for a search to index, so that appending to it costs the same however long it is. */
const MAX_MAINTAINED_LIST_BYTES = 16_384;

export function unindexedRow({ key, list_bytes }: NewVersion): { key: string; is_deferred: number } {
  return { key, is_deferred: Number((list_bytes ?? 0) > MAX_MAINTAINED_LIST_BYTES) };
}

export function markUnindexed(session: Session, versions: readonly NewVersion[]): Program<unknown> {
  return session.insert("unindexed", versions.map(unindexedRow), "ON CONFLICT DO NOTHING");
}

export function markIndexed(session: Session, keys: readonly string[]): Program<unknown> {
  return deleteRows(session, "unindexed", "key IN {texts}", keys);
}

function* selectKeys(session: Session, condition: string, ...values: unknown[]): Program<string[]> {
  const rows = yield* session.all<{ key: string }>(`SELECT key FROM {unindexed} u WHERE ${condition}`, ...values);
  return rows.map(({ key }) => key);
}

export function unindexedInRange(session: Session, range: Range): Program<string[]> {
  return session.format === 1 ? done([]) : selectKeys(session, "key BETWEEN ? AND ?", ...keyBounds(range));
}

export function unindexedAmong(session: Session, keys: readonly string[]): Program<string[]> {
  return session.format === 1 ? done([]) : selectKeys(session, "key IN {texts}", keys);
}

/** The unindexed keys that maintenance is to index. Long lists are deferred, and are not among them. */
export function dueForIndexing(session: Session, limit: number): Program<string[]> {
  return selectKeys(session, "is_deferred = 0 LIMIT ?", limit);
}

export function* hasBacklogOf(session: Session, count: number): Program<boolean> {
  return (yield* selectKeys(session, "is_deferred = 0 LIMIT 1 OFFSET ?", count - 1)).length > 0;
}

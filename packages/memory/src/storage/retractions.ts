// Which ops and versions a retraction has undone.
import type { Head } from "../model/head.js";
import type { Op } from "../model/op.js";
import type { Session } from "./port.js";
import type { Program } from "./program.js";
import { updateRows } from "./sql.js";

/** Marks ops as undone by a retraction. With null for `retraction`, the ops stand again. */
export function markRetracted(session: Session, ops: readonly number[], retraction: number | null): Program<unknown> {
  return updateRows(session, "ops", "retracted_by = ?", "seq IN {numbers}", retraction, ops);
}

/** Marks the versions whose values a retraction has undone. */
export function markVoided(session: Session, ids: readonly number[], retraction: number): Program<unknown> {
  return updateRows(session, "versions", "voided = ?", "id IN {numbers} AND voided IS NULL", retraction, ids);
}

export function clearVoided(session: Session, ids: readonly number[]): Program<unknown> {
  return updateRows(session, "versions", "voided = NULL", "id IN {numbers}", ids);
}

/** The commits that are undone now by any of these retractions. */
export function* opsRetractedBy(session: Session, retractions: readonly number[]): Program<number[]> {
  const sql = "SELECT seq FROM {ops} o WHERE kind = 'commit' AND retracted_by IN {numbers} ORDER BY seq";
  return (yield* session.all<Pick<Op, "seq">>(sql, retractions)).map(({ seq }) => seq);
}

/** The first op that a retraction after `seq` has undone, or Infinity. */
export function* firstRetractedAfter(session: Session, seq: number): Program<number> {
  const sql = "SELECT seq FROM {ops} o WHERE retracted_by > ? ORDER BY seq LIMIT 1";
  return (yield* session.all<Pick<Op, "seq">>(sql, seq))[0]?.seq ?? Infinity;
}

/** The retractions after `seq` that brought ops back. */
export function revivingOpsAfter(session: Session, seq: number): Program<Pick<Op, "seq" | "result">[]> {
  const sql = "SELECT seq, result FROM {ops} o WHERE seq > ? AND kind = 'retract' AND result IS NOT NULL ORDER BY seq";
  return session.all(sql, seq);
}

/** Whether any of these retractions undid a write whose op has been pruned since. */
export function* hasPrunedVoids(session: Session, head: Head, retractions: readonly number[]): Program<boolean> {
  const sql = "SELECT id FROM {versions} v WHERE seq <= ? AND voided IN {numbers} LIMIT 1";
  return (yield* session.all(sql, head.floor, retractions)).length > 0;
}

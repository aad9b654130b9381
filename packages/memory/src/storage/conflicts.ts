// The log of a scope's latest conflicts.
import type { Session } from "./port.js";
import type { Program } from "./program.js";
import { deleteRows } from "./sql.js";

export const MAX_LOGGED_CONFLICTS = 1000;

export interface ConflictRow {
  readonly id: number;
  readonly at: number;
  /** A `LoggedConflict` without its time, as JSON. */
  readonly details: string;
}

/** The latest conflicts, newest first. */
export function* latestConflicts(session: Session, limit: number): Program<ConflictRow[]> {
  if (session.format === 1) return [];
  return yield* session.all<ConflictRow>("SELECT id, at, details FROM {conflicts} c ORDER BY id DESC LIMIT ?", limit);
}

export function* addConflict(session: Session, at: number, details: string): Program<void> {
  const [newest] = yield* latestConflicts(session, 1);
  const id = (newest?.id ?? 0) + 1;
  yield* session.insert("conflicts", [{ id, at, details }]);
  if (id > MAX_LOGGED_CONFLICTS) yield* deleteRows(session, "conflicts", "id <= ?", id - MAX_LOGGED_CONFLICTS);
}

export function clearConflicts(session: Session): Program<unknown> {
  return deleteRows(session, "conflicts", "TRUE");
}

// Dropping old history.
import { activeVectors, type Head } from "../model/head.js";
import type { Op } from "../model/op.js";
import { updateHead } from "./head.js";
import type { Session } from "./port.js";
import type { Program } from "./program.js";
import { deleteRows, updateRows } from "./sql.js";
import { removeVectors } from "./vectors.js";
import { versionsById } from "./versions.js";

/** The ids of the versions that were replaced between two commits. */
const REPLACED = `SELECT old.id FROM {versions} v CROSS JOIN {versions} old
  WHERE v.seq > ? AND v.seq <= ? AND old.key = v.key AND old.seq = v.previous`;

/** The oldest ops. The last op is never among them, since a checkpoint of the vectors is recognised by its token. */
export function oldestOps(session: Session, head: Head, limit: number): Program<Pick<Op, "seq" | "at">[]> {
  return session.all(
    "SELECT seq, at FROM {ops} o WHERE seq > ? AND seq < ? ORDER BY seq LIMIT ?",
    head.floor,
    head.seq,
    limit,
  );
}

/**
 * An append that holds only its items needs the versions before it, which are about to be dropped. So each list's last
 * version up to the floor is given its whole value.
 */
function* materializeLists(session: Session, from: number, floor: number): Program<void> {
  const sql = `SELECT id FROM {versions} v WHERE seq > ? AND seq <= ? AND list_bytes IS NOT NULL AND value IS NULL
    AND NOT EXISTS (SELECT 1 FROM {versions} later WHERE key = v.key AND seq > v.seq AND seq <= ?)`;
  for (const { id } of yield* session.all<{ id: number }>(sql, from, floor, floor)) {
    const [version] = yield* versionsById(session, [id]);
    yield* updateRows(session, "versions", "value = ?", "id = ?", version?.value, id);
  }
}

/** Drops the ops up to `floor`, and the versions that no snapshot from there on can see. */
export function* dropHistory(session: Session, head: Head, floor: number): Program<void> {
  const span = [head.floor, floor];
  const vectors = activeVectors(head);
  yield* materializeLists(session, head.floor, floor);
  if (vectors !== null) yield* removeVectors(session, vectors, `id IN {{ ${REPLACED} }}`, ...span);
  yield* deleteRows(session, "versions", `id IN {{ ${REPLACED} }}`, ...span);
  // A voided delete stays, so that a later retraction knows not to build on it.
  yield* deleteRows(session, "versions", "seq > ? AND seq <= ? AND ordinal IS NULL AND voided IS NULL", ...span);
  yield* deleteRows(session, "effects", "seq <= ? AND state IN ('sent', 'cancelled')", floor);
  yield* deleteRows(session, "ops", "seq <= ?", floor);
  yield* updateHead(session, { floor });
}

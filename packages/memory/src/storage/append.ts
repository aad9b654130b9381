// Writes a batch, as the scope's only writer.
import { TOOL_PREFIX } from "../keys.js";
import { type Batch, finalVersions, headAfter } from "../model/batch.js";
import { activeVectors, type Head } from "../model/head.js";
import { updateHead } from "./head.js";
import { releaseLeases } from "./leases.js";
import type { Session } from "./port.js";
import type { Program } from "./program.js";
import { deleteRows } from "./sql.js";
import { markUnindexed } from "./unindexed.js";
import { insertVectors, markVectorsEnded } from "./vectors.js";

function* writeEntries(session: Session, batch: Batch): Program<void> {
  const versions = finalVersions(batch);
  const removed = versions.filter(({ ordinal }) => ordinal === null).map(({ key }) => key);
  if (removed.length > 0) yield* deleteRows(session, "entries", "key IN {texts}", removed);
  const live = versions.filter(({ ordinal }) => ordinal !== null);
  const rows = live.map(({ key, ordinal, id, expires }) => ({ key, ordinal, id, expires }));
  // A key that was there before keeps its ordinal. Leaving that column alone saves a page of its index.
  const isNew = ({ ordinal }: { ordinal: number | null }): boolean => (ordinal ?? 0) > batch.base.writes;
  const onConflict = "ON CONFLICT (scope, key) DO UPDATE SET id = excluded.id, expires = excluded.expires";
  yield* session.insert("entries", rows.filter(isNew), `${onConflict}, ordinal = excluded.ordinal`);
  const updated = rows.filter((row) => !isNew(row));
  yield* session.insert("entries", updated, onConflict);
  const searchable = versions.filter(({ key }) => !key.startsWith(TOOL_PREFIX));
  yield* markUnindexed(session, searchable);
}

function* writeRows(session: Session, batch: Batch, after: Head): Program<void> {
  const ops = batch.ops.map((op) => ({ ...op, snapshot: op.snapshot ?? op.seq - 1 }));
  yield* session.insert("ops", ops);
  yield* session.insert("versions", batch.versions);
  yield* writeEntries(session, batch);
  const vectors = activeVectors(batch.base);
  if (vectors !== null) {
    yield* insertVectors(session, vectors, batch.vectors);
    if (batch.replacedVectors.length > 0)
      yield* markVectorsEnded(session, vectors, batch.replacedVectors, after.writes);
  }
  yield* session.insert("effects", batch.effects);
  if (batch.finishedTurns.length > 0) yield* releaseLeases(session, "turn", batch.finishedTurns);
  yield* updateHead(session, { seq: after.seq, writes: after.writes, next_expiry: after.next_expiry });
}

/** Appends a batch, and returns the head after it. */
export function* appendBatch(session: Session, batch: Batch): Program<Head> {
  const after = headAfter(batch);
  if (batch.ops.length === 0) return after;
  const isAppended = yield* session.appendAtOnce(batch);
  if (!isAppended) yield* writeRows(session, batch, after);
  return after;
}

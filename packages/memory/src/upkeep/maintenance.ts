// What commits do now and then for the scope's upkeep: sweep expired keys, prune history, and catch the text index up.
import { randomUUID } from "node:crypto";
import { BatchBuilder } from "../model/batch.js";
import { type Head, mayHaveExpired } from "../model/head.js";
import { ABSENT } from "../model/version.js";
import { indexKeys } from "../search/indexing.js";
import { appendBatch } from "../storage/append.js";
import { earliestExpiry, expiredKeys } from "../storage/entries.js";
import { updateHead } from "../storage/head.js";
import type { Session } from "../storage/port.js";
import type { Program } from "../storage/program.js";
import { dropHistory, oldestOps } from "../storage/pruning.js";
import { dueForIndexing, hasBacklogOf } from "../storage/unindexed.js";
import { latestHeaders } from "../storage/versions.js";

const DAY_MS = 86_400_000;
/** Maintenance follows this many commits, or one that writes this many keys. */
const MAINTENANCE_INTERVAL = 256;
/** One step of maintenance deals with more ops and keys than come between two steps, so it keeps up. */
export const OPS_PER_STEP = 1024;
export const KEYS_PER_STEP = 1024;
/** The text index is left behind on fewer keys than this, so that a key that is often rewritten is seldom indexed. */
const MAX_UNINDEXED = 2048;
/** Expired keys wait this long for a sweep, so that they share one. */
const SWEEP_DELAY_MS = 1000;

function isSweepDue(head: Head): boolean {
  return mayHaveExpired(head, head.now - SWEEP_DELAY_MS);
}

function isPeriodicWorkDue(head: Head, written: number): boolean {
  return head.seq - head.maintained >= MAINTENANCE_INTERVAL - 1 || written >= MAINTENANCE_INTERVAL;
}

/** Whether a commit of `written` keys, after this head, is to be followed by maintenance. */
export function isMaintenanceDue(head: Head, written: number): boolean {
  return isSweepDue(head) || isPeriodicWorkDue(head, written);
}

/** Deletes some of the expired keys, in a commit of no agent. Returns how many. */
export function* sweepBatch(session: Session, head: Head): Program<number> {
  if (!mayHaveExpired(head, head.now)) return 0;
  const latest = yield* latestHeaders(session, yield* expiredKeys(session, { prefix: "" }, head.now, KEYS_PER_STEP));
  const edits = Array.from(
    latest,
    ([key, { expires }]) => [key, { kind: "delete", content: { ...ABSENT, expires } }] as const,
  );
  if (edits.length > 0) {
    const builder = new BatchBuilder(head, latest);
    // A delete has no text, but its key's old vector must end.
    builder.add({ token: randomUUID(), kind: "commit", agent: null }, edits, () => []);
    const { seq } = yield* appendBatch(session, builder.batch);
    yield* updateHead(session, { swept: seq });
  }
  yield* updateHead(session, { next_expiry: yield* earliestExpiry(session) });
  return edits.length;
}

/** Drops some of the history that is past retention, oldest first. Returns how many ops. */
export function* pruneBatch(session: Session, head: Head): Program<number> {
  const retainFrom = head.now - head.retention_days * DAY_MS;
  const [oldest] = yield* oldestOps(session, head, 1);
  if (oldest === undefined || oldest.at > retainFrom) return 0;
  const ops = yield* oldestOps(session, head, OPS_PER_STEP);
  const firstKept = ops.findIndex(({ at }) => at > retainFrom);
  const floor = ops[(firstKept === -1 ? ops.length : firstKept) - 1]?.seq as number;
  yield* dropHistory(session, head, floor);
  return floor - head.floor;
}

/** Call it after the commits that took the scope from `before` to `after`. */
export function* maintain(session: Session, before: Head, after: Head): Program<void> {
  const written = after.writes - before.writes;
  if (isSweepDue(before)) yield* sweepBatch(session, after);
  if (!isPeriodicWorkDue(before, written)) return;
  // The commits that were just made are never pruned here, so that they can be found if their reply is lost.
  yield* pruneBatch(session, { ...after, seq: before.seq });
  if (written >= MAINTENANCE_INTERVAL || (yield* hasBacklogOf(session, MAX_UNINDEXED)))
    yield* indexKeys(session, yield* dueForIndexing(session, KEYS_PER_STEP + written));
  yield* updateHead(session, { maintained: after.seq });
}

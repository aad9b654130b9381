// Reading and amending history.
import type { EarlierCommit } from "../model/idempotency.js";
import { lastSeq, type Op } from "../model/op.js";
import type { Session } from "./port.js";
import type { Program } from "./program.js";
import { type HistoryWrite, writesBetween } from "./versions.js";

export const OPS_PER_BATCH = 1000;

export function opsAfter(session: Session, seq: number, count = OPS_PER_BATCH): Program<Op[]> {
  return session.all<Op>("SELECT * FROM {ops} o WHERE seq > ? ORDER BY seq LIMIT ?", seq, count);
}

/** Visits the ops after `seq` in order, some at a time. */
export function* visitOpsAfter(session: Session, seq: number, visit: (ops: Op[]) => Program<void>): Program<void> {
  for (let ops = yield* opsAfter(session, seq); ops.length > 0; ops = yield* opsAfter(session, lastSeq(ops)))
    yield* visit(ops);
}

export function* readOp(
  session: Session,
  seq: number,
): Program<Pick<Op, "kind" | "token" | "retracted_by"> | undefined> {
  const sql = "SELECT kind, token, retracted_by FROM {ops} o WHERE seq = ?";
  return (yield* session.all<Pick<Op, "kind" | "token" | "retracted_by">>(sql, seq))[0];
}

/** The commit, after `seq`, that has this token. */
export function* findOpByToken(session: Session, token: string, seq: number): Program<number | undefined> {
  const sql = "SELECT seq FROM {ops} o WHERE seq > ? AND token = ?";
  return (yield* session.all<Pick<Op, "seq">>(sql, seq, token))[0]?.seq;
}

/** The commits that have these hashes of idempotency keys. */
export function* earlierCommits(
  session: Session,
  hashes: readonly string[],
): Program<Map<string | null, EarlierCommit>> {
  const sql = "SELECT seq, kind, result, idempotency_key, request_hash FROM {ops} o WHERE idempotency_key IN {texts}";
  const rows = hashes.length === 0 ? [] : yield* session.all<EarlierCommit>(sql, hashes);
  return new Map(rows.map((row) => [row.idempotency_key, row]));
}

/**
 * The ops after the commit `first` whose snapshot is older than the commit `last`. Ops that read just before their own
 * commit overlap nothing, and are left out.
 */
export function overlappingOps(session: Session, first: number, last: number): Program<Pick<Op, "seq" | "snapshot">[]> {
  return session.all(
    "SELECT seq, snapshot FROM {ops} o WHERE seq > ? AND snapshot < ? AND snapshot < seq - 1",
    first,
    last,
  );
}

/** The writes of some consecutive ops, by the number of the op. */
export function* writesByCommit(session: Session, ops: readonly Op[]): Program<Map<number, HistoryWrite[]>> {
  const bySeq = new Map<number, HistoryWrite[]>(ops.map(({ seq }) => [seq, []]));
  if (ops[0] === undefined) return bySeq;
  for (const write of yield* writesBetween(session, ops[0].seq, lastSeq(ops))) bySeq.get(write.seq)?.push(write);
  return bySeq;
}

/** The last op that is older than a time, or 0. */
export function* lastOpBefore(session: Session, time: number): Program<number> {
  const sql = "SELECT seq FROM {ops} o WHERE at < ? ORDER BY seq DESC LIMIT 1";
  return (yield* session.all<Pick<Op, "seq">>(sql, Math.ceil(time)))[0]?.seq ?? 0;
}

export function opsOfAgent(
  session: Session,
  agent: string,
  after: number,
): Program<Pick<Op, "seq" | "kind" | "retracted_by">[]> {
  return session.all(
    "SELECT seq, kind, retracted_by FROM {ops} o WHERE seq > ? AND agent = ? ORDER BY seq",
    after,
    agent,
  );
}

/** The agents of the latest commits that still stand, newest first. */
export function* latestAgents(session: Session, limit: number): Program<string[]> {
  const sql = `SELECT agent FROM {ops} o WHERE agent IS NOT NULL AND kind = 'commit' AND retracted_by IS NULL
    ORDER BY seq DESC LIMIT ?`;
  const ops = yield* session.all<{ agent: string }>(sql, OPS_PER_BATCH);
  return [...new Set(ops.map(({ agent }) => agent))].slice(0, limit);
}

// Finding the latest commits, by agent or by key.
import { keyBounds } from "../keys.js";
import type { Op } from "../model/op.js";
import type { Session } from "./port.js";
import type { Program } from "./program.js";

/** Selects up to `limit` commits that are above `after` and below `before`, and are by `agent` if that is given. */
export interface CommitFilter {
  readonly after: number;
  readonly before: number;
  readonly agent: string | undefined;
  readonly limit: number;
}

export type OpHeader = Pick<Op, "seq" | "kind" | "agent" | "at" | "retracted_by">;

function* selectLatest(session: Session, source: string, values: unknown[], filter: CommitFilter): Program<number[]> {
  const { after, before, agent, limit } = filter;
  const byAgent = agent === undefined ? "" : "AND agent = ?";
  const sql = `SELECT ${source} AND seq > ? AND seq < ? ${byAgent} ORDER BY seq DESC LIMIT ?`;
  const agentValues = agent === undefined ? [] : [agent];
  return (yield* session.all<Pick<Op, "seq">>(sql, ...values, after, before, ...agentValues, limit)).map(
    ({ seq }) => seq,
  );
}

/** The numbers of the latest commits, newest first. The next two functions give the same order. */
export function latestCommits(session: Session, filter: CommitFilter): Program<number[]> {
  return selectLatest(session, "seq FROM {ops} o WHERE kind <> 'read'", [], filter);
}

export function latestCommitsOfKey(session: Session, key: string, filter: CommitFilter): Program<number[]> {
  return selectLatest(session, "seq FROM {versions} v WHERE key = ?", [key], filter);
}

export function latestCommitsUnder(session: Session, prefix: string, filter: CommitFilter): Program<number[]> {
  // The addition keeps the planner on the index of keys: the cost must follow the prefix's versions, not all of history.
  const source =
    "DISTINCT seq FROM (SELECT seq + 0 AS seq, agent FROM {versions} v WHERE key BETWEEN ? AND ?) w WHERE TRUE";
  return selectLatest(session, source, keyBounds({ prefix }), filter);
}

/** The headers of these commits, newest first. */
export function opHeaders(session: Session, commits: readonly number[]): Program<OpHeader[]> {
  const sql = "SELECT seq, kind, agent, at, retracted_by FROM {ops} o WHERE seq IN {numbers} ORDER BY seq DESC";
  return session.all<OpHeader>(sql, commits);
}

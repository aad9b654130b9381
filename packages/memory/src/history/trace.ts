// History, as a trace of the `schedule` model.

import type { ScheduleOp, SearchRead } from "@noclobber/anomaly";
import { checkOptions } from "@noclobber/errors";
import { NoclobberError } from "../errors.js";
import { displayName, isTool } from "../keys.js";
import type { Head } from "../model/head.js";
import { lastSeq, type Op, parseReads } from "../model/op.js";
import { opId } from "../model/version.js";
import { LIMIT, VERSION } from "../option-rules.js";
import { OPS_PER_BATCH, opsAfter, writesByCommit } from "../storage/ops.js";
import type { Session } from "../storage/port.js";
import type { Program } from "../storage/program.js";
import { type HistoryWrite, overwritesBetween } from "../storage/versions.js";
import { traceRangeReads, traceSearchReads } from "./phantoms.js";

/** One commit. `commit_at` is twice its version, and `read_at` twice its snapshot's, plus one. */
export interface HistoryOp extends ScheduleOp {
  read_set: string[];
  write_set: string[];
  tools_read: string[];
  tools_written: string[];
  /** The ops that it read from, and the last writer of each key that it wrote. */
  depends_on: string[];
  read_at: number;
  commit_at: number;
  version: number;
  kind: "commit" | "retract" | "purge";
  /** The time, in ISO 8601. */
  at: string;
  retracted_by?: string;
}

/** Options of `history`. */
export interface HistoryOptions {
  /** Only commits after this version. Default: all that are retained. */
  since?: number | undefined;
  limit?: number | undefined;
}

/** Throws unless the store can tell all that has followed a version. */
export function checkRetained(head: Pick<Head, "floor" | "seq">, since: number): void {
  if (since > head.seq)
    throw new NoclobberError(
      "invalid_cursor",
      `Version ${since} is ahead of the store, which is at ${head.seq}. It may have been restored from a backup. Read the present state, and go on from there.`,
    );
  if (since >= head.floor) return;
  throw new NoclobberError(
    "past_retention",
    `History up to version ${head.floor} has been pruned, so not all that followed version ${since} is known. Read the present state instead.`,
  );
}

/**
 * What is known of an op beyond its own row. `overwrites` has the ids of the versions that replaced another agent's
 * value.
 */
interface OpDetails {
  readonly writes: readonly HistoryWrite[];
  readonly overwrites: ReadonlySet<number>;
  readonly searches: SearchRead[] | undefined;
}

function toHistoryOp(op: Op, { writes, overwrites, searches }: OpDetails, head: Head): HistoryOp {
  const reads = parseReads(op);
  const keyNames = (keys: string[]): string[] => keys.filter((key) => !isTool(key)).map(displayName);
  const toolNames = (keys: string[]): string[] => keys.filter(isTool).map(displayName);
  const read = reads.map(([key]) => key);
  const written = writes.map(({ key }) => key);
  const causes = new Set([...reads.map(([, seq]) => seq), ...writes.map(({ previous }) => previous)]);
  const wasRead = new Set(read);
  const blind = keyNames(writes.filter(({ id, key }) => overwrites.has(id) && !wasRead.has(key)).map(({ key }) => key));
  const ranges = traceRangeReads(op, head);
  return {
    id: opId(op.seq),
    ...(op.agent !== null && { agent: op.agent }),
    read_set: keyNames(read),
    write_set: keyNames(written),
    tools_read: toolNames(read),
    tools_written: toolNames(written),
    ...(ranges.length > 0 && { range_reads: ranges }),
    ...(searches !== undefined && { search_reads: searches }),
    ...(blind.length > 0 && { blind_writes: blind }),
    depends_on: [...causes]
      .filter((seq) => seq > head.floor)
      .sort((a, b) => a - b)
      .map(opId),
    // Commits take the even times, so that a read falls strictly between the commit that it saw and the next one.
    read_at: 2 * op.snapshot + 1,
    commit_at: 2 * op.seq,
    version: op.seq,
    kind: op.kind as HistoryOp["kind"],
    at: new Date(op.at).toISOString(),
    ...(op.retracted_by !== null && { retracted_by: opId(op.retracted_by) }),
    trace_version: 1,
  };
}

export function* readHistory(session: Session, head: Head, options: HistoryOptions): Program<HistoryOp[]> {
  checkOptions("history()", options, { since: VERSION, limit: LIMIT });
  const { since = head.floor, limit = Infinity } = options;
  checkRetained(head, since);
  const trace: HistoryOp[] = [];
  for (let after = since; trace.length < limit; ) {
    const ops = yield* opsAfter(session, after, Math.min(OPS_PER_BATCH, limit - trace.length));
    if (ops.length === 0) break;
    const writes = yield* writesByCommit(session, ops);
    const overwrites = yield* overwritesBetween(session, after + 1, lastSeq(ops));
    const searches = yield* traceSearchReads(session, ops);
    for (const op of ops.filter(({ kind }) => kind !== "read"))
      trace.push(
        toHistoryOp(op, { writes: writes.get(op.seq) ?? [], overwrites, searches: searches.get(op.seq) }, head),
      );
    after = lastSeq(ops);
  }
  return trace;
}

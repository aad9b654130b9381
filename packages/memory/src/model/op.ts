// An op is one commit, as history keeps it.
import type { Range } from "../keys.js";
import type { SearchMode } from "./matching.js";
import type { Read } from "./read-set.js";

export interface Op {
  readonly seq: number;
  /** A random id, by which a commit whose reply was lost can be recognised. */
  readonly token: string;
  /** An op of the kind `read` wrote nothing. It only keeps a result under an idempotency key, and is in no trace. */
  readonly kind: "commit" | "read" | "retract" | "purge";
  readonly agent: string | null;
  readonly at: number;
  readonly snapshot: number;
  /** The op's `Read`s, as JSON. */
  readonly reads: string;
  /** The `Range`s that it listed, as JSON. */
  readonly ranges: string;
  /** Its `StoredSearch`es, as JSON. Null if it made none, or was committed in format 1. */
  readonly searches: string | null;
  /** How many versions it wrote. */
  readonly writes: number;
  /** The hash of its idempotency key. */
  readonly idempotency_key: string | null;
  /** The hash of what was asked under that key, where that is known. */
  readonly request_hash: string | null;
  /** What its callback returned, as JSON, if it has an idempotency key. A retraction lists the ops that it brought back. */
  readonly result: string | null;
  readonly retracted_by: number | null;
}

/** A search that an op made, over a range of keys. A purge erases the query. */
export interface StoredSearch extends Range {
  readonly query?: string;
  readonly mode: SearchMode;
}

/** The tools that an effect was planned with: the stored key of each, and its version, or null if it was absent. */
export type Pins = [key: string, version: number | null][];

export function parseReads(op: Op): Read[] {
  return JSON.parse(op.reads);
}

export function parseRanges(op: Op): Range[] {
  return JSON.parse(op.ranges);
}

export function parseSearches(op: Op): StoredSearch[] {
  return JSON.parse(op.searches ?? "[]");
}

export function lastSeq(ops: readonly Op[]): number {
  return (ops.at(-1) as Op).seq;
}

/** An op that one retraction undid, and a later one brought back. */
export interface Revival {
  readonly op: number;
  readonly retracted_by: number;
  readonly revived_by: number;
}

/** The `result` of a retraction that brings these ops back. */
export function serializeRevivals(ops: readonly Pick<Op, "seq" | "retracted_by">[]): string | null {
  return ops.length === 0 ? null : JSON.stringify({ revived: ops.map(({ seq, retracted_by }) => [seq, retracted_by]) });
}

export function parseRevivals({ seq, result }: Pick<Op, "seq" | "result">): Revival[] {
  const revived: [number, number][] = JSON.parse(result ?? "{}")?.revived ?? [];
  return revived.map(([op, retracted_by]) => ({ op, retracted_by, revived_by: seq }));
}

// The incremental form of the rules in `rules/`. Both forms must give the same findings.
import type { Op } from "../op.js";
import { createViolation, type Violation } from "../report/violation.js";
import { needsWrite } from "../rules/causal-cascade.js";
import { findSingleOpViolations } from "../rules/single-op.js";
import { compareTimes } from "../time.js";
import { AccessIndex, type KeyAccess } from "./access-index.js";
import type { Entry } from "./entry.js";
import type { Overlap } from "./overlaps.js";

function commitsDuring(writer: Op, op: Op): boolean {
  return compareTimes(op.readAt, writer.commitAt) < 0 && compareTimes(writer.commitAt, op.commitAt) < 0;
}

function* staleGeneration(read: KeyAccess, write: KeyAccess): Generator<Violation> {
  const reader = read.entry.op;
  const writer = write.entry.op;
  const isHarmful = reader.paper === null ? read.overwrites : read.value !== write.value;
  if (isHarmful && commitsDuring(writer, reader))
    yield createViolation("stale_generation", read.key, reader, writer, read.overwrites);
}

function* phantomTool(read: KeyAccess, write: KeyAccess): Generator<Violation> {
  if (commitsDuring(write.entry.op, read.entry.op))
    yield createViolation("phantom_tool", read.key, read.entry.op, write.entry.op);
}

function causalCascade({ op }: Entry, { op: cause }: Entry): Violation[] {
  const isViolation =
    op.paper === null ? compareTimes(cause.commitAt, op.commitAt) > 0 : cause.paper?.aborted && !op.paper.aborted;
  return isViolation ? [createViolation("causal_cascade", cause.id, op, cause)] : [];
}

/** Whether a read can have got its value from this write. */
function explains(write: KeyAccess, read: KeyAccess): boolean {
  return write.value === read.value && compareTimes(write.entry.op.commitAt, read.entry.op.readAt) <= 0;
}

type KeyAccesses = readonly KeyAccess[];

/** The reads and writes of the retained ops, either of keys or of tools. */
class ReadsAndWrites {
  readonly reads = new AccessIndex();
  readonly writes = new AccessIndex();

  /** Applies a rule to the op's reads against earlier ops' writes, and to its writes against their reads. */
  *check(op: Op, reads: KeyAccesses, writes: KeyAccesses, rule: typeof staleGeneration): Generator<Violation> {
    for (const read of reads) {
      for (const write of this.writes.since(read.key, op.readAt)) yield* rule(read, write);
    }
    for (const write of writes) {
      for (const read of this.reads.since(write.key, op.commitAt)) yield* rule(read, write);
    }
  }

  add(reads: KeyAccesses, writes: KeyAccesses): void {
    for (const read of reads) this.reads.add(read);
    for (const write of writes) this.writes.add(write);
  }

  dropEvicted(): void {
    this.reads.dropEvicted();
    this.writes.dropEvicted();
  }
}

/** The rules of both models, applied to each arriving op against the retained ones. */
export class OnlineRules {
  readonly #keys = new ReadsAndWrites();
  readonly #tools = new ReadsAndWrites();

  /**
   * Checks an op whose dependencies are already linked. An unexplained read is not returned but marked on its entry,
   * since the write that explains it may still arrive.
   */
  add(entry: Entry): { violations: Violation[]; overlaps: Overlap[] } {
    const { op } = entry;
    const written = new Set(op.writes);
    const toAccesses = (keys: readonly string[], values?: readonly (string | undefined)[]): KeyAccesses =>
      keys.map((key, index) => ({ key, entry, value: values?.[index], overwrites: written.has(key) }));
    const reads = toAccesses(op.reads, op.paper?.readValues);
    const writes = toAccesses(op.writes, op.paper?.writeValues);
    const toolsRead = toAccesses(op.toolsRead);
    const toolsWritten = toAccesses(op.toolsWritten);

    const violations = [
      ...this.#keys.check(op, reads, writes, staleGeneration),
      ...this.#tools.check(op, toolsRead, toolsWritten, phantomTool),
      ...entry.causes.flatMap((cause) => causalCascade(entry, cause)),
      ...entry.dependents.flatMap((dependent) => causalCascade(dependent, entry)),
      ...(op.paper
        ? findSingleOpViolations(op.paper).map(({ anomaly, key }) => createViolation(anomaly, key, op, null))
        : []),
    ];
    const overlaps = op.paper === null ? this.#findOverlappingWriters(entry) : [];
    if (op.paper !== null) this.#updateUnexplainedReads(entry, reads, writes);
    this.#keys.add(reads, writes);
    this.#tools.add(toolsRead, toolsWritten);
    return { violations, overlaps };
  }

  dropEvicted(): void {
    this.#keys.dropEvicted();
    this.#tools.dropEvicted();
  }

  #findOverlappingWriters(second: Entry): Overlap[] {
    const { writes, readAt, commitAt } = second.op;
    return writes.flatMap((key) =>
      this.#keys.writes
        .since(key, readAt)
        .filter(({ entry }) => compareTimes(entry.op.readAt, commitAt) <= 0)
        .map(({ entry }) => ({ key, first: entry, second })),
    );
  }

  #updateUnexplainedReads(entry: Entry, reads: KeyAccesses, writes: KeyAccesses): void {
    for (const read of reads) {
      if (!needsWrite(read.value)) continue;
      if (this.#keys.writes.all(read.key).findLast((write) => explains(write, read)) !== undefined) continue;
      entry.unexplainedReads ??= new Set();
      entry.unexplainedReads.add(read.key);
    }
    for (const write of writes) {
      for (const read of this.#keys.reads.since(write.key, entry.op.commitAt)) {
        if (explains(write, read)) read.entry.unexplainedReads?.delete(write.key);
      }
    }
  }
}

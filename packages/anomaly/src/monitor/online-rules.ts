import type { Op } from "../op.js";
import { type Clash, clashOf } from "../report/clash.js";
import { needsWrite } from "../rules/causal-cascade.js";
import { clashesWithin } from "../rules/within-op.js";
import { compareTimes } from "../time.js";
import type { Entry } from "./entry.js";
import type { Overlap } from "./overlaps.js";
import { type Posting, Postings } from "./postings.js";

function commitsDuring(writer: Op, op: Op): boolean {
  return compareTimes(op.readAt, writer.commitAt) < 0 && compareTimes(writer.commitAt, op.commitAt) < 0;
}

function* staleGeneration(key: string, read: Posting, write: Posting): Generator<Clash> {
  const [reader, writer] = [read.entry.op, write.entry.op];
  const matters = reader.paper === null ? read.overwrites : read.value !== write.value;
  if (matters && commitsDuring(writer, reader)) yield clashOf("stale_generation", key, reader, writer, read.overwrites);
}

function* phantomTool(tool: string, read: Posting, write: Posting): Generator<Clash> {
  if (commitsDuring(write.entry.op, read.entry.op)) yield clashOf("phantom_tool", tool, read.entry.op, write.entry.op);
}

function* causalCascade({ op }: Entry, { op: cause }: Entry): Generator<Clash> {
  const isFault =
    op.paper === null ? compareTimes(cause.commitAt, op.commitAt) > 0 : cause.paper?.aborted && !op.paper.aborted;
  if (isFault) yield clashOf("causal_cascade", cause.id, op, cause);
}

function explains(write: Posting, read: Posting): boolean {
  return write.value === read.value && compareTimes(write.entry.op.commitAt, read.entry.op.readAt) <= 0;
}

type Uses = (readonly [key: string, posting: Posting])[];

/** The reads and writes of one kind of name: keys, or tools. */
class Accesses {
  readonly reads = new Postings();
  readonly writes = new Postings();

  /** Sets an op's uses against the earlier ones that overlap it, both ways round. */
  *judge(op: Op, reads: Uses, writes: Uses, rule: typeof staleGeneration): Generator<Clash> {
    for (const [key, read] of reads) {
      for (const write of this.writes.since(key, op.readAt)) yield* rule(key, read, write);
    }
    for (const [key, write] of writes) {
      for (const read of this.reads.since(key, op.commitAt)) yield* rule(key, read, write);
    }
  }

  add(reads: Uses, writes: Uses): void {
    for (const [key, read] of reads) this.reads.add(key, read);
    for (const [key, write] of writes) this.writes.add(key, write);
  }

  dropForgotten(): void {
    this.reads.dropForgotten();
    this.writes.dropForgotten();
  }
}

/** The rules of both models, applied to one arriving op against the held ones. */
export class OnlineRules {
  readonly #keys = new Accesses();
  readonly #tools = new Accesses();

  /** Takes an op whose dependencies are linked. Marks unexplained reads on the entries, since a write may yet come. */
  add(entry: Entry): { clashes: Clash[]; overlaps: Overlap[] } {
    const { op } = entry;
    const written = new Set(op.writes);
    const usesOf = (keys: readonly string[], values?: readonly (string | undefined)[]): Uses =>
      keys.map((key, index) => [key, { entry, value: values?.[index], overwrites: written.has(key) }]);
    const [reads, writes] = [usesOf(op.reads, op.paper?.readValues), usesOf(op.writes, op.paper?.writeValues)];
    const [toolsRead, toolsWritten] = [usesOf(op.toolsRead), usesOf(op.toolsWritten)];

    const clashes = [
      ...this.#keys.judge(op, reads, writes, staleGeneration),
      ...this.#tools.judge(op, toolsRead, toolsWritten, phantomTool),
      ...entry.causes.flatMap((cause) => [...causalCascade(entry, cause)]),
      ...entry.dependents.flatMap((dependent) => [...causalCascade(dependent, entry)]),
      ...(op.paper ? clashesWithin(op.paper).map(({ anomaly, key }) => clashOf(anomaly, key, op, null)) : []),
    ];
    const overlaps = op.paper === null ? this.#overlapsOf(entry) : [];
    if (op.paper !== null) this.#explainReads(entry, reads, writes);
    this.#keys.add(reads, writes);
    this.#tools.add(toolsRead, toolsWritten);
    return { clashes, overlaps };
  }

  dropForgotten(): void {
    this.#keys.dropForgotten();
    this.#tools.dropForgotten();
  }

  #overlapsOf(second: Entry): Overlap[] {
    const { writes, readAt, commitAt } = second.op;
    return writes.flatMap((key) =>
      this.#keys.writes
        .since(key, readAt)
        .filter(({ entry }) => compareTimes(entry.op.readAt, commitAt) <= 0)
        .map(({ entry }) => ({ key, first: entry, second })),
    );
  }

  #explainReads(entry: Entry, reads: Uses, writes: Uses): void {
    for (const [cell, read] of reads) {
      if (!needsWrite(read.value)) continue;
      if (this.#keys.writes.all(cell).findLast((write) => explains(write, read)) !== undefined) continue;
      entry.unexplained ??= new Set();
      entry.unexplained.add(cell);
    }
    for (const [cell, write] of writes) {
      for (const read of this.#keys.reads.since(cell, entry.op.commitAt)) {
        if (explains(write, read)) read.entry.unexplained?.delete(cell);
      }
    }
  }
}

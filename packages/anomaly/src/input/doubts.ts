import { pluralize, quote } from "@noclobber/text";
import { describePlace, inputError, type NoclobberError, type Place } from "../errors.js";
import type { Op } from "../op.js";
import type { Fields } from "./speller.js";

/** How often something was seen, and a description of the first time. */
interface Tally {
  count: number;
  first: string;
}

/** What the ops so far have shown. */
export interface Observations {
  ops: number;
  hasAccess: boolean;
  hasDependency: boolean;
  hasCommitTime: boolean;
  hasReadThenWrite: boolean;
  /** For each named file, whether any of its ops has a key, a tool or a dependency. */
  readonly hasContentBySource: Map<string, boolean>;
  clockHasRun: boolean;
  /** The first seed record at time 0 that follows an ordinary op. */
  secondRun: Place | undefined;
  readonly failedWrites: Tally;
  readonly blindWrites: Tally;
  readonly unjudgedSearches: Tally;
}

function addTo(tally: Tally, count: number, first: string): void {
  tally.count += count;
  tally.first ||= first;
}

/** Watches for signs that a trace cannot show what went wrong, so that it does not pass quietly. */
export class Doubts {
  readonly seen: Observations = {
    ops: 0,
    hasAccess: false,
    hasDependency: false,
    hasCommitTime: false,
    hasReadThenWrite: false,
    hasContentBySource: new Map(),
    clockHasRun: false,
    secondRun: undefined,
    failedWrites: { count: 0, first: "" },
    blindWrites: { count: 0, first: "" },
    unjudgedSearches: { count: 0, first: "" },
  };
  #lastSourceWithContent: string | undefined;

  see(op: Op, fields: Fields, place: Place): void {
    const { seen } = this;
    if (op.failedWrites.length > 0)
      addTo(seen.failedWrites, op.failedWrites.length, `${quote(op.failedWrites[0] as string)} in op ${quote(op.id)}`);
    if (op.blindWrites.length > 0)
      addTo(seen.blindWrites, op.blindWrites.length, `${quote(op.blindWrites[0] as string)} in op ${quote(op.id)}`);
    if (op.unjudgedSearches > 0) addTo(seen.unjudgedSearches, op.unjudgedSearches, `in op ${quote(op.id)}`);
    seen.ops++;
    seen.hasReadThenWrite ||= op.reads.length + op.ranges.length + op.searches > 0 && op.writes.length > 0;
    seen.hasAccess ||= hasAccess(op);
    seen.hasDependency ||= op.dependsOn.length > 0;
    seen.hasCommitTime ||= op.commitAt !== 0 || op.paper !== null;
    if (place.source !== undefined && place.source !== this.#lastSourceWithContent)
      this.#seeSource(place.source, hasAccess(op) || op.dependsOn.length > 0);
    if (op.paper !== null) {
      const isSeed = fields.seed === true;
      if (isSeed && op.readAt === 0 && seen.clockHasRun) seen.secondRun ??= place;
      seen.clockHasRun ||= !isSeed;
    }
  }

  /** Adds what was seen of the ops that follow. */
  append(later: Observations): void {
    const { seen } = this;
    seen.ops += later.ops;
    for (const flag of ["hasAccess", "hasDependency", "hasCommitTime", "hasReadThenWrite"] as const)
      seen[flag] ||= later[flag];
    for (const tally of ["failedWrites", "blindWrites", "unjudgedSearches"] as const)
      addTo(seen[tally], later[tally].count, later[tally].first);
    for (const [source, hasContent] of later.hasContentBySource) this.#seeSource(source, hasContent);
    seen.secondRun ??= later.secondRun;
  }

  /** Whether any rule had something to judge. Dependencies count only if they have times, and lead to ops of the trace. */
  isCheckable(hasKnownDependency: boolean): boolean {
    return this.seen.hasAccess || (hasKnownDependency && this.seen.hasCommitTime);
  }

  #seeSource(source: string, opHasContent: boolean): void {
    const hasContent = this.seen.hasContentBySource.get(source) || opHasContent;
    this.seen.hasContentBySource.set(source, hasContent);
    if (hasContent) this.#lastSourceWithContent = source;
  }

  get warnings(): string[] {
    const { seen } = this;
    const warnings: string[] = [];
    if (seen.ops === 0) {
      warnings.push("The trace is empty, so nothing was checked.");
    } else if (!this.isCheckable(seen.hasDependency)) {
      const lack = seen.hasDependency ? "a commit time" : "a dependency";
      warnings.push(`No op has a key, a tool or ${lack}, so nothing was checked. List keys in read_set and write_set.`);
    } else if (!seen.hasReadThenWrite) {
      warnings.push(
        "No op both reads and writes. If calls were logged one by one, lost updates are hidden: record each read, generate and write as one op.",
      );
    }
    const idle = [...seen.hasContentBySource].filter(([, hasContent]) => !hasContent).map(([source]) => source);
    if (idle[0] !== undefined && idle.length < seen.hasContentBySource.size) {
      const others = idle.length > 1 ? ` or ${pluralize(idle.length - 1, "more file")}` : "";
      warnings.push(
        `No op in ${quote(idle[0])}${others} has a key, a tool or a dependency, so those ops were not checked.`,
      );
    }
    if (seen.secondRun !== undefined) {
      warnings.push(
        `The trace seems to hold several runs, each with its own clock: a seed record comes again at time 0 (${describePlace(seen.secondRun)}). Check each run alone.`,
      );
    }
    if (seen.failedWrites.count > 0) {
      warnings.push(
        `${pluralize(seen.failedWrites.count, "failed write")} (first: ${seen.failedWrites.first}) counted as not made. A write that landed all the same may hide an anomaly.`,
      );
    }
    if (seen.blindWrites.count > 0) {
      warnings.push(
        `Cannot judge ${pluralize(seen.blindWrites.count, "blind overwrite")} (first: ${seen.blindWrites.first}). Each replaced another agent's value with no read on record. If its agent read the key earlier, a write may have been lost: read and write in one transaction.`,
      );
    }
    if (seen.unjudgedSearches.count > 0) {
      const searches =
        seen.unjudgedSearches.count === 1
          ? "1 search"
          : `${seen.unjudgedSearches.count.toLocaleString("en-US")} searches`;
      warnings.push(
        `Cannot judge ${searches} (first: ${seen.unjudgedSearches.first}). The trace does not say which writes each would have found, so a phantom may go unseen.`,
      );
    }
    return warnings;
  }
}

function hasAccess({ reads, writes, toolsRead, toolsWritten, ranges, paper }: Op): boolean {
  const lists = [reads, writes, toolsRead, toolsWritten, ranges, paper?.issued ?? []];
  return lists.some((list) => list.length > 0) || typeof paper?.plannedTool === "string";
}

/** The warning for dependencies on ops that the trace lacks. */
export function unknownDependencies(total: number, dependent: string, cause: string): string {
  const others = total > 1 ? `, and ${pluralize(total - 1, "more reference")} to unknown ops` : "";
  return `Op ${quote(dependent)} depends on ${quote(cause)}, which is not in the trace${others}. Such dependencies are ignored.`;
}

/** The error for an `id` or a `txn` that an earlier op has. */
export function repeatedName(field: "id" | "txn", name: string, place: Place, first: Place): NoclobberError {
  const problem = `the ${field} ${quote(name)} is repeated from ${describePlace(first)}. Give each op its own, and check separate runs separately.`;
  return inputError("duplicate_id", place, problem, field);
}

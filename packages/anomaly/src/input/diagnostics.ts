import { pluralize, quote } from "@noclobber/text";
import { describeLocation, type InputLocation, inputError, type NoclobberError } from "../errors.js";
import type { Op } from "../op.js";
import type { Fields } from "./normalizer.js";

/** How often something occurred, and a description of the first occurrence. */
interface Tally {
  count: number;
  first: string;
}

/** What has been observed of the ops so far. It is plain data, so that a thread can post it. */
export interface Observations {
  ops: number;
  hasAccess: boolean;
  hasDependency: boolean;
  hasCommitTime: boolean;
  hasReadThenWrite: boolean;
  /** For each named file, whether any of its ops has a key, a tool or a dependency. */
  readonly hasContentBySource: Map<string, boolean>;
  /** Whether a `paper` op other than a seed record has come, so that the run's clock is past its start. */
  hasClockStarted: boolean;
  /** Where a second run seems to start: the first seed record at time 0 that follows an ordinary op. */
  secondRun: InputLocation | undefined;
  readonly failedWrites: Tally;
  readonly blindWrites: Tally;
  readonly unjudgedSearches: Tally;
}

function addToTally(tally: Tally, count: number, first: string): void {
  tally.count += count;
  tally.first ||= first;
}

function tallyKeys(tally: Tally, keys: readonly string[], op: Op): void {
  const first = keys[0];
  if (first !== undefined) addToTally(tally, keys.length, `${quote(first)} in op ${quote(op.id)}`);
}

/** Watches for signs that a trace could not show an anomaly even if there was one, and turns them into warnings. */
export class Diagnostics {
  readonly observations: Observations = {
    ops: 0,
    hasAccess: false,
    hasDependency: false,
    hasCommitTime: false,
    hasReadThenWrite: false,
    hasContentBySource: new Map(),
    hasClockStarted: false,
    secondRun: undefined,
    failedWrites: { count: 0, first: "" },
    blindWrites: { count: 0, first: "" },
    unjudgedSearches: { count: 0, first: "" },
  };
  #lastSourceWithContent: string | undefined;

  observe(op: Op, fields: Fields, location: InputLocation): void {
    const { observations } = this;
    tallyKeys(observations.failedWrites, op.failedWrites, op);
    tallyKeys(observations.blindWrites, op.blindWrites, op);
    if (op.unjudgedSearches > 0)
      addToTally(observations.unjudgedSearches, op.unjudgedSearches, `in op ${quote(op.id)}`);
    observations.ops++;
    observations.hasReadThenWrite ||= op.reads.length + op.ranges.length + op.searches > 0 && op.writes.length > 0;
    observations.hasAccess ||= hasAccess(op);
    observations.hasDependency ||= op.dependsOn.length > 0;
    observations.hasCommitTime ||= op.commitAt !== 0 || op.paper !== null;
    if (location.source !== undefined && location.source !== this.#lastSourceWithContent)
      this.#observeSource(location.source, hasAccess(op) || op.dependsOn.length > 0);
    if (op.paper !== null) {
      const isSeed = fields.seed === true;
      if (isSeed && op.readAt === 0 && observations.hasClockStarted) observations.secondRun ??= location;
      observations.hasClockStarted ||= !isSeed;
    }
  }

  /** Adds what another thread observed of the ops that follow these. */
  append(later: Observations): void {
    const { observations } = this;
    observations.ops += later.ops;
    for (const flag of ["hasAccess", "hasDependency", "hasCommitTime", "hasReadThenWrite"] as const)
      observations[flag] ||= later[flag];
    for (const tally of ["failedWrites", "blindWrites", "unjudgedSearches"] as const)
      addToTally(observations[tally], later[tally].count, later[tally].first);
    for (const [source, hasContent] of later.hasContentBySource) this.#observeSource(source, hasContent);
    observations.secondRun ??= later.secondRun;
  }

  /** Whether any rule had something to check. Dependencies count only if ops have times, and one names a known op. */
  isCheckable(hasKnownDependency: boolean): boolean {
    return this.observations.hasAccess || (hasKnownDependency && this.observations.hasCommitTime);
  }

  #observeSource(source: string, opHasContent: boolean): void {
    const hasContent = this.observations.hasContentBySource.get(source) || opHasContent;
    this.observations.hasContentBySource.set(source, hasContent);
    if (hasContent) this.#lastSourceWithContent = source;
  }

  get warnings(): string[] {
    const { observations } = this;
    const warnings: string[] = [];
    if (observations.ops === 0) {
      warnings.push("The trace is empty, so nothing was checked.");
    } else if (!this.isCheckable(observations.hasDependency)) {
      const missing = observations.hasDependency ? "a commit time" : "a dependency";
      warnings.push(
        `No op has a key, a tool or ${missing}, so nothing was checked. List keys in read_set and write_set.`,
      );
    } else if (!observations.hasReadThenWrite) {
      warnings.push(
        "No op both reads and writes. If calls were logged one by one, lost updates are hidden: record each read, generate and write as one op.",
      );
    }
    const emptySources = [...observations.hasContentBySource]
      .filter(([, hasContent]) => !hasContent)
      .map(([source]) => source);
    if (emptySources[0] !== undefined && emptySources.length < observations.hasContentBySource.size) {
      const others = emptySources.length > 1 ? ` or ${pluralize(emptySources.length - 1, "more file")}` : "";
      warnings.push(
        `No op in ${quote(emptySources[0])}${others} has a key, a tool or a dependency, so those ops were not checked.`,
      );
    }
    if (observations.secondRun !== undefined) {
      warnings.push(
        `The trace seems to hold several runs, each with its own clock: a seed record comes again at time 0 (${describeLocation(observations.secondRun)}). Check each run alone.`,
      );
    }
    if (observations.failedWrites.count > 0) {
      warnings.push(
        `${pluralize(observations.failedWrites.count, "failed write")} (first: ${observations.failedWrites.first}) counted as not made. A write that landed all the same may hide an anomaly.`,
      );
    }
    if (observations.blindWrites.count > 0) {
      warnings.push(
        `Cannot judge ${pluralize(observations.blindWrites.count, "blind overwrite")} (first: ${observations.blindWrites.first}). Each replaced another agent's value with no read on record. If its agent read the key earlier, a write may have been lost: read and write in one transaction.`,
      );
    }
    if (observations.unjudgedSearches.count > 0) {
      const searches =
        observations.unjudgedSearches.count === 1
          ? "1 search"
          : `${observations.unjudgedSearches.count.toLocaleString("en-US")} searches`;
      warnings.push(
        `Cannot judge ${searches} (first: ${observations.unjudgedSearches.first}). The trace does not say which writes each would have found, so a phantom may go unseen.`,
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
export function explainUnknownDependencies(total: number, dependent: string, cause: string): string {
  const others = total > 1 ? `, and ${pluralize(total - 1, "more reference")} to unknown ops` : "";
  return `Op ${quote(dependent)} depends on ${quote(cause)}, which is not in the trace${others}. Such dependencies are ignored.`;
}

/** The error for an `id` or a `txn` that an earlier op has. */
export function duplicateNameError(
  field: "id" | "txn",
  name: string,
  location: InputLocation,
  first: InputLocation,
): NoclobberError {
  const problem = `the ${field} ${quote(name)} is repeated from ${describeLocation(first)}. Give each op its own, and check separate runs separately.`;
  return inputError("duplicate_id", location, problem, field);
}

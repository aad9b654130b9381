import { checkWholeNumber } from "@noclobber/errors";
import type { InputLocation } from "../errors.js";
import { checkSerializability, type Serializability } from "../graph/serializability.js";
import { explainUnknownDependencies } from "../input/diagnostics.js";
import { Intake } from "../input/intake.js";
import { DEFAULT_HORIZON } from "../limits.js";
import type { Op } from "../op.js";
import { type AnalyzeOptions, checkMaxFindingsOption, checkModelOption } from "../options.js";
import { assembleReport, toFinding } from "../report/assemble.js";
import { explainPastHorizon, explainTies, SKIPPED_RANGES_WARNING } from "../report/explain.js";
import type { Finding, Report } from "../report/report.js";
import { type ConflictEdge, createViolation, type Ties, type Violation, ViolationList } from "../report/violation.js";
import { findHotKeys } from "../rules/hot-keys.js";
import { TableBuilder } from "../table/builder.js";
import { buildKeyHistory, type WriteHistory } from "../table/by-key.js";
import type { Table } from "../table/table.js";
import { compareTimes, type Instant } from "../time.js";
import { DependencyGraph } from "./dependency-graph.js";
import { createEntry, type Entry, isRetained } from "./entry.js";
import { OnlineRules } from "./online-rules.js";
import { OverlapTracker } from "./overlaps.js";

/** Options of `createMonitor`. */
export interface MonitorOptions extends AnalyzeOptions {
  /** How many of the latest ops each new one is checked against. At most twice as many are held. Default 10,000. */
  horizon?: number | undefined;
}

/** What a monitor has seen so far. Its `hot_keys` count only the ops that it still holds. */
export interface MonitorReport extends Report {
  /** How many ops reached past the horizon. At 0, the findings are exactly those of `analyze`. */
  past_horizon: number;
}

/** The rules and the cycle search for a live run. The stress suite passes in broken ones as mutants. */
export interface OnlineChecks {
  readonly rules: OnlineRules;
  readonly checkSerializability: typeof checkSerializability;
}

/** The findings for an op's unexplained reads. There are none if the write that explains them may have been evicted. */
function unexplainedReadViolations({ op, unexplainedReads, arrivedAfterEviction }: Entry): Violation[] {
  if (arrivedAfterEviction || unexplainedReads === null) return [];
  return Array.from(unexplainedReads, (cell) => createViolation("causal_cascade", cell, op, null));
}

/** Whether checking an op may have needed an op that was evicted. */
function mayNeedEvictedOp({ isPastHorizon, missingCauses, arrivedAfterEviction, unexplainedReads }: Entry): boolean {
  return isPastHorizon || missingCauses > 0 || (arrivedAfterEviction && (unexplainedReads?.size ?? 0) > 0);
}

/** Finds anomalies op by op. It retains two blocks of `horizon` ops, and evicts the older block when both are full. */
export class OnlineDetector {
  readonly #horizon: number;
  readonly #maxFindings: number;
  readonly #intake: Intake;
  readonly #dependencies = new DependencyGraph();
  readonly #rules: OnlineRules;
  readonly #checkSerializability: typeof checkSerializability;
  readonly #overlaps = new OverlapTracker(this.#dependencies);
  /** The violations that no later op can explain away. */
  readonly #confirmed: ViolationList;
  #entries: Entry[] = [];
  /** The violations that the next `take` returns. */
  #unreported: ViolationList;
  #opCount = 0;
  #hasKnownDependency = false;

  /** The latest commit time among the evicted ops, or undefined if none has been evicted. */
  #evictedUntil: Instant | undefined;
  /** How many of the evicted ops reached past the horizon. */
  #evictedPastHorizon = 0;
  /** The first cycle and ties that were found before an eviction. Their ops may be gone. */
  #cycle: ConflictEdge[] | null = null;
  #ties: Ties | null = null;
  #hasSkippedRanges = false;

  constructor(options: MonitorOptions, checks: Partial<OnlineChecks> = {}) {
    this.#rules = checks.rules ?? new OnlineRules();
    this.#checkSerializability = checks.checkSerializability ?? checkSerializability;
    this.#horizon = checkWholeNumber("horizon", options.horizon ?? DEFAULT_HORIZON, 1, Infinity);
    this.#maxFindings = checkMaxFindingsOption(options);
    this.#confirmed = new ViolationList(this.#maxFindings);
    this.#unreported = new ViolationList(this.#maxFindings);
    this.#intake = new Intake(checkModelOption(options), (op, location) => this.#add(op, location));
  }

  /** Takes one op's record, and returns the findings that are new. */
  take(record: unknown, location: InputLocation): Finding[] {
    this.#intake.take(record, location);
    const { model } = this.#intake;
    const { violations } = this.#unreported.list(model);
    this.#unreported = new ViolationList(this.#maxFindings);
    return violations.map((violation) => toFinding(violation, model));
  }

  report(): MonitorReport {
    const { model, timeStyle, warnings } = this.#intake;
    const violations = this.#confirmed.copy();
    for (const violation of [...this.#overlaps.provisional, ...this.#entries.flatMap(unexplainedReadViolations)])
      violations.add(violation);
    const { cycle, ties, table, history } = this.#checkConflictGraph();
    const hotKeys = findHotKeys(table, history);

    const hasEvicted = this.#evictedUntil !== undefined;
    const retainedPastHorizon = this.#entries.filter((entry) =>
      hasEvicted ? mayNeedEvictedOp(entry) : entry.isPastHorizon,
    );
    const pastHorizon = this.#evictedPastHorizon + retainedPastHorizon.length;
    const unknown = hasEvicted ? [] : [...this.#dependencies.unresolved()];
    if (unknown[0])
      warnings.push(explainUnknownDependencies(unknown.length, unknown[0].dependent.op.id, unknown[0].name));
    if (ties) warnings.push(explainTies(ties));
    if (this.#hasSkippedRanges) warnings.push(SKIPPED_RANGES_WARNING);
    if (pastHorizon > 0) warnings.push(explainPastHorizon(pastHorizon, this.#horizon));
    const isCheckable = this.#intake.isCheckable(this.#hasKnownDependency);
    return {
      ...assembleReport({
        model,
        timeStyle,
        opCount: this.#opCount,
        isCheckable,
        violations,
        cycle,
        hotKeys,
        warnings,
      }),
      past_horizon: pastHorizon,
    };
  }

  #add(op: Op, location: InputLocation): void {
    if (this.#entries.length >= 2 * this.#horizon) this.#evictOlderBlock();
    const entry = createEntry(op, location, this.#evictedUntil !== undefined);
    this.#dependencies.add(entry);
    entry.isPastHorizon = this.#evictedUntil !== undefined && compareTimes(op.readAt, this.#evictedUntil) <= 0;
    this.#entries.push(entry);
    this.#opCount++;
    this.#hasKnownDependency ||= entry.causes.length + entry.dependents.length > 0;

    const found = this.#rules.add(entry);
    this.#confirm(found.violations);
    this.#confirm(this.#overlaps.settle(entry, found.overlaps));
    for (const violation of unexplainedReadViolations(entry)) this.#unreported.add(violation);
  }

  #confirm(violations: readonly Violation[]): void {
    for (const violation of violations) {
      this.#confirmed.add(violation);
      this.#unreported.add(violation);
    }
  }

  /** Checks the conflict graph of the retained ops, and marks those whose cycles could run through an evicted op. */
  #checkConflictGraph(): Serializability & { table: Table; history: WriteHistory } {
    const builder = new TableBuilder();
    for (const { op, location } of this.#entries) builder.add(op, location);
    const table = builder.build();
    const history = buildKeyHistory(table);
    const { cycle, ties, createPathTest, skippedRanges = false } = this.#checkSerializability(table, history);
    this.#hasSkippedRanges ||= skippedRanges;

    // A cycle that is too long to see must lead from the newer block, through the older, to an evicted op.
    const leadsToEvictedOp = createPathTest(
      this.#entries.flatMap((entry, index) => (entry.leadsToEvicted ? [index] : [])),
    );
    for (const [index, entry] of this.#entries.entries())
      entry.isPastHorizon ||= index >= this.#horizon && leadsToEvictedOp(index);
    return { cycle: this.#cycle ?? cycle, ties: this.#ties ?? ties, createPathTest, table, history };
  }

  #evictOlderBlock(): void {
    const { cycle, ties, createPathTest } = this.#checkConflictGraph();
    this.#cycle = cycle;
    this.#ties = ties;
    const older = this.#entries.slice(0, this.#horizon);
    const leadsToEvictedOp = createPathTest(older.map((_, index) => index));
    for (const [index, entry] of this.#entries.entries()) {
      entry.isEvicted = index < this.#horizon;
      entry.leadsToEvicted = leadsToEvictedOp(index);
    }

    for (const entry of older) {
      // A path of dependencies between two retained ops may run through this one.
      if (mayNeedEvictedOp(entry) || entry.causes.some(isRetained)) this.#evictedPastHorizon++;
      for (const violation of unexplainedReadViolations(entry)) this.#confirmed.add(violation);
      const { commitAt } = entry.op;
      if (this.#evictedUntil === undefined || compareTimes(commitAt, this.#evictedUntil) > 0)
        this.#evictedUntil = commitAt;
    }
    this.#entries = this.#entries.slice(this.#horizon);
    this.#confirm(this.#overlaps.dropEvicted());
    this.#dependencies.dropEvicted();
    this.#rules.dropEvicted();
  }
}

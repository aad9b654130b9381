import { checkWholeNumber } from "@noclobber/errors";
import type { Place } from "../errors.js";
import { checkSerializability, type Serializability } from "../graph/serializability.js";
import { unknownDependencies } from "../input/doubts.js";
import { Intake } from "../input/intake.js";
import { DEFAULT_HORIZON } from "../limits.js";
import type { Op } from "../op.js";
import { type AnalyzeOptions, maxFindingsOf, modelOf } from "../options.js";
import { assembleReport, toFinding } from "../report/assemble.js";
import { type Clash, ClashList, type Conflict, clashOf, type Ties } from "../report/clash.js";
import { explainPastHorizon, explainTies, SKIPPED_RANGES } from "../report/explain.js";
import type { Finding, Report } from "../report/report.js";
import { findHotKeys } from "../rules/hot-keys.js";
import { TableBuilder } from "../table/builder.js";
import { type History, keyHistory } from "../table/by-key.js";
import type { Table } from "../table/table.js";
import { compareTimes, type Instant } from "../time.js";
import { createEntry, type Entry, isHeld } from "./entry.js";
import { Lineage } from "./lineage.js";
import { OnlineRules } from "./online-rules.js";
import { Overlaps } from "./overlaps.js";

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

/** What judges a live run. The stress suite passes broken parts, to show that it would notice them. */
export interface OnlineChecks {
  readonly rules: OnlineRules;
  readonly checkSerializability: typeof checkSerializability;
}

/** An unexplained read is a finding only if the write that explains it cannot have been forgotten. */
function suspicionsOf({ op, unexplained, followsForgotten }: Entry): Clash[] {
  return followsForgotten ? [] : [...(unexplained ?? [])].map((cell) => clashOf("causal_cascade", cell, op, null));
}

/** Whether an op may need one that is forgotten. */
function reachesPast({ reachedPast, missing, followsForgotten, unexplained }: Entry): boolean {
  return reachedPast || missing > 0 || (followsForgotten && (unexplained?.size ?? 0) > 0);
}

/** Finds anomalies op by op. It holds two blocks of `horizon` ops, and forgets the older when both are full. */
export class Detector {
  readonly #horizon: number;
  readonly #maxFindings: number;
  readonly #intake: Intake;
  readonly #lineage = new Lineage();
  readonly #rules: OnlineRules;
  readonly #checkSerializability: typeof checkSerializability;
  readonly #overlaps = new Overlaps(this.#lineage);
  readonly #certain: ClashList;
  #held: Entry[] = [];
  #fresh: ClashList;
  #opCount = 0;
  #hasKnownDependency = false;

  /** The last commit among the forgotten ops, and what was known of them. */
  #forgottenUntil: Instant | undefined;
  #forgottenPast = 0;
  #cycle: Conflict[] | null = null;
  #ties: Ties | null = null;
  #hasSkippedRanges = false;

  constructor(options: MonitorOptions, checks: Partial<OnlineChecks> = {}) {
    this.#rules = checks.rules ?? new OnlineRules();
    this.#checkSerializability = checks.checkSerializability ?? checkSerializability;
    this.#horizon = checkWholeNumber("horizon", options.horizon ?? DEFAULT_HORIZON, 1, Infinity);
    this.#maxFindings = maxFindingsOf(options);
    this.#certain = new ClashList(this.#maxFindings);
    this.#fresh = new ClashList(this.#maxFindings);
    this.#intake = new Intake(modelOf(options), (op, place) => this.#add(op, place));
  }

  /** Takes one op's record, and returns the findings that are new. */
  take(record: unknown, place: Place): Finding[] {
    this.#intake.take(record, place);
    const { model } = this.#intake;
    const { clashes } = this.#fresh.list(model);
    this.#fresh = new ClashList(this.#maxFindings);
    return clashes.map((clash) => toFinding(clash, model));
  }

  report(): MonitorReport {
    const { model, timeStyle, warnings } = this.#intake;
    const clashes = this.#certain.copy();
    for (const clash of [...this.#overlaps.provisional, ...this.#held.flatMap(suspicionsOf)]) clashes.add(clash);
    const { cycle, ties, table, history } = this.#examineHeld();
    const hotKeys = findHotKeys(table, history);

    const hasForgotten = this.#forgottenUntil !== undefined;
    const past =
      this.#forgottenPast +
      this.#held.filter((entry) => (hasForgotten ? reachesPast(entry) : entry.reachedPast)).length;
    const unknown = hasForgotten ? [] : [...this.#lineage.unknown()];
    if (unknown[0]) warnings.push(unknownDependencies(unknown.length, unknown[0].dependent.op.id, unknown[0].name));
    if (ties) warnings.push(explainTies(ties));
    if (this.#hasSkippedRanges) warnings.push(SKIPPED_RANGES);
    if (past > 0) warnings.push(explainPastHorizon(past, this.#horizon));
    const isCheckable = this.#intake.isCheckable(this.#hasKnownDependency);
    return {
      ...assembleReport({ model, timeStyle, opCount: this.#opCount, isCheckable, clashes, cycle, hotKeys, warnings }),
      past_horizon: past,
    };
  }

  #add(op: Op, place: Place): void {
    if (this.#held.length >= 2 * this.#horizon) this.#forgetOlderBlock();
    const entry = createEntry(op, place, this.#forgottenUntil !== undefined);
    this.#lineage.add(entry);
    entry.reachedPast = this.#forgottenUntil !== undefined && compareTimes(op.readAt, this.#forgottenUntil) <= 0;
    this.#held.push(entry);
    this.#opCount++;
    this.#hasKnownDependency ||= entry.causes.length + entry.dependents.length > 0;

    const { clashes, overlaps } = this.#rules.add(entry);
    this.#record(clashes);
    this.#record(this.#overlaps.settle(entry, overlaps));
    for (const suspicion of suspicionsOf(entry)) this.#fresh.add(suspicion);
  }

  #record(clashes: readonly Clash[]): void {
    for (const clash of clashes) {
      this.#certain.add(clash);
      this.#fresh.add(clash);
    }
  }

  /** Runs the conflict graph on the held ops. */
  #examineHeld(): Serializability & { table: Table; history: History } {
    const builder = new TableBuilder();
    for (const { op, place } of this.#held) builder.add(op, place);
    const table = builder.build();
    const history = keyHistory(table);
    const { cycle, ties, leadingTo, skippedRanges = false } = this.#checkSerializability(table, history);
    this.#hasSkippedRanges ||= skippedRanges;

    // A cycle too long to hold must lead from the newer block, through the older, to a forgotten op.
    const leadsOut = leadingTo(this.#held.flatMap((entry, index) => (entry.leadsToForgotten ? [index] : [])));
    for (const [index, entry] of this.#held.entries()) entry.reachedPast ||= index >= this.#horizon && leadsOut(index);
    return { cycle: this.#cycle ?? cycle, ties: this.#ties ?? ties, leadingTo, table, history };
  }

  #forgetOlderBlock(): void {
    const { cycle, ties, leadingTo } = this.#examineHeld();
    [this.#cycle, this.#ties] = [cycle, ties];
    const older = this.#held.slice(0, this.#horizon);
    const leadsOut = leadingTo(older.map((_, index) => index));
    for (const [index, entry] of this.#held.entries()) {
      entry.isForgotten = index < this.#horizon;
      entry.leadsToForgotten = leadsOut(index);
    }

    for (const entry of older) {
      // A path of dependencies between two held ops may run through this one.
      if (reachesPast(entry) || entry.causes.some(isHeld)) this.#forgottenPast++;
      for (const suspicion of suspicionsOf(entry)) this.#certain.add(suspicion);
      const { commitAt } = entry.op;
      if (this.#forgottenUntil === undefined || compareTimes(commitAt, this.#forgottenUntil) > 0)
        this.#forgottenUntil = commitAt;
    }
    this.#held = this.#held.slice(this.#horizon);
    this.#record(this.#overlaps.dropForgotten());
    this.#lineage.dropForgotten();
    this.#rules.dropForgotten();
  }
}

// Dynamic partial-order reduction, with source sets and sleep sets (Abdulla, Aronis, Jonsson and Sagonas, POPL 2014).
// Schedules that differ only in the order of independent steps end alike, so it runs one of each such class.
import {
  type Candidate,
  type Choice,
  type Chooser,
  type DecisionState,
  isSameChoice,
  stayOnTask,
} from "../scheduler/choice.js";
import { EMPTY_FOOTPRINT, type Footprint, union } from "../scheduler/footprint.js";
import type { Outcome } from "../scheduler/run.js";
import { areDependent, HappensBefore } from "./happens-before.js";
import { explainShortfall, type Strategy } from "./strategy.js";

/** A choice, with the id of the point that it passes. A point that may fail has several alternatives. */
interface Alternative extends Choice {
  readonly pointId: string;
}

/** A member of a sleep set: a point that need not be tried until a step that depends on it is taken. */
interface SleepingPoint {
  readonly task: number;
  readonly footprint: Footprint;
}

/** One decision of the current schedule. */
interface Decision {
  readonly signature: number;
  readonly untried: Alternative[];
  /** The ids of the points that could pass here. */
  readonly enabled: ReadonlySet<string>;
  /** The backtrack set: the ids of the points that must be tried here. */
  readonly backtrack: Set<string>;
  /** The sleep set, by id: the points inherited from the previous decision, and those already tried here. */
  readonly sleepSet: Map<string, SleepingPoint>;
  current: Alternative;
}

function toAlternative({ task, branch, fault, point }: Candidate): Alternative {
  return { task, branch, fault, pointId: point.id };
}

/** Searches depth first, so its memory grows only with the length of one run. */
export class ReducedSearch implements Strategy {
  readonly #path: Decision[] = [];
  /** The steps of the current run. */
  #steps: Candidate[] = [];
  /** The first step in which the current run differs from the one before. */
  #firstNewStep = 0;
  #runsLeft: number;
  #isComplete = false;
  #hasPollingTask = false;

  constructor(maxRuns: number) {
    this.#runsLeft = maxRuns;
  }

  get shortfall(): string | null {
    return explainShortfall({ hasPollingTask: this.#hasPollingTask, hasSchedulesLeft: !this.#isComplete });
  }

  next(): Chooser | null {
    if (this.#isComplete || this.#hasPollingTask || this.#runsLeft === 0) return null;
    this.#runsLeft--;
    this.#steps = [];
    return (options, state) => {
      const option = this.#choose(options, state);
      if (option !== null) this.#steps.push(option);
      return option;
    };
  }

  recordOutcome({ usedRoundRobin }: Outcome): boolean {
    if (this.#steps.length < this.#path.length) return false;
    this.#hasPollingTask = usedRoundRobin;
    if (usedRoundRobin) return true;
    this.#planReversals();
    this.#isComplete = !this.#backtrack();
    return true;
  }

  #choose<Option extends Candidate>(options: readonly Option[], state: DecisionState): Option | null {
    const planned = this.#path[state.step];
    if (planned !== undefined) {
      if (planned.signature !== state.signature) return null;
      return options.find((option) => isSameChoice(option, planned.current)) ?? null;
    }
    // Once every option is asleep, the run can show nothing new. It goes on to its end, so that the scenario cleans up.
    if (state.step > this.#path.length) return stayOnTask(options, state);
    const sleepSet = this.#nextSleepSet();
    const awake = options.filter(({ point }) => !sleepSet.has(point.id));
    if (awake.length === 0) return stayOnTask(options, state);

    // Tasks start first, as under Promise.all, so that even the first run overlaps them.
    const chosen = awake.find(({ point }) => point.footprint === EMPTY_FOOTPRINT) ?? stayOnTask(awake, state);
    this.#path.push({
      signature: state.signature,
      untried: awake.filter((option) => option !== chosen).map(toAlternative),
      enabled: new Set(options.map(({ point }) => point.id)),
      backtrack: new Set([chosen.point.id]),
      sleepSet,
      current: toAlternative(chosen),
    });
    return chosen;
  }

  /** The sleep set for the next decision: the sleeping points that are independent of the last step. */
  #nextSleepSet(): Map<string, SleepingPoint> {
    const last = this.#steps.at(-1)?.point;
    const sleepers = this.#path.at(-1)?.sleepSet;
    if (last === undefined || sleepers === undefined) return new Map();
    return new Map([...sleepers].filter(([, sleeper]) => !areDependent(sleeper, last)));
  }

  /** For each race between two steps, adds to a backtrack set a point that leads to the opposite order. */
  #planReversals(): void {
    const points = this.#steps.map(({ point }) => point);
    const decisionCount = this.#path.length;
    const order = new HappensBefore(points.slice(0, decisionCount));
    for (const [later, point] of points.entries()) {
      if (later < this.#firstNewStep || point.reachedInStep >= decisionCount) continue;
      if (point.isConditional) {
        // Its condition may not hold just before the step that it races with, so each dependent step is a place to try.
        for (const earlier of order.concurrentConflicts(point, later)) this.#addToBacktrackSet(earlier, [point.id]);
      } else if (later < decisionCount) {
        for (const earlier of order.racesOf(later))
          this.#addToBacktrackSet(earlier, order.waysToReverse(earlier, later));
      }
    }
  }

  /** Makes sure that one of these points is tried at a step. If none can pass there, all that can are tried. */
  #addToBacktrackSet(step: number, pointIds: readonly string[]): void {
    const { backtrack, sleepSet, enabled } = this.#path[step] as Decision;
    if (pointIds.some((id) => backtrack.has(id) || sleepSet.has(id))) return;
    const pointId = pointIds.find((id) => enabled.has(id));
    for (const id of pointId === undefined ? enabled : [pointId]) backtrack.add(id);
  }

  /** Moves to the deepest decision that has an alternative left to try. Returns false if there is none. */
  #backtrack(): boolean {
    for (let decision = this.#path.at(-1); decision !== undefined; decision = this.#path.at(-1)) {
      const step = this.#path.length - 1;
      const { untried, backtrack, sleepSet, current } = decision;
      const { task, footprint } = (this.#steps[step] as Candidate).point;
      sleepSet.set(current.pointId, {
        task,
        footprint: union(footprint, sleepSet.get(current.pointId)?.footprint ?? EMPTY_FOOTPRINT),
      });
      // A point's faults are tried straight after it. The point is already asleep, so they would be missed later.
      const next =
        untried.find(({ pointId }) => pointId === current.pointId) ??
        untried.find(({ pointId }) => backtrack.has(pointId));
      if (next !== undefined) {
        untried.splice(untried.indexOf(next), 1);
        decision.current = next;
        this.#firstNewStep = step;
        return true;
      }
      this.#path.pop();
    }
    return false;
  }
}

import type { PointInfo } from "../scheduler/choice.js";
import { doConflict } from "../scheduler/footprint.js";

type StepAccess = Pick<PointInfo, "task" | "footprint">;

/** For each task, the latest of its steps that happens before a given step, or is that step. */
type VectorClock = (number | undefined)[];

/** Whether the order of two steps can matter. Steps of one task share its local variables, so theirs always can. */
export function areDependent(a: StepAccess, b: StepAccess): boolean {
  return a.task === b.task || doConflict(a.footprint, b.footprint);
}

/** The happens-before order of a run's steps, which every equivalent run shares. A step is its index in the run. */
export class HappensBefore {
  readonly #points: readonly PointInfo[];
  readonly #clocks: VectorClock[] = [];
  readonly #races: number[][] = [];

  /** `points` has the point that each step passed. */
  constructor(points: readonly PointInfo[]) {
    this.#points = points;
    for (const [step, point] of points.entries()) {
      const clock = [...(this.#clocks[point.reachedInStep] ?? [])];
      const races: number[] = [];
      for (let earlier = step - 1; earlier >= 0; earlier--) {
        if (!this.#isConcurrentConflict(earlier, point, clock)) continue;
        races.push(earlier);
        for (const [task, latest = -1] of (this.#clocks[earlier] as VectorClock).entries())
          clock[task] = Math.max(clock[task] ?? -1, latest);
      }
      clock[point.task] = step;
      this.#clocks.push(clock);
      this.#races.push(races);
    }
  }

  /**
   * The earlier steps that race with this one: it depends on them directly, but could have come first. Latest first.
   */
  racesOf(step: number): readonly number[] {
    return this.#races[step] ?? [];
  }

  /** Every step before `end` that a point depends on, apart from those that led to the point being reached. */
  concurrentConflicts(point: PointInfo, end: number): number[] {
    const clock = this.#clocks[point.reachedInStep] ?? [];
    const steps = [...this.#points.slice(0, end).keys()];
    return steps.filter((step) => this.#isConcurrentConflict(step, point, clock));
  }

  /**
   * The ids of the points that could be taken in place of step `earlier`, to begin a run in which `later` comes before
   * it. Source-set DPOR calls these the initials.
   */
  waysToReverse(earlier: number, later: number): string[] {
    const ids: string[] = [];
    for (let step = later; step > earlier; step--) {
      const { id, reachedInStep } = this.#points[step] as PointInfo;
      const latestCause = Math.max(reachedInStep, this.racesOf(step)[0] ?? -1);
      if (latestCause < earlier || (step === later && latestCause === earlier)) ids.push(id);
    }
    return ids;
  }

  #isConcurrentConflict(step: number, point: PointInfo, clock: VectorClock): boolean {
    const other = this.#points[step] as PointInfo;
    return (clock[other.task] ?? -1) < step && areDependent(other, point);
  }
}

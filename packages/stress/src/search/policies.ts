import type { Random } from "../random.js";
import type { SchedulingPolicy } from "./sampling.js";

/** At every step, each task that can run is as likely as any other. */
export function uniform(random: Random): SchedulingPolicy {
  return () => (options) => {
    const tasks = options.filter((option, index) => option.task !== options[index - 1]?.task);
    return random.pick(tasks).task;
  };
}

/** The depths that runs take in turn. Bugs that need more than four forced switches are rare. */
const DEFAULT_DEPTHS = [2, 3, 4, 5];
/** Initial priorities are below this. Lowered ones are negative. */
const PRIORITY_BOUND = 2 ** 30;

/**
 * Probabilistic concurrency testing (Burckhardt and others, ASPLOS 2010). The task of highest priority runs, and at
 * `depth - 1` random steps it drops below every task that has not dropped. Unlike a uniform walk, it lets one task run
 * far ahead of another.
 */
export function pct(random: Random, depth: number | undefined): SchedulingPolicy {
  let runs = 0;
  return (length) => {
    const runDepth = depth ?? (DEFAULT_DEPTHS[runs % DEFAULT_DEPTHS.length] as number);
    runs++;
    const changePoints = random.sample(length, runDepth - 1);
    // In half of the runs, each change gives a lower priority than all before it, so it is sure to force a switch.
    if (random.below(2) === 0) changePoints.sort((a, b) => a - b);
    // Unless a depth is given, half of the runs start every task first, as Promise.all does.
    const started = depth === undefined && random.below(2) === 0 ? new Set<number>() : null;
    const priorities: number[] = [];
    return (options, { step }) => {
      const unstarted = started && options.find(({ task }) => !started.has(task));
      if (unstarted) {
        started.add(unstarted.task);
        return unstarted.task;
      }
      let best = -1;
      for (const { task } of options) {
        priorities[task] ??= random.below(PRIORITY_BOUND);
        if (best === -1 || (priorities[task] as number) > (priorities[best] as number)) best = task;
      }
      if (changePoints.includes(step)) priorities[best] = -1 - changePoints.indexOf(step);
      return best;
    };
  };
}

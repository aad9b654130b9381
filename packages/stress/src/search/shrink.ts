import type { Problem } from "../result.js";
import { type Choice, type Chooser, isSameChoice, stayOnTask } from "../scheduler/choice.js";
import type { Outcome } from "../scheduler/run.js";
import type { Runner } from "../scheduler/runner.js";

/** Shrinking is bounded, so that it does not take longer than the search. */
const MAX_SHRINK_RUNS = 500;

export type FailedOutcome = Outcome & { readonly problem: Problem };

export function hasFailed(outcome: Outcome): outcome is FailedOutcome {
  return outcome.problem !== null;
}

/** A chooser that makes exactly these choices, and gives up if one is not offered. */
export function followExactly(choices: readonly Choice[]): Chooser {
  return (options, { step }) => {
    const planned = choices[step];
    return (planned && options.find((option) => isSameChoice(option, planned))) ?? null;
  };
}

/**
 * A chooser that makes these choices in order, skips any that is not offered, and then switches as little as it can.
 */
function followLoosely(choices: readonly Choice[]): Chooser {
  let next = 0;
  return (options, state) => {
    while (next < choices.length) {
      const planned = choices[next++] as Choice;
      const option = options.find((candidate) => isSameChoice(candidate, planned));
      if (option !== undefined) return option;
    }
    return stayOnTask(options, state);
  };
}

/** Splits a schedule into time slices: runs of consecutive steps by one task. */
function splitIntoSlices(choices: readonly Choice[]): Choice[][] {
  const slices: Choice[][] = [];
  for (const [index, choice] of choices.entries()) {
    if (choice.task !== choices[index - 1]?.task) slices.push([]);
    slices.at(-1)?.push(choice);
  }
  return slices;
}

/** Yields schedules that may be simpler than this one, the largest changes first. */
function* shrinkCandidates(choices: readonly Choice[]): Generator<Choice[]> {
  const slices = splitIntoSlices(choices);
  // Keep only the first 0, 1, 2, 4, ... slices.
  for (let kept = 0; kept < slices.length; kept = Math.max(1, 2 * kept)) yield slices.slice(0, kept).flat();
  // Take out one fault.
  for (const [index, choice] of choices.entries()) {
    if (choice.fault !== null) yield choices.with(index, { ...choice, fault: null });
  }
  // Run one task wholly after the others, or wholly before them.
  for (const task of new Set(choices.map((choice) => choice.task))) {
    const taskChoices = choices.filter((choice) => choice.task === task);
    const otherChoices = choices.filter((choice) => choice.task !== task);
    yield [...otherChoices, ...taskChoices];
    yield [...taskChoices, ...otherChoices];
  }
  // Join two slices of one task, at the position of either. Or move one step forward, which can allow a join later.
  for (const [first, early] of slices.entries()) {
    const second = slices.findIndex((timeSlice, index) => index > first && timeSlice[0]?.task === early[0]?.task);
    const late = slices[second];
    if (late === undefined) continue;
    yield slices
      .with(first, [...early, ...late])
      .with(second, [])
      .flat();
    yield slices
      .with(first, [])
      .with(second, [...early, ...late])
      .flat();
    if (late.length > 1)
      yield slices
        .with(first, [...early, ...late.slice(0, 1)])
        .with(second, late.slice(1))
        .flat();
  }
}

/**
 * Costs are compared figure by figure, and lower is simpler. The last falls as switches come later, and breaks ties.
 */
function costOf({ usedRoundRobin, choices, steps }: Outcome): number[] {
  const switches = choices.flatMap((choice, index) => (choice.task === choices[index - 1]?.task ? [] : [index]));
  const faults = choices.filter(({ fault }) => fault !== null).length;
  return [
    Number(usedRoundRobin),
    faults,
    switches.length,
    steps.length,
    -switches.reduce((sum, index) => sum + index, 0),
  ];
}

function isSimpler(a: Outcome, b: Outcome): boolean {
  const costOfB = costOf(b);
  const differences = costOf(a).map((figure, index) => figure - (costOfB[index] as number));
  const firstDifference = differences.find((difference) => difference !== 0) ?? 0;
  return firstDifference < 0;
}

/** Whether two runs failed for the same reason, at the same line. It keeps shrinking from slipping to another bug. */
export function isSameFailure(a: Outcome, b: Outcome): boolean {
  const lineOf = ({ problem }: Outcome): string | undefined => problem?.stack?.match(/^\s+at .*/m)?.[0];
  return a.problem?.reason === b.problem?.reason && lineOf(a) === lineOf(b);
}

/** Looks for a schedule that fails in the same way, with fewer faults and fewer switches between tasks. */
export async function shrink(runner: Runner, found: FailedOutcome): Promise<FailedOutcome> {
  let best = found;
  let runsLeft = MAX_SHRINK_RUNS;
  for (let previousBest: Outcome | undefined; previousBest !== best; ) {
    previousBest = best;
    for (const candidate of shrinkCandidates(best.choices)) {
      if (runsLeft === 0) return best;
      runsLeft--;
      const outcome = await runner.run(followLoosely(candidate));
      if (outcome.wasStopped) return best;
      if (!hasFailed(outcome) || !isSameFailure(outcome, best) || !isSimpler(outcome, best)) continue;
      best = outcome;
      break;
    }
  }
  return best;
}

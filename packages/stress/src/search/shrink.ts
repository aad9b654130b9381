import { type Choice, type Chooser, isSameChoice, stay } from "../scheduler/choice.js";
import type { Outcome } from "../scheduler/outcome.js";
import type { Runner } from "../scheduler/runner.js";

/** Shrinking is a courtesy, and must not outlast the search. */
const MAX_SHRINK_RUNS = 500;

/** Makes exactly these choices. */
export function follow(choices: readonly Choice[]): Chooser {
  return (options, { step }) => {
    const planned = choices[step];
    return (planned && options.find((option) => isSameChoice(option, planned))) ?? null;
  };
}

/** Makes those of these choices that can be made, in order, and then stays with each task until it stops. */
function followLoosely(choices: readonly Choice[]): Chooser {
  let next = 0;
  return (options, moment) => {
    while (next < choices.length) {
      const planned = choices[next++] as Choice;
      const option = options.find((candidate) => isSameChoice(candidate, planned));
      if (option !== undefined) return option;
    }
    return stay(options, moment);
  };
}

/** The choices, cut wherever the task changes. */
function stretchesOf(choices: readonly Choice[]): Choice[][] {
  const stretches: Choice[][] = [];
  for (const [index, choice] of choices.entries()) {
    if (choice.task !== choices[index - 1]?.task) stretches.push([]);
    stretches.at(-1)?.push(choice);
  }
  return stretches;
}

function* simplerThan(choices: readonly Choice[]): Generator<Choice[]> {
  const stretches = stretchesOf(choices);
  for (let kept = 0; kept < stretches.length; kept = Math.max(1, 2 * kept)) yield stretches.slice(0, kept).flat();
  for (const [index, choice] of choices.entries()) {
    if (choice.fault !== null) yield choices.with(index, { ...choice, fault: null });
  }
  for (const task of new Set(choices.map((choice) => choice.task))) {
    const [own, others] = [
      choices.filter((choice) => choice.task === task),
      choices.filter((choice) => choice.task !== task),
    ];
    yield [...others, ...own];
    yield [...own, ...others];
  }
  // Two stretches of one task become one, at either's place; or they trade a step, which can open the way to that.
  for (const [first, early] of stretches.entries()) {
    const second = stretches.findIndex((stretch, index) => index > first && stretch[0]?.task === early[0]?.task);
    const late = stretches[second];
    if (late === undefined) continue;
    yield stretches
      .with(first, [...early, ...late])
      .with(second, [])
      .flat();
    yield stretches
      .with(first, [])
      .with(second, [...early, ...late])
      .flat();
    if (late.length > 1)
      yield stretches
        .with(first, [...early, ...late.slice(0, 1)])
        .with(second, late.slice(1))
        .flat();
  }
}

/** Lower is simpler. The last figure, which falls as switches come later, only guides the search. */
function costOf({ wasForced, choices, steps }: Outcome): number[] {
  const switches = choices.flatMap((choice, index) => (choice.task === choices[index - 1]?.task ? [] : [index]));
  const faults = choices.filter(({ fault }) => fault !== null).length;
  return [Number(wasForced), faults, switches.length, steps.length, -switches.reduce((sum, index) => sum + index, 0)];
}

function isSimpler(a: Outcome, b: Outcome): boolean {
  const other = costOf(b);
  return (
    (costOf(a)
      .map((figure, index) => figure - (other[index] as number))
      .find((difference) => difference !== 0) ?? 0) < 0
  );
}

/** The same kind of failure, from the same line, so that shrinking does not slip to another bug. */
export function failsAlike(a: Outcome, b: Outcome): boolean {
  const lineOf = ({ problem }: Outcome): string | undefined => problem?.stack?.match(/^\s+at .*/m)?.[0];
  return a.problem?.reason === b.problem?.reason && lineOf(a) === lineOf(b);
}

/** Looks for a schedule that fails alike, with fewer faults and fewer switches between tasks. */
export async function shrink(runner: Runner, found: Outcome): Promise<Outcome> {
  let best = found;
  let runsLeft = MAX_SHRINK_RUNS;
  for (let before: Outcome | undefined; before !== best; ) {
    before = best;
    for (const candidate of simplerThan(best.choices)) {
      if (runsLeft-- === 0) return best;
      const outcome = await runner.run(followLoosely(candidate));
      if (outcome.wasStopped) return best;
      if (!failsAlike(outcome, best) || !isSimpler(outcome, best)) continue;
      best = outcome;
      break;
    }
  }
  return best;
}

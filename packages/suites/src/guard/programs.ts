// What each agent does in a run. A seed decides it.
import { uniformInt } from "pure-rand/distribution/uniformInt";
import { mersenne } from "pure-rand/generator/mersenne";

const ACTIONS_PER_AGENT = 6;

/** Each kind of action, and how likely it is. */
const WEIGHTS = {
  read: 4,
  "read part": 2,
  cat: 1,
  write: 7,
  "write without a line": 1,
  "here-document": 2,
  edit: 3,
  append: 1,
  "git checkout": 1,
  script: 1,
  increment: 2,
};

export interface Action {
  readonly kind: keyof typeof WEIGHTS;
  /** Chooses the line at which the action works. */
  readonly position: number;
}

const KINDS = Object.entries(WEIGHTS).flatMap(([kind, weight]) =>
  Array<Action["kind"]>(weight).fill(kind as Action["kind"]),
);

/** Returns a function that gives the next agent's actions. Most agents start by reading the notes. */
export function createProgramGenerator(seed: number): () => Action[] {
  const generator = mersenne(seed);
  const randomBelow = (limit: number): number => uniformInt(generator, 0, limit - 1);
  return () =>
    Array.from({ length: ACTIONS_PER_AGENT }, (_, index) => ({
      kind: index === 0 && randomBelow(3) > 0 ? "read" : (KINDS[randomBelow(KINDS.length)] as Action["kind"]),
      position: randomBelow(1000),
    }));
}

// Broken parts of the vector index, which the mutants put in place of the real ones.
import type { Guard, Seams } from "@noclobber/vector-index/internal";

/** The real boundary, with some of its methods replaced. */
function overrideBoundary(change: (real: Guard) => Partial<Guard>): Seams {
  return {
    guard: (real) => ({
      shared: real.shared.bind(real),
      inTurn: real.inTurn.bind(real),
      exclusive: real.exclusive.bind(real),
      ...change(real),
    }),
  };
}

const unguarded: Guard["shared"] = (_timeout, section) => section();

export type Flaw = "none" | "no boundary" | "no boundary, one scratch" | "early release" | "owner takes it shared";

/** What a thread's parts are swapped for. `commonScratch` is an address that all threads are given. */
export const FLAWS: Record<Flaw, (commonScratch: number) => Seams> = {
  none: () => ({}),
  "no boundary": () => overrideBoundary(() => ({ shared: unguarded, inTurn: unguarded, exclusive: unguarded })),
  "no boundary, one scratch": (commonScratch) => ({
    ...overrideBoundary(() => ({ shared: unguarded })),
    scratch: () => commonScratch,
  }),
  "early release": () =>
    overrideBoundary((real) => ({
      shared(timeout, section) {
        real.shared(timeout, () => {});
        return section();
      },
    })),
  "owner takes it shared": () => overrideBoundary((real) => ({ exclusive: real.shared.bind(real) })),
};

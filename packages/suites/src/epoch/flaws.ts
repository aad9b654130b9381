// Broken parts of the full-text index, which the mutants put in place of the real ones.
import { type Catalog, epochStamp, type Locks, NO_EPOCH, type Seams } from "@noclobber/epoch-index/internal";

export type Flaw =
  | "none"
  | "constant-stamp"
  | "unstamped-mode"
  | "refuse-all"
  | "early-swap"
  | "empty-when-locked"
  | "reversed-locks"
  | "blind-cache"
  | "no-late-catch-up";

/** Activates a generation in the transaction that creates it. */
function withEarlySwap(real: Locks): Locks {
  const swapToUnfinished = (catalog: Catalog): void => {
    const unfinished = catalog.head()?.active ? catalog.rows().find(({ built_at }) => built_at === null) : undefined;
    if (unfinished && catalog.head()?.active !== unfinished.id)
      catalog.swapTo(unfinished.id, "promotion", new Date().toISOString());
  };
  return {
    ...real,
    write: (section) =>
      real.write((catalog) => {
        const result = section(catalog);
        swapToUnfinished(catalog);
        return result;
      }),
  };
}

let stamps = 0;

const FLAWS: Record<Flaw, Seams> = {
  none: {},
  "constant-stamp": { stamp: () => "c0ffee00" },
  "unstamped-mode": { stamp: (head, { mode }) => (mode === "whole_word" ? NO_EPOCH : epochStamp(head)) },
  "refuse-all": { stamp: () => String(++stamps).padStart(8, "0") },
  "early-swap": { locks: withEarlySwap },
  "empty-when-locked": { scan: async () => [] },
  "reversed-locks": { locks: (real) => ({ ...real, build: () => real.write(() => real.build()) }) },
  "blind-cache": { freshness: ({ revision }) => revision },
  "no-late-catch-up": { catchUpLate: () => {} },
};

/** The seams for a flaw. A scenario's own wrapper of the locks goes beneath the flaw's, so that it sees what the flaw does. */
export function seamsFor(flaw: Flaw, { locks: watch = (real) => real }: Pick<Seams, "locks">): Seams {
  const seams = FLAWS[flaw];
  return { ...seams, locks: (real) => seams.locks?.(watch(real)) ?? watch(real) };
}

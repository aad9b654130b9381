import type { Mutant, Result, Suite, Trial } from "@noclobber/stress";
import type { Flaw } from "./flaws.js";

type RunMode = (flaw: Flaw, trial: Trial) => Promise<Result>;

// Loaded when run, so that the other suites need no SQLite.
const loadParallel = () => import("./parallel.js");
const loadSequential = () => import("./sequential.js");

const MODES = {
  swap: {
    description: "Readers, as threads and as processes, page while a writer rebuilds and promotes",
    run: async (flaw, trial) => (await loadParallel()).runSwaps(flaw, trial),
  },
  locked: {
    description: "Under another process's exclusive lock, a flagged scan gives the same hits",
    run: async (flaw, trial) => (await loadParallel()).runLocked(flaw, trial),
  },
  cursors: {
    description: "Every mode and filter, in both dialects, keeps its cursors until a swap and no longer",
    run: async (flaw) => (await loadSequential()).runCursors(flaw),
  },
  updates: {
    description: "An update at any point of a build outlives the promotion",
    run: async (flaw) => (await loadSequential()).runUpdates(flaw),
  },
  "lock-order": {
    description: "Locks are taken in the documented order",
    run: async (flaw) => (await loadSequential()).runLockOrder(flaw),
  },
  crash: {
    description: "SIGKILL during a build, a promotion or a rollback leaves a whole index",
    run: async (flaw, trial) => (await loadParallel()).runCrash(flaw, trial),
  },
} satisfies Record<string, { description: string; run: RunMode }>;

function mutant(mode: keyof typeof MODES, flaw: Flaw, caughtBy: RegExp, description: string): Mutant {
  return { mode, description, caughtBy, run: (trial) => MODES[mode].run(flaw, trial) };
}

/** Proves that the full-text index never gives a wrong page in silence. */
export const indexSuite: Suite = {
  name: "index",
  description: "The full-text index is rebuilt, locked and killed under its readers",
  modes: Object.fromEntries(
    Object.entries(MODES).map(([name, { description, run }]) => [
      name,
      { description, run: (trial: Trial) => run("none", trial) },
    ]),
  ),
  mutants: {
    "constant-stamp": mutant(
      "cursors",
      "constant-stamp",
      /took a cursor from before/,
      "Every epoch has the same stamp",
    ),
    "unstamped-mode": mutant(
      "cursors",
      "unstamped-mode",
      /wholeWord.*did not verify/,
      "Whole-word cursors have no stamp",
    ),
    "refuse-all": mutant("cursors", "refuse-all", /refused a cursor of the same generation/, "Every cursor is refused"),
    "blind-cache": mutant("cursors", "blind-cache", /was given again/, "The cache ignores the epoch"),
    "early-swap": mutant(
      "swap",
      "early-swap",
      /every generation holds was missing/,
      "The swap comes before the build ends",
    ),
    "killed-early-swap": mutant(
      "crash",
      "early-swap",
      /generation is not whole/,
      "The same, with a kill during the build",
    ),
    "empty-when-locked": mutant(
      "locked",
      "empty-when-locked",
      /hits under a lock/,
      "A locked index gives an empty list",
    ),
    "no-late-catch-up": mutant(
      "updates",
      "no-late-catch-up",
      /of a build was lost/,
      "A promotion ignores the last updates",
    ),
    "reversed-locks": mutant(
      "lock-order",
      "reversed-locks",
      /out of order/,
      "The build lock is taken inside the write lock",
    ),
  },
};

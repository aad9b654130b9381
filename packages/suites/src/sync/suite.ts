import type { Mutant, Suite, Trial } from "@noclobber/stress";
import type { Flaw } from "./clients.js";

type Run = Mutant["run"];

// Loaded when run, so that the other suites need no SQLite.
const converge =
  (flaw: Flaw): Run =>
  async (trial: Trial) =>
    (await import("./converge.js")).runConverge(flaw, trial);
const faults =
  (flaw: Flaw): Run =>
  async (trial: Trial) =>
    (await import("./faults.js")).runFaults(flaw, trial);
const merging =
  (mode: "merging" | "agents", flaw: Flaw): Run =>
  async (trial: Trial) => {
    const { runMerging, runAgents } = await import("./merging.js");
    return mode === "merging" ? runMerging(flaw, trial) : runAgents(flaw, trial);
  };
const crash =
  (hasJournal: boolean): Run =>
  async (trial: Trial) =>
    (await import("./real-folders.js")).runCrash(hasJournal, trial);

function convergeMutant(flaw: Flaw, caughtBy: RegExp, description: string): [string, Mutant] {
  return [flaw, { mode: "converge", description, caughtBy, run: converge(flaw) }];
}

function mergingMutant(
  mode: "merging" | "agents",
  flaw: Flaw,
  caughtBy: RegExp,
  description: string,
): [string, Mutant] {
  return [flaw, { mode, description, caughtBy, run: merging(mode, flaw) }];
}

/** Proves that synced folders converge, and that no version is invented or lost. */
export const syncSuite: Suite = {
  name: "sync",
  description: "Folders converge and lose no version, under random edits, faults and kills",
  modes: {
    converge: { description: "Random edits on both sides, with a pass after each few", run: converge("none") },
    faults: {
      description: "Three clients at once, with edits during passes, failed calls and lost replies",
      run: faults("none"),
    },
    crash: { description: "SIGKILL before each change to two real folders", run: crash(true) },
    merging: {
      description: "Three clients that merge, with edits of lines during passes, failed calls and lost replies",
      run: merging("merging", "none"),
    },
    agents: {
      description: "Agents read, think and save their own sections of one file, while passes merge",
      run: merging("agents", "none"),
    },
    "merge-crash": {
      description: "SIGKILL before each change of a pass that merges, among three clients",
      run: async (trial) => (await import("./merge-crash.js")).runMergeCrash(trial),
    },
    processes: {
      description: "Two real processes share one remote folder",
      run: async (trial) => (await import("./real-folders.js")).runInProcesses(trial),
    },
  },
  mutants: Object.fromEntries([
    convergeMutant("truncated-upload", /Invented/, "An upload loses its last byte"),
    convergeMutant("unsettled-move", /No fixpoint/, "A move is not written to the state"),
    convergeMutant("no-delete-remote", /Diverged/, "A local delete never reaches the remote"),
    convergeMutant("edit-edit-loses", /Lost/, "Of two edits, the remote's wins"),
    convergeMutant("edit-delete-loses", /Lost/, "A remote delete beats a local edit"),
    convergeMutant("delete-edit-loses", /Lost/, "A local delete beats a remote edit"),
    convergeMutant("overwriting-copy", /Lost/, "A conflict copy replaces an earlier one"),
    mergingMutant("merging", "clash-takes-ours", /Lost/, "A merge that clashes keeps only the local text"),
    mergingMutant("merging", "merge-concatenates", /Invented/, "A merge puts one text after the other"),
    mergingMutant("agents", "stale-edit-unnoticed", /Lost/, "A save from an older version is taken as meant"),
    [
      "unconditional-put",
      {
        mode: "faults",
        description: "A write replaces whatever is there",
        caughtBy: /Lost/,
        run: faults("unconditional-put"),
      },
    ],
    [
      "no-journal",
      { mode: "crash", description: "What a kill left aside is not put back", caughtBy: /Lost/, run: crash(false) },
    ],
  ]),
};

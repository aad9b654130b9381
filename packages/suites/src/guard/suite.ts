import type { Mode, Mutant, Suite } from "@noclobber/stress";
import type { Flaw } from "./flaws.js";
import type { Workload } from "./processes.js";

const LOST = /line was lost/;

// Loaded when run, so that the other suites do not load the guard.
function scheduled(flaw: Flaw): Mode["run"] {
  return async (trial) => (await import("./scheduled.js")).runScheduled(flaw, trial);
}

function inProcesses(workload: Workload): Mode["run"] {
  return async (trial) => (await import("./processes.js")).runInProcesses(workload, trial);
}

function mutant(flaw: Flaw, description: string, caughtBy = LOST): [string, Mutant] {
  return [flaw, { mode: "agents", description, caughtBy, run: scheduled(flaw) }];
}

/** Proves that no agent behind the guard's hooks removes a line that it has not seen, unless it is told at once. */
export const guardSuite: Suite = {
  name: "guard",
  description: "Coding agents share files through the guard's hooks, and no unseen line is lost in silence",
  modes: {
    agents: {
      description: "Three agents and a person read, write, edit and run commands, under the scheduler",
      run: scheduled("none"),
    },
    processes: {
      description: "Eight processes read and write one file, while hooks are killed",
      run: inProcesses({ flaw: "none", changes: 25, kills: ["after a read", "after a write"] }),
    },
    unguarded: {
      description: "Control: the agents with no guard",
      expected: "failed",
      caughtBy: LOST,
      run: scheduled("no-guard"),
    },
    "unguarded-processes": {
      description: "Control: the processes with no guard",
      expected: "failed",
      caughtBy: LOST,
      run: inProcesses({ flaw: "no-guard", changes: 10, kills: [] }),
    },
  },
  mutants: Object.fromEntries([
    mutant("edit-is-read", "An edit counts as a read of the whole file"),
    mutant("refusal-is-read", "A refusal counts as a read"),
    mutant("merge-is-read", "A merge counts as a read"),
    mutant("part-is-whole", "A partial read counts as a whole one"),
    mutant("shared-view", "A subagent shares its parent's view"),
    mutant("blind-write-passes", "An agent may overwrite a file that it never read"),
    mutant("same-change-folded", "The same change by two agents counts as one", /update was lost/),
    mutant("no-review", "Nothing is checked after a script", /lost in silence/),
    mutant("no-copy", "A loss is reported, but its copy is not kept", /did not restore/),
    mutant("no-lease", "Calls on one file do not take turns", /(line|update) was lost/),
    mutant("expired-lease", "A lease runs out as soon as it is taken", /(line|update) was lost/),
  ]),
};

import type { Mode, Mutant, Result, Suite, Trial } from "@noclobber/stress";
import { runInSequence } from "../results.js";
import type { Flaw } from "./flaws.js";
import type { WorkloadName } from "./workloads.js";

type RunWorkload = (name: WorkloadName, flaw: Flaw, trial: Trial) => Promise<Result>;

// Loaded when run, so that the other suites need no SQLite.
const scheduled: RunWorkload = async (...args) => (await import("./scheduled.js")).runScheduled(...args);
const inProcesses: RunWorkload = async (...args) => (await import("./processes.js")).runInProcesses(...args);
const crash = async (flaw: Flaw, trial: Trial): Promise<Result> => (await import("./crash.js")).runCrash(flaw, trial);
const generated = async (flaw: Flaw, trial: Trial): Promise<Result> =>
  (await import("./generated/run.js")).runGenerated(flaw, trial);

function workloadMode(name: WorkloadName, description: string): Mode {
  const run = (trial: Trial): Promise<Result> =>
    runInSequence(trial.replay === undefined ? [scheduled, inProcesses] : [scheduled], (runWorkload) =>
      runWorkload(name, "none", trial),
    );
  return { description, run };
}

function control(runWorkload: RunWorkload, description: string): Mode {
  return {
    description,
    expected: "failed",
    caughtBy: /write was lost/,
    run: (trial) => runWorkload("counter", "plain-store", trial),
  };
}

function mutant(mode: WorkloadName, flaw: Flaw, caughtBy: RegExp, description: string): Mutant {
  return { mode, description, caughtBy, run: (trial) => scheduled(mode, flaw, trial) };
}

function generatedMutant(flaw: Flaw, caughtBy: RegExp, description: string): Mutant {
  return { mode: "generated", description, caughtBy, run: (trial) => generated(flaw, trial) };
}

/** Proves that the memory commits only serializable histories. Each workload runs under the scheduler, then in processes. */
export const memorySuite: Suite = {
  name: "memory",
  description: "Agents read, think and write in the transactional memory, and nothing is lost",
  modes: {
    counter: workloadMode("counter", "All add one to one counter"),
    transfer: workloadMode("transfer", "Money moves between accounts, and every reader sees the same total"),
    "write-skew": workloadMode("write-skew", "Each leaves only if another stays on duty"),
    "search-then-insert": workloadMode("search-then-insert", "Each adds a fact unless a search finds it"),
    tools: workloadMode("tools", "A tool is replaced while calls to it are planned"),
    effects: workloadMode("effects", "Effects are delivered by several dispatchers, in the order of their commits"),
    retract: workloadMode("retract", "Wrong facts are retracted while others pass them on"),
    generated: {
      description: "Agents make generated calls of every kind, and a serial replay explains every answer",
      run: (trial) => generated("none", trial),
    },
    crash: {
      description: "SIGKILL in commits and deliveries loses nothing acknowledged",
      run: (trial) => crash("none", trial),
    },
    plain: control(scheduled, "Control: the counter on a plain store, under the scheduler"),
    "plain-processes": control(inProcesses, "Control: the same in processes"),
  },
  mutants: {
    "no-read-validation": mutant("counter", "no-read-validation", /write was lost/, "A commit validates nothing"),
    "write-write-only": mutant(
      "write-skew",
      "write-write-only",
      /left on duty/,
      "It validates only the keys that it writes",
    ),
    "no-search-validation": mutant(
      "search-then-insert",
      "no-search-validation",
      /stored once/,
      "It does not validate searches",
    ),
    "no-tool-validation": mutant(
      "tools",
      "no-tool-validation",
      /serial replay|had changed/,
      "It does not validate tools",
    ),
    "no-dispatch-check": mutant("tools", "no-dispatch-check", /had changed/, "A dispatcher does not check the pins"),
    "effects-before-commit": mutant(
      "effects",
      "effects-before-commit",
      /those of the commits/,
      "An effect is sent when it is asked for",
    ),
    "no-cascade": mutant("retract", "no-cascade", /lives on/, "A retraction does not follow readers"),
    "no-cursor-validation": generatedMutant(
      "no-cursor-validation",
      /In a serial replay.*search.*(more|last) page/s,
      "A commit does not validate that a search had more hits",
    ),
    "caught-restart-commits": generatedMutant(
      "caught-restart-commits",
      /In a serial replay.*threw conflict/s,
      "An attempt commits although its callback caught the call to start again",
    ),
    "dependent-batch": generatedMutant(
      "dependent-batch",
      /In a serial replay|ifVersion did not hold/,
      "Commits that share a flush are all validated against the state before it",
    ),
    "no-expiry-validation": generatedMutant(
      "no-expiry-validation",
      /In a serial replay/,
      "A commit does not validate that what it read has not expired",
    ),
    "shared-scope": generatedMutant(
      "shared-scope",
      /is not in history|Nobody made/,
      "A scope's direct writes land in the default scope",
    ),
    "session-blind-write": generatedMutant(
      "session-blind-write",
      /session had not read/,
      "A session replaces a key that has changed since it read it",
    ),
    "session-no-search-check": generatedMutant(
      "session-no-search-check",
      /session's search .* would now find/,
      "A session creates a key without checking its earlier searches",
    ),
    "torn-commit": {
      mode: "crash",
      description: "Versions are committed before the rest",
      caughtBy: /not whole|damaged/,
      run: (trial) => crash("torn-commit", trial),
    },
  },
};

import assert from "node:assert/strict";
import { analyze, createMonitor, createRecorder, type RecordingOp, type ScheduleOp } from "@noclobber/anomaly";
import { type ExploreOptions, explore, type Mode, type Result, type Suite, type Trial } from "@noclobber/stress";
import { ruleModes, ruleMutants } from "./rules.js";
import { DEFAULT_PARTS, type Note, type Plan, runTeam, type TeamParts } from "./team.js";

const PAIR: Plan = { ann: ["notes"], bob: ["notes"] };
const CROWD: Plan = { ann: ["notes", "plan"], bob: ["plan", "notes"], cy: ["notes", "notes"], di: ["log", "plan"] };

const LOSS_NOT_SHOWN = "is lost, but the trace does not show it";
const LOST = "a note was lost";
const NOT_SERIALIZABLE = "the trace is not serializable";

type Oracle = (losses: readonly Note[], trace: readonly ScheduleOp[]) => void;

/** The op of each lost note is named by a `stale_generation` on its key, by the detector and by the monitor. */
const lossesAreFound: Oracle = (losses, trace) => {
  const monitor = createMonitor();
  for (const op of trace) monitor.push(op);
  for (const report of [analyze(trace), monitor.report()]) {
    for (const { key, note } of losses) {
      const isFound = report.anomalies.some(
        (finding) => finding.anomaly === "stale_generation" && finding.key === key && finding.ops.includes(note),
      );
      assert.ok(isFound, `The note ${note} under ${key} ${LOSS_NOT_SHOWN}`);
    }
  }
};

const nothingIsLost: Oracle = (losses, trace) => {
  assert.equal(losses.length, 0, `In this schedule ${LOST}`);
  assert.ok(analyze(trace).serializable, `Nothing was lost, but ${NOT_SERIALIZABLE}`);
};

/**
 * All agents share one lock. No point declares what it touches, since all read the recorder's clock. An agent starts by
 * asking for the lock, so the agents' starts are independent.
 */
const SHARED_LOCK: Pick<TeamParts, "withLock"> = {
  withLock: (world, task, work) => world.mutex("turn").hold(task, work),
};

function exploreTeam(
  plan: Plan,
  oracle: Oracle,
  parts: Partial<TeamParts> = {},
  strategy: ExploreOptions["strategy"] = plan === PAIR ? "exhaustive" : "pct",
): Mode["run"] {
  return async ({ seeds, ...trial }: Trial): Promise<Result> => {
    const options: ExploreOptions = { ...trial, strategy, maxRuns: strategy === "pct" ? seeds : undefined };
    let lossyRuns = 0;
    const result = await explore(async (world) => {
      const { losses, trace } = await runTeam(world, plan, { ...DEFAULT_PARTS, ...parts });
      if (losses.length > 0) lossyRuns++;
      oracle(losses, trace);
    }, options);
    if (result.verdict !== "passed" || oracle !== lossesAreFound || trial.replay !== undefined) return result;
    if (lossyRuns > 0)
      return {
        ...result,
        explanation: `${result.explanation} ${lossyRuns} lost a write, and the trace showed each loss.`,
      };
    return {
      ...result,
      verdict: "inconclusive",
      reason: "not_exercised",
      explanation: "No schedule lost a write, so there was nothing to find.",
    };
  };
}

/** Records each call to the store as an op of its own, so that no op spans a read and its write. */
const recordEachCallAlone: TeamParts["recording"] = (recorder) => (agent, id, store, work) =>
  work(() => ({
    get: (key) => recorder.op({ agent, id: `${id} read` }, (op) => op.wrap(store).get(key)),
    set: (key, notes) => recorder.op({ agent, id }, (op) => op.wrap(store).set(key, notes)),
  }));

/** Records each call under the op that began last, whichever agent made the call. */
const recordUnderLatestOp: TeamParts["recording"] = (recorder) => {
  const running: RecordingOp[] = [];
  return (agent, id, store, work) =>
    recorder.op({ agent, id }, async (op) => {
      running.push(op);
      await work(() => (running.at(-1) ?? op).wrap(store));
      running.splice(running.indexOf(op), 1);
    });
};

const hidesLoss = { mode: "lost-update", caughtBy: new RegExp(LOSS_NOT_SHOWN) };

export const anomalySuite: Suite = {
  name: "anomaly",
  description: "Agents on a plain store: the recorded trace shows every update that they lose, and each other anomaly",
  modes: {
    "lost-update": { description: "Two agents, one key, every schedule", run: exploreTeam(PAIR, lossesAreFound) },
    crowd: { description: "Four agents, three keys, seeded schedules", run: exploreTeam(CROWD, lossesAreFound) },
    turns: {
      description:
        "Control: agents that take turns lose nothing, and their trace is serializable, in every order of turns",
      run: exploreTeam(CROWD, nothingIsLost, SHARED_LOCK, "reduced"),
    },
    unguarded: {
      description: "Control: with no turns, the same oracle must fail",
      expected: "failed",
      caughtBy: new RegExp(LOST),
      run: exploreTeam(CROWD, nothingIsLost),
    },
    ...ruleModes,
  },
  mutants: {
    "frozen-clock": {
      ...hidesLoss,
      description: "The recorder's clock never moves",
      run: exploreTeam(PAIR, lossesAreFound, { createRecorder: () => createRecorder({ clock: () => 1 }) }),
    },
    "call-by-call": {
      ...hidesLoss,
      description: "Each call is logged as an op of its own",
      run: exploreTeam(PAIR, lossesAreFound, { recording: recordEachCallAlone }),
    },
    "latest-op": {
      ...hidesLoss,
      description: "A call is put down to whichever op began last",
      run: exploreTeam(PAIR, lossesAreFound, { recording: recordUnderLatestOp }),
    },
    "own-lock": {
      mode: "turns",
      caughtBy: new RegExp(`${LOST}|${NOT_SERIALIZABLE}`),
      description: "Each agent takes a lock of its own",
      run: exploreTeam(PAIR, nothingIsLost, {
        withLock: (world, task, work) => world.mutex(task.name).hold(task, work),
      }),
    },
    ...ruleMutants,
  },
};

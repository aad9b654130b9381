// The entry point of the runner. Scenarios run in this child process, so that the CLI survives whatever they do:
// print, hang, leave timers behind or exit.

import { once } from "node:events";
import { isNoclobberError, isRecord } from "@noclobber/errors";
import { runSuite, type Suite } from "@noclobber/stress";
import { dieWithParent } from "@noclobber/stress/internal";
import { selectSuites } from "./load.js";
import type { Job, RunnerMessage, SuiteListing } from "./messages.js";

const HEARTBEAT_MS = 250;
/** So many heartbeats may be late, on top of the timeout, before the runner counts as hung. */
const GRACE_HEARTBEATS = 4;
const PROGRESS_INTERVAL_MS = 100;
/** How long the event loop may stand still before that counts as an endless loop, unless the file sets a timeout. */
const STALL_MS = 10_000;

function send(message: RunnerMessage): void {
  process.send?.(message);
}

function listSuite({ name, description, modes, mutants = {} }: Suite): SuiteListing {
  return {
    suite: name,
    description,
    modes: Object.entries(modes).map(([mode, { expected = "passed", description }]) => ({
      mode,
      expected,
      description,
    })),
    mutants: Object.entries(mutants).map(([mutant, { mode, description }]) => ({ mutant, mode, description })),
  };
}

async function runJob(job: Job): Promise<void> {
  const { suites, isLoneScenario, timeout = STALL_MS } = await selectSuites(job);
  const { list, mutants, seed, seeds, replay } = job.flags;
  if (list) return send({ type: "listing", suites: suites.map(listSuite) });

  let progressSentAt = 0;
  for (const suite of suites) {
    await runSuite(suite, {
      mode: job.mode,
      mutants,
      seed,
      seeds,
      replay,
      onStart: (run) => send({ type: "begin", run, stallMs: timeout + GRACE_HEARTBEATS * HEARTBEAT_MS }),
      onResult: (result) => send({ type: "result", result, isLoneScenario }),
      onProgress: ({ runs, total }) => {
        if (performance.now() - progressSentAt < PROGRESS_INTERVAL_MS) return;
        progressSentAt = performance.now();
        send({ type: "progress", runs, total });
      },
    });
  }
}

function reportCrash(error: unknown): void {
  const stack = isRecord(error) && typeof error.stack === "string" ? error.stack : null;
  send({ type: "crashed", error: String(error), stack });
}

process.on("uncaughtException", reportCrash);
setInterval(() => send({ type: "heartbeat" }), HEARTBEAT_MS);
const [{ job, parent }] = await once(process, "message");
dieWithParent(parent);
try {
  await runJob(job);
  // A rejection that a scenario left unhandled is reported before this callback runs.
  setImmediate(() => send({ type: "end" }));
} catch (error) {
  if (isNoclobberError(error)) send({ type: "refused", code: error.code, message: error.message });
  else reportCrash(error);
}

import { NoclobberError } from "@noclobber/errors";
import type { ModeResult } from "@noclobber/stress";
import { startProcess } from "@noclobber/stress/internal";
import type { Job, RunId, RunnerMessage } from "./messages.js";

/** `build.js` compiles runner.ts to this file, beside the bundle. */
const RUNNER = new URL("./stress-runner.js", import.meta.url);
const WATCHDOG_INTERVAL_MS = 250;
/** A scenario file may compile or load a lot before its first run. */
const LOAD_TIMEOUT_MS = 60_000;

/** The result of a mode that took its process down with it. */
function fatalResult(run: RunId, reason: "hang" | "threw", error: string, stack: string | null): ModeResult {
  const explanation = `${reason === "hang" ? "The scenario hung" : "An error was thrown outside the tasks"}, so nothing more was run.`;
  return {
    ...run,
    ok: false,
    verdict: "failed",
    reason,
    explanation,
    runs: 0,
    failure: { error, stack, steps: [], replay: null },
  };
}

/**
 * Runs a job in the runner, and passes its messages on. At the end it kills the runner and all that the runner started.
 * The runner's stdout goes to stderr, so a scenario's logging cannot spoil --json.
 */
export async function supervise(job: Job, onMessage: (message: RunnerMessage) => void): Promise<void> {
  let finish: (error?: Error) => void = () => {};
  let isOver = false;
  const finished = new Promise<void>((resolve, reject) => {
    finish = (error) => {
      isOver = true;
      if (error === undefined) resolve();
      else reject(error);
    };
  });

  let currentRun: RunId | undefined;
  let silentMs = 0;
  let stallMs = LOAD_TIMEOUT_MS;
  const failRun = (reason: "hang" | "threw", error: string, stack: string | null = null): void => {
    if (isOver) return;
    if (currentRun === undefined) {
      finish(new NoclobberError("invalid_scenario", `The scenario cannot be loaded: ${error}`));
      return;
    }
    onMessage({ type: "result", result: fatalResult(currentRun, reason, error, stack), isLoneScenario: false });
    finish();
  };
  const watchdog = setInterval(() => {
    silentMs += WATCHDOG_INTERVAL_MS;
    if (silentMs > stallMs)
      failRun("hang", `The event loop stood still for ${stallMs} ms. Look for a loop that awaits no point.`);
  }, WATCHDOG_INTERVAL_MS);
  const child = startProcess(RUNNER, [], (message: RunnerMessage) => {
    silentMs = 0;
    if (message.type === "begin") {
      currentRun = message.run;
      stallMs = message.stallMs;
    }
    if (message.type === "crashed") failRun("threw", message.error, message.stack);
    else if (message.type === "refused") finish(new NoclobberError(message.code, message.message));
    else if (message.type === "end") finish();
    else if (!isOver) onMessage(message);
  });
  try {
    void child.ended.then(({ error }) => failRun("threw", `The scenario ended its own process. ${error}`));
    child.send({ job, parent: process.pid });
    await finished;
  } finally {
    clearInterval(watchdog);
    await child.stop();
  }
}

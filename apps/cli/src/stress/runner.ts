// The entry point of the process that runs scenarios. Whatever they print, leave running or do to it, the CLI lives.

import { once } from "node:events";
import { isNoclobberError } from "@noclobber/errors";
import { runSuite, type Suite } from "@noclobber/stress";
import { dieWithParent } from "@noclobber/stress/internal";
import type { Job, Listing, News } from "./job.js";
import { select } from "./load.js";

const HEARTBEAT_MS = 250;
const PROGRESS_MS = 100;
/** How long the event loop may stand still before that counts as an endless loop, unless the file sets a timeout. */
const STALL_MS = 10_000;

function tell(news: News): void {
  process.send?.(news);
}

function listingOf({ name, description, modes, mutants = {} }: Suite): Listing {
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

async function work(job: Job): Promise<void> {
  const { suites, isLoneScenario, timeout = STALL_MS } = await select(job);
  const { list, mutants, seed, seeds, replay } = job.flags;
  if (list) return tell({ type: "listing", suites: suites.map(listingOf) });

  let toldAt = 0;
  for (const suite of suites) {
    await runSuite(suite, {
      mode: job.mode,
      mutants,
      seed,
      seeds,
      replay,
      onStart: (heading) => tell({ type: "begin", heading, stallMs: timeout + 4 * HEARTBEAT_MS }),
      onResult: (result) => tell({ type: "result", result, isLoneScenario }),
      onProgress: ({ runs, total }) => {
        if (performance.now() - toldAt < PROGRESS_MS) return;
        toldAt = performance.now();
        tell({ type: "progress", runs, total });
      },
    });
  }
}

function crash(error: unknown): void {
  tell({ type: "crashed", error: String(error), stack: (error as Error | null)?.stack ?? null });
}

process.on("uncaughtException", crash);
setInterval(() => tell({ type: "alive" }), HEARTBEAT_MS);
const [{ job, parent }] = await once(process, "message");
dieWithParent(parent);
try {
  await work(job);
  // A rejection that a scenario left unhandled surfaces before this.
  setImmediate(() => tell({ type: "end" }));
} catch (error) {
  if (isNoclobberError(error)) tell({ type: "refused", code: error.code, message: error.message });
  else crash(error);
}

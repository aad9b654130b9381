// The threads that find neighbours for a bulk build. They read the draft while the thread that holds the writer lock
// changes nothing.
import { once } from "node:events";
import { Worker } from "node:worker_threads";
import type { Attachment } from "./attachment.js";
import { NoclobberError } from "./errors.js";
import { PLANNER_SCRIPT } from "./inlined.js";
import { LockWait } from "./lock-wait.js";
import { PLANNED, type PlannerJob, planUnclaimed, UNCLAIMED } from "./plans.js";
import { THREAD_WORDS } from "./thread-table.js";

function plannerFailed(cause?: unknown): NoclobberError {
  return new NoclobberError("planner_failed", "A thread of upsertMany() failed. Try again with threads: 1.", { cause });
}

/** Plans batches on the calling thread and on its workers. */
export class Planners {
  readonly #attachment: Attachment;
  readonly #counters = new Int32Array(new SharedArrayBuffer(2 * Int32Array.BYTES_PER_ELEMENT));
  readonly #workers: Worker[] = [];

  constructor(attachment: Attachment) {
    this.#attachment = attachment;
  }

  async start(workerCount: number): Promise<void> {
    const startWorker = (): Promise<unknown> => {
      const workerData: PlannerJob = { shared: this.#attachment.share(), counters: this.#counters };
      // The process's own flags, such as --input-type, may not suit a worker.
      const worker = new Worker(PLANNER_SCRIPT, { eval: true, workerData, execArgv: [] });
      // An error after the start is ignored here, since `plan` notices the missing plan.
      this.#workers.push(worker.on("error", () => {}));
      return once(worker, "message");
    };
    await Promise.all(Array.from({ length: workerCount }, startWorker)).catch((error) =>
      Promise.reject(plannerFailed(error)),
    );
  }

  /** Plans the batch's `count` nodes. When it returns or throws, no worker is still planning. */
  plan(count: number): void {
    const counters = this.#counters;
    Atomics.store(counters, PLANNED, 0);
    Atomics.store(counters, UNCLAIMED, count);
    Atomics.notify(counters, UNCLAIMED);
    try {
      planUnclaimed(this.#attachment, counters);
    } finally {
      Atomics.store(counters, UNCLAIMED, 0);
      new LockWait(this.#attachment.threads, Infinity).waitForThreads(THREAD_WORDS.planning, 0, "planning");
    }
    if (Atomics.load(counters, PLANNED) < count) throw plannerFailed();
  }

  async stop(): Promise<void> {
    await Promise.all(this.#workers.map((worker) => worker.terminate()));
  }
}

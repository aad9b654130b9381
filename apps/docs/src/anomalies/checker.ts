import type { CheckRequest, CheckResult } from "./check.js";
import { traceSize } from "./trace.js";

/** The check of a smaller trace ends sooner than a new worker would start. */
const WORTH_STOPPING_BYTES = 2 ** 20;

/** Has a worker check the latest request. The result of an older one is never passed on. */
export class Checker {
  readonly #onResult: (result: CheckResult) => void;
  #worker: Worker | undefined;
  #running: CheckRequest | undefined;
  #waiting: CheckRequest | undefined;

  constructor(onResult: (result: CheckResult) => void) {
    this.#onResult = onResult;
  }

  request(request: CheckRequest): void {
    if (traceSize(this.#running?.trace ?? "") > WORTH_STOPPING_BYTES) this.stop();
    this.#waiting = request;
    if (this.#running === undefined) this.#runWaiting();
  }

  stop(): void {
    this.#worker?.terminate();
    this.#worker = undefined;
    this.#running = undefined;
  }

  #runWaiting(): void {
    this.#running = this.#waiting;
    this.#waiting = undefined;
    this.#worker ??= this.#startWorker();
    this.#worker.postMessage(this.#running);
  }

  #startWorker(): Worker {
    const worker = new Worker(new URL("./worker.ts", import.meta.url), { type: "module" });
    worker.onmessage = ({ data }: MessageEvent<CheckResult>) => {
      this.#running = undefined;
      if (this.#waiting === undefined) this.#onResult(data);
      else this.#runWaiting();
    };
    worker.onerror = () => {
      this.stop();
      this.#onResult({
        error: "The check stopped, most likely for lack of memory. Use noclobber check for this trace.",
      });
    };
    return worker;
  }
}

import type { Judgement, Question } from "./judge.js";

/** A smaller trace is judged sooner than a new worker starts. */
const WORTH_STOPPING_BYTES = 2 ** 20;

/** Has a worker judge the latest question. An answer to an older one is never shown. */
export class Referee {
  readonly #onJudgement: (judgement: Judgement) => void;
  #worker: Worker | undefined;
  #running: Question | undefined;
  #waiting: Question | undefined;

  constructor(onJudgement: (judgement: Judgement) => void) {
    this.#onJudgement = onJudgement;
  }

  ask(question: Question): void {
    if ((this.#running?.trace.size ?? 0) > WORTH_STOPPING_BYTES) this.stop();
    this.#waiting = question;
    if (this.#running === undefined) this.#next();
  }

  stop(): void {
    this.#worker?.terminate();
    [this.#worker, this.#running] = [undefined, undefined];
  }

  #next(): void {
    [this.#running, this.#waiting] = [this.#waiting, undefined];
    this.#worker ??= new Worker(new URL("./worker.ts", import.meta.url), { type: "module" });
    this.#worker.onmessage = ({ data }: MessageEvent<Judgement>) => {
      this.#running = undefined;
      if (this.#waiting === undefined) this.#onJudgement(data);
      else this.#next();
    };
    this.#worker.onerror = () => {
      this.stop();
      this.#onJudgement({
        error: "The check stopped, most likely for lack of memory. Use noclobber check for this trace.",
      });
    };
    this.#worker.postMessage(this.#running);
  }
}

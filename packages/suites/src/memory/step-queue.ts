// A memory does several things at once: callers share a flush, and a dispatcher waits while its lanes deliver. The
// scheduler cannot tell when such a task has come to rest, so this queue shows it the task's steps one at a time.
import { setImmediate } from "node:timers/promises";
import type { Task } from "@noclobber/stress";

interface Waiter {
  readonly label: string;
  isReady(): boolean;
  /** It never rejects. */
  run(): Promise<void>;
}

export class StepQueue {
  readonly #task: Task;
  readonly #waiters: Waiter[] = [];
  #wake = (): void => {};
  #hasEnded = false;

  constructor(task: Task) {
    this.#task = task;
  }

  /** Runs `action` as one step of the task. Steps that are ready go in the order in which they were asked for. */
  step<Value>(label: string, action: () => Promise<Value>, isReady = (): boolean => true): Promise<Value> {
    if (this.#hasEnded) return action();
    return new Promise((resolve, reject) => {
      this.#waiters.push({ label, isReady, run: () => action().then(resolve, reject) });
      this.#wake();
    });
  }

  /** Runs the task's body, and lets its steps through until it has ended. */
  async run<Result>(body: () => Promise<Result>): Promise<Result> {
    const result = body();
    const end = (): void => {
      this.#hasEnded = true;
      this.#wake();
    };
    result.then(end, end);
    while (!this.#hasEnded || this.#waiters.length > 0) {
      if (this.#waiters.length === 0) await new Promise<void>((resolve) => (this.#wake = resolve));
      // A committer gathers its batch for one turn of the event loop, which may begin after the first of these.
      await setImmediate();
      await setImmediate();
      await this.#runNextStep();
    }
    return result;
  }

  async #runNextStep(): Promise<void> {
    const firstReady = (): Waiter | undefined => this.#waiters.find(({ isReady }) => isReady());
    const expected = firstReady() ?? this.#waiters[0];
    if (expected === undefined) return;
    await this.#task.until(() => firstReady() !== undefined, expected.label);
    const waiter = firstReady() as Waiter;
    this.#waiters.splice(this.#waiters.indexOf(waiter), 1);
    await waiter.run();
  }
}

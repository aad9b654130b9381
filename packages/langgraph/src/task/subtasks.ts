// After a pause or a crash, LangGraph gives a `task()` its saved result. That result may rest on reads that have gone
// stale since, so here it is used only if they are unchanged. Otherwise the task runs again, under a new number.
import { AsyncLocalStorage } from "node:async_hooks";
import { randomInt } from "node:crypto";
import type { CallContext } from "./answers.js";
import type { CallTask } from "./internals.js";
import type { ReadLog } from "./read-log.js";

/** A number that none of LangGraph's counters reaches, and that no earlier run has used. */
export const freshCounterValue = (): number => randomInt(2 ** 32, 2 ** 47);

/** Set inside a `task()` that a transactional call has started. */
const currentSubtask = new AsyncLocalStorage<{ hasUsedTransaction: boolean }>();

/**
 * Marks the running `task()`, if any, as having used the transaction. It then has to run again in each attempt, or its
 * writes would be missing.
 */
export function noteUseOfTransaction(): void {
  const subtask = currentSubtask.getStore();
  if (subtask !== undefined) subtask.hasUsedTransaction = true;
}

/** The `task()` calls of one transactional call. */
export class Subtasks {
  readonly #context: CallContext;
  #count = 0;

  constructor(context: CallContext) {
    this.#context = context;
  }

  /** How many numbers these calls have taken from LangGraph's counter. */
  get count(): number {
    return this.#count;
  }

  /**
   * Takes numbers from LangGraph's counter until it has `count`. After a replay, this gives later tasks the same
   * numbers as in the earlier run.
   */
  skipPast(count: number): void {
    if (count <= this.#count) return;
    this.#context.task.scratchpad.callCounter += count - this.#count;
    this.#count = count;
  }

  /**
   * The function for `task()` to call during one run of the node. It chooses each task's number, and notes what had
   * been read.
   */
  wrapCallTask(log: ReadLog): CallTask | undefined {
    const { task, notes, key, fingerprint } = this.#context;
    const { callTask, scratchpad } = task;
    if (callTask === undefined) return undefined;
    let started = 0;
    return (func, ...rest) => {
      const ordinal = started++;
      const position = this.#chooseNumber(ordinal, log);
      const readsBefore = log.reads;
      const runAndNote = async (...args: unknown[]): Promise<unknown> => {
        const subtask = { hasUsedTransaction: false };
        const result = await currentSubtask.run(subtask, func, ...args);
        const reads = subtask.hasUsedTransaction ? null : readsBefore;
        await notes.add({ kind: "task", call: key, fingerprint, ordinal, position, reads, question: null });
        return result;
      };
      const savedCounter = scratchpad.callCounter;
      scratchpad.callCounter = position;
      try {
        return callTask(runAndNote, ...rest);
      } finally {
        scratchpad.callCounter = savedCounter;
      }
    };
  }

  /**
   * The number to run a task under: its old one if the saved result is still valid, and otherwise one with no result.
   */
  #chooseNumber(ordinal: number, log: ReadLog): number {
    const { task, notes, key } = this.#context;
    const nextNumber = ordinal < this.#count ? undefined : task.scratchpad.callCounter;
    this.skipPast(ordinal + 1);
    const note = notes.latest("task", key, ordinal);
    if (note === undefined) return nextNumber ?? freshCounterValue();
    const isValid = notes.isFromEarlierRun(note) && note.reads !== null && log.agreesWith(note.reads);
    return isValid ? note.position : freshCounterValue();
  }
}

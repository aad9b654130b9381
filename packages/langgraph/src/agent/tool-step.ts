// One call of a user's tool under the middleware. What it does with the store is one step of the agent's session.
import { AsyncResource } from "node:async_hooks";
import { AsyncLocalStorageProviderSingleton } from "@langchain/core/singletons";
import { isGraphBubbleUp, isParentCommand, type LangGraphRunnableConfig } from "@langchain/langgraph";
import type { Transaction, TransactOptions } from "@noclobber/memory";
import type { TransactionScope } from "../scope.js";
import { waitForCheckpoint } from "../task/checkpoints.js";
import { getCheckpointedTask, getTaskId } from "../task/internals.js";
import { StepTransaction } from "./step-transaction.js";
import type { Turn } from "./turn.js";

/**
 * The result of a tool call that runs again after it has committed. A session's step stores no result, so the real one
 * is lost.
 */
const ALREADY_SAVED = "This call's changes were saved before the run was interrupted. Do not make them again.";
const COMMITTED_EARLIER = new Error(ALREADY_SAVED);

/** A step that is open, and waits for the tool to end. */
interface OpenStep {
  readonly step: StepTransaction;
  /** Runs code in the step's async context. */
  enter<Result>(run: () => Result): Result;
}

function deferred<Value>(): { promise: Promise<Value>; resolve(value: Value): void; reject(error: unknown): void } {
  let settle!: { resolve(value: Value): void; reject(error: unknown): void };
  const promise = new Promise<Value>((resolve, reject) => {
    settle = { resolve, reject };
  });
  promise.catch(() => {});
  return { promise, ...settle };
}

/** The step begins when the tool first uses the store, so tools that do not use it still run side by side. */
export class ToolStep implements TransactionScope {
  readonly transaction = undefined;
  readonly #turn: Turn;
  readonly #config: LangGraphRunnableConfig;
  readonly #name: string;
  readonly #toolEnded = deferred<void>();
  readonly #pendingOperations = new Set<Promise<unknown>>();
  #openStep: Promise<OpenStep> | undefined;
  /**
   * Settles when the step has ended. It resolves with false if the step did not run to its end, but an earlier run of
   * the task had committed it.
   */
  #hasCommitted: Promise<boolean> | undefined;
  #hasEnded = false;

  /** `name` tells this call from the others of the same task. */
  constructor(turn: Turn, config: LangGraphRunnableConfig, name: string) {
    this.#turn = turn;
    this.#config = config;
    this.#name = name;
  }

  /**
   * The step does not cover a subgraph or a `task()` that the tool starts. Those are checkpointed by themselves, so
   * they would not run again if the step were dropped.
   */
  get coversCaller(): boolean {
    const callerTask = getTaskId(AsyncLocalStorageProviderSingleton.getRunnableConfig());
    return !this.#hasEnded && (callerTask === undefined || callerTask === getTaskId(this.#config));
  }

  /** Runs the tool once, and commits what it wrote. */
  async run(tool: () => Promise<unknown>): Promise<unknown> {
    try {
      const result = await tool();
      await this.#commit();
      return result;
    } catch (error) {
      if (isParentCommand(error)) await this.#commit();
      else this.#toolEnded.reject(error);
      const wasCommittedEarlier = error === COMMITTED_EARLIER || (await this.#wasCommittedEarlier());
      if (wasCommittedEarlier && !isGraphBubbleUp(error)) return ALREADY_SAVED;
      throw error;
    } finally {
      this.#hasEnded = true;
    }
  }

  use<Result>(operations: (transaction: Transaction) => Promise<Result>): Promise<Result> {
    this.#openStep ??= this.#begin();
    const running = this.#openStep.then(({ step, enter }) => enter(() => step.runAndFlush(operations)));
    this.#pendingOperations.add(running);
    return running.finally(() => this.#pendingOperations.delete(running));
  }

  /** A `transactional` tool may run again, so it has a step of its own with several attempts. */
  async transact<Result>(
    { maxAttempts, idempotencyKey, signal }: TransactOptions,
    callback: (transaction: Transaction) => Promise<Result>,
  ): Promise<Result> {
    if (this.#openStep !== undefined) return this.use((transaction) => transaction.step(callback));
    let attempt = 0;
    // The value is boxed, since a result of `undefined` means that an earlier run has committed.
    const runAttempt = async (): Promise<{ value: Result }> => {
      attempt++;
      const step = await this.#enterStep(attempt);
      return { value: await step.runAndFlush(callback) };
    };
    const { result } = await this.#turn.session.commitStep(runAttempt, { maxAttempts, idempotencyKey, signal });
    if (result === undefined) throw COMMITTED_EARLIER;
    return result.value;
  }

  async #wasCommittedEarlier(): Promise<boolean> {
    const hasCommitted = await this.#hasCommitted?.catch(() => undefined);
    return hasCommitted === false;
  }

  #enterStep(attempt: number): Promise<StepTransaction> {
    const { session, hasPaused } = this.#turn;
    if (hasPaused) session.markApproved();
    return StepTransaction.of(session, attempt);
  }

  /** Starts a step that stays open until the tool ends, and then commits. */
  #begin(): Promise<OpenStep> {
    const { signal } = this.#config;
    const task = getCheckpointedTask(this.#config);
    const open = deferred<OpenStep>();
    const untilToolEnds = async (): Promise<true> => {
      const step = await this.#enterStep(1);
      open.resolve({ step, enter: AsyncResource.bind(<Result>(run: () => Result) => run()) });
      await step.runAndFlush(() => this.#toolEnded.promise);
      if (task !== undefined) await waitForCheckpoint(task, signal);
      return true;
    };
    const idempotencyKey = task && `langgraph:${task.id}:step:${this.#name}`;
    const outcome = this.#turn.session.commitStep(untilToolEnds, { maxAttempts: 1, idempotencyKey, signal });
    this.#hasCommitted = outcome.then(({ result }) => result === true);
    this.#hasCommitted.then(() => open.reject(COMMITTED_EARLIER), open.reject);
    return open.promise;
  }

  /**
   * Lets the step commit. It first waits for the operations that the tool did not await, so that their writes are
   * included.
   */
  async #commit(): Promise<void> {
    while (this.#pendingOperations.size > 0) await Promise.allSettled(this.#pendingOperations);
    this.#hasEnded = true;
    this.#toolEnded.resolve();
    await this.#hasCommitted;
  }
}

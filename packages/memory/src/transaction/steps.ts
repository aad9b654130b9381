// Steps let parallel tool calls share one transaction: each runs alone, and keeps all of its writes or none.
import { AsyncLocalStorage } from "node:async_hooks";

/** One run of `tx.step`, or the transaction itself. The steps inside it run one at a time. */
export class Step {
  readonly parent: Step | null;
  /** Set once it has thrown. */
  hasFailed = false;
  #lastChild: Promise<unknown> = Promise.resolve();

  constructor(parent: Step | null) {
    this.parent = parent;
  }

  /** Whether it, or a step around it, has thrown. */
  get isRolledBack(): boolean {
    return this.hasFailed || (this.parent?.isRolledBack ?? false);
  }

  enqueue<Result>(run: () => Promise<Result>): Promise<Result> {
    const result = this.#lastChild.then(run);
    this.#lastChild = result.catch(() => {});
    return result;
  }
}

/** The step that the calling code is inside, for each transaction that has one. */
const context = new AsyncLocalStorage<ReadonlyMap<Steps, Step>>();
let runningSteps = 0;

/** The steps of one attempt. */
export class Steps {
  readonly #root = new Step(null);
  readonly #unfinished = new Set<Promise<void>>();

  /** A write belongs to the step that its caller is inside, through whichever reference to the transaction it is made. */
  get current(): Step {
    return context.getStore()?.get(this) ?? this.#root;
  }

  /**
   * Whether there are unfinished steps to wait for. It is false inside a step, which would otherwise wait for itself.
   */
  get areRunning(): boolean {
    return this.#unfinished.size > 0 && this.current === this.#root;
  }

  /** Resolves once the steps that have been asked for so far have ended. */
  finished(): Promise<unknown> {
    return Promise.all(this.#unfinished);
  }

  /** `rollBack` is called after a step throws, and before the next one starts. */
  run<Result>(callback: () => Result | Promise<Result>, rollBack: () => void): Promise<Result> {
    const step = new Step(this.current);
    const inside = new Map(context.getStore()).set(this, step);
    let markEnded = (): void => {};
    const ended = new Promise<void>((resolve) => (markEnded = resolve));
    this.#unfinished.add(ended);
    runningSteps++;
    return this.current.enqueue(async () => {
      try {
        return await context.run(inside, callback);
      } catch (error) {
        step.hasFailed = true;
        rollBack();
        throw error;
      } finally {
        this.#unfinished.delete(ended);
        markEnded();
        // On Node 20, every promise of the process is slower while a context is tracked.
        if (--runningSteps === 0) context.disable();
      }
    });
  }
}

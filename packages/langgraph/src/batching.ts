// A graph wraps its store in an AsyncBatchedStore, which joins the operations of parallel nodes into one batch, and
// fails them all if the batch fails. This file makes each operation succeed or fail by itself.
import type { BaseStore, Operation } from "@langchain/langgraph";
import { failedWith } from "@noclobber/errors";

type Batch = (operations: Operation[]) => Promise<unknown[]>;

const WRAPPER_NAME = "AsyncBatchedStore";
/**
 * After these errors the operations are not retried one by one. No single operation caused them, and after
 * `commit_unknown` the batch may have been written.
 */
const STORE_FAILURE_CODES = ["commit_unknown", "store_locked", "store_unreachable", "closed"];

/** What the graph's wrapper calls in place of our store. If a batch fails, it runs each operation alone. */
class ErrorIsolator {
  readonly origin: BaseStore;
  readonly #run: Batch;

  constructor(origin: BaseStore, run: Batch = (operations) => origin.batch(operations)) {
    this.origin = origin;
    this.#run = run;
  }

  /** The wrapper resolves each caller's promise with its result, so a result that is a rejected promise fails only that caller. */
  async batch(operations: Operation[]): Promise<unknown[]> {
    try {
      return await this.#run(operations);
    } catch (error) {
      if (operations.length === 1 || failedWith(error, ...STORE_FAILURE_CODES)) throw error;
      const outcomes: Promise<unknown>[] = [];
      for (const operation of operations) {
        const outcome = this.#run([operation]).then(([result]) => result);
        outcomes.push(outcome);
        await outcome.catch(() => {});
      }
      return outcomes;
    }
  }
}

/**
 * Makes the graph's wrapper call an `ErrorIsolator` in place of the stores of this class.
 *
 * A store cannot tell the wrapper's batch from a user's, which must stay all or nothing. But if a store has the
 * wrapper's `lg_name`, the wrapper takes it for another wrapper, and calls its `store` field instead. So our stores
 * claim that name, and have an isolator in that field.
 */
export function isolateBatchErrors(prototype: BaseStore): void {
  Object.defineProperties(prototype, {
    lg_name: {
      get(this: BaseStore) {
        return Reflect.get(this, "store") instanceof ErrorIsolator ? WRAPPER_NAME : undefined;
      },
    },
    store: {
      get(this: BaseStore) {
        return new ErrorIsolator(this);
      },
      // A subclass may have a field of this name.
      set(this: BaseStore, value: unknown) {
        Object.defineProperty(this, "store", { value, writable: true, enumerable: true, configurable: true });
      },
    },
  });
}

/**
 * Makes the subgraphs that inherit `store` send their operations to `run`. For them, `unwrapStore` returns `origin`.
 */
export function redirectSubgraphs(store: BaseStore, origin: BaseStore, run: Batch): void {
  Reflect.set(store, "store", new ErrorIsolator(origin, run));
}

/** The store that a graph's wrapper stands for. Any other store is returned as it is. */
export function unwrapStore(store: BaseStore | undefined): BaseStore | undefined {
  const { lg_name, store: inner } = (store ?? {}) as { lg_name?: string; store?: BaseStore };
  if (lg_name !== WRAPPER_NAME) return store;
  return inner instanceof ErrorIsolator ? inner.origin : inner;
}

// Tracks which transaction the calling code is inside. Scopes are kept for each memory, and not for each store, so that
// a second store on the same memory is covered too.
import { AsyncLocalStorage } from "node:async_hooks";
import type { Memory, Transaction, TransactOptions } from "@noclobber/memory";

/** A `transactional` node, or a tool call under the middleware. */
export interface TransactionScope {
  /** Undefined in a tool call that is not `transactional`, whose step begins only when it first uses the store. */
  readonly transaction: Transaction | undefined;
  /** Runs the store's operations in the scope's transaction. */
  use<Result>(operations: (transaction: Transaction) => Promise<Result>): Promise<Result>;
  /** Takes the place of `memory.transact`, for a `transactional` function that is called in this scope. */
  transact?<Result>(options: TransactOptions, callback: (transaction: Transaction) => Promise<Result>): Promise<Result>;
  /** False if the calling code has inherited the scope through its async context, but does not belong to it. */
  readonly coversCaller?: boolean;
}

const scopes = new AsyncLocalStorage<ReadonlyMap<Memory, TransactionScope | undefined>>();

export function currentScope(memory: Memory): TransactionScope | undefined {
  const scope = scopes.getStore()?.get(memory);
  return scope?.coversCaller === false ? undefined : scope;
}

export function runInScope<Result>(memory: Memory, scope: TransactionScope | undefined, run: () => Result): Result {
  return scopes.run(new Map(scopes.getStore()).set(memory, scope), run);
}

import { type Command, type LangGraphRunnableConfig, ParentCommand } from "@langchain/langgraph";
import { ANYTHING, BOOLEAN, checkOptions } from "@noclobber/errors";
import type { Transaction, TransactOptions } from "@noclobber/memory";
import { invalidValue, NoclobberError } from "@noclobber/memory/internal";
import { unwrapStore } from "./batching.js";
import { type InferredNode, nodeName, runWithNodeConfig, type WrappedNode } from "./node.js";
import { ProxyStore } from "./proxy-store.js";
import { currentScope, runInScope, type TransactionScope } from "./scope.js";
import type { NoclobberStore } from "./store.js";
import { beginCall, nestedTransactionError } from "./task/call.js";
import type { NodeOutcome, StoredResult } from "./task/results.js";
import { type AroundToolCall, aroundToolCalls } from "./tool-calls.js";

/** Options of `transactional`, as for `transact`. `agent` defaults to the node's name. */
export interface NodeOptions
  extends Pick<TransactOptions, "agent" | "maxAttempts" | "policy" | "approve" | "claim" | "onAttempt"> {
  /**
   * Makes `config.signal` the transaction's, so that LangChain stops a call to a model once the node's reads go stale.
   * The node then runs again, even if it would have written nothing.
   */
  abortWhenStale?: boolean | undefined;
}

/** The rule for the options that `transact` checks itself. */
const CHECKED_BY_TRANSACT = ANYTHING;

/**
 * Calls a node so that `config.store`, `getStore()` and the store itself all lead to the transaction. Each of its tool
 * calls is a step.
 */
function callInTransaction<Result>(
  store: NoclobberStore,
  transaction: Transaction,
  config: LangGraphRunnableConfig,
  node: (config: LangGraphRunnableConfig) => Result,
): Promise<Awaited<Result>> {
  const scope: TransactionScope = { transaction, use: (operations) => operations(transaction) };
  const proxy = new ProxyStore((operations) => runInScope(store.memory, scope, () => store.batch(operations)));
  // A subgraph's wrapper would run the tool's operations outside its step.
  const asStep: AroundToolCall = (toolConfig, proceed) =>
    transaction.step(() =>
      proceed(unwrapStore(toolConfig.store) === proxy ? { ...toolConfig, store: proxy } : toolConfig),
    );
  return runInScope(store.memory, scope, () =>
    aroundToolCalls(asStep, () => runWithNodeConfig({ ...config, store: proxy }, node)),
  );
}

/**
 * Runs a node or a tool as one transaction on `store`, however it reaches that, and runs it again if what it read went
 * stale. A throw or an `interrupt` commits nothing. The third argument is the transaction, for effects and `lastConflict`.
 */
export function transactional<State, Result, Config extends LangGraphRunnableConfig, Slot>(
  store: NoclobberStore,
  node: InferredNode<State, Result, Config, Slot, [transaction: Transaction]>,
  options?: NodeOptions,
): WrappedNode<State, Result, Config, Slot>;
/** The same, for a caller that names the types. */
export function transactional<State, Result, Config extends LangGraphRunnableConfig = LangGraphRunnableConfig>(
  store: NoclobberStore,
  node: (state: State, config: Config, transaction: Transaction) => Result,
  options?: NodeOptions,
): (state: State, config: Config) => Promise<Awaited<Result>>;
export function transactional(
  store: NoclobberStore,
  node: unknown,
  options: NodeOptions = {},
): (state: unknown, config: LangGraphRunnableConfig) => Promise<unknown> {
  if (typeof store?.memory?.transact !== "function")
    throw invalidValue("invalid_option", "The store", "a NoclobberStore", store);
  if (typeof node !== "function") throw invalidValue("invalid_option", "A node", "a function", node);
  checkOptions("transactional()", options, {
    agent: CHECKED_BY_TRANSACT,
    maxAttempts: CHECKED_BY_TRANSACT,
    policy: CHECKED_BY_TRANSACT,
    approve: CHECKED_BY_TRANSACT,
    claim: CHECKED_BY_TRANSACT,
    onAttempt: CHECKED_BY_TRANSACT,
    abortWhenStale: BOOLEAN,
  });
  const { abortWhenStale, ...transactOptions } = options;

  return async (state, config = {}) => {
    const { memory } = store;
    const outer = currentScope(memory);
    if (outer?.transaction !== undefined) throw nestedTransactionError("A transactional node was run inside another.");
    const call = await beginCall(memory, node, state, config);
    const settings = {
      ...transactOptions,
      agent: options.agent ?? nodeName(config),
      idempotencyKey: call.idempotencyKey,
      signal: config.signal,
    };
    let lastAttempt: { outcome: NodeOutcome; stored: StoredResult | null } | undefined;
    const attempt = async (transaction: Transaction): Promise<StoredResult | null> => {
      // Under the middleware this is a session's step, which is not retried when its signal aborts. So there the option
      // is ignored.
      const signal = abortWhenStale && outer === undefined ? { signal: transaction.signal } : {};
      const outcome = await call.run(transaction, (given, observed) =>
        callInTransaction(store, observed, { ...given, ...signal }, (inner) => node(state, inner, observed)),
      );
      lastAttempt = { outcome, stored: await call.prepareCommit(transaction, outcome) };
      return lastAttempt.stored;
    };
    const committing = outer?.transact?.(settings, attempt) ?? memory.transact(settings, attempt);
    const stored = await committing.catch(async (error) => {
      throw await call.errorToThrow(error);
    });
    if (stored === undefined)
      throw new NoclobberError(
        "not_found",
        "This task has committed before, but its result was purged. Start a new run.",
      );
    // If the stored result is not the one that this call made, an earlier run of the same task has committed it.
    const { value, isThrown } =
      stored === lastAttempt?.stored ? lastAttempt.outcome : await call.replay(stored as StoredResult);
    if (isThrown) throw new ParentCommand(value as Command);
    return value;
  };
}

import { type Command, type LangGraphRunnableConfig, ParentCommand } from "@langchain/langgraph";
import { BOOLEAN, checkOptions, type OptionRule } from "@noclobber/errors";
import type { Transaction, TransactOptions } from "@noclobber/memory";
import { invalidValue, NoclobberError } from "@noclobber/memory/internal";
import { unwrapped } from "./batching.js";
import { nameOf, StandIn, withConfig } from "./node.js";
import type { InferredNode, WrappedNode } from "./node-types.js";
import { inScope, type Scope, scopeOf } from "./scope.js";
import type { NoclobberStore } from "./store.js";
import { beginCall, nested } from "./task/call.js";
import type { Ending, StoredResult } from "./task/results.js";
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

/** `transact` checks their values. */
const ANY: OptionRule = { expected: "anything", accepts: () => true };

/** Calls a node with every way to the store leading to the transaction, and with each of its tool calls as a step. */
function callInside<Result>(
  store: NoclobberStore,
  transaction: Transaction,
  config: LangGraphRunnableConfig,
  node: (config: LangGraphRunnableConfig) => Result,
): Promise<Awaited<Result>> {
  const scope: Scope = { transaction, use: (operations) => operations(transaction) };
  const standIn = new StandIn((operations) => inScope(store.memory, scope, () => store.batch(operations)));
  // A subgraph's wrapper would run the tool's operations outside its step.
  const asStep: AroundToolCall = (own, proceed) =>
    transaction.step(() => proceed(unwrapped(own.store) === standIn ? { ...own, store: standIn } : own));
  return inScope(store.memory, scope, () =>
    aroundToolCalls(asStep, () => withConfig({ ...config, store: standIn }, node)),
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
    agent: ANY,
    maxAttempts: ANY,
    policy: ANY,
    approve: ANY,
    claim: ANY,
    onAttempt: ANY,
    abortWhenStale: BOOLEAN,
  });
  const { abortWhenStale, ...transactOptions } = options;

  return async (state, config = {}) => {
    const { memory } = store;
    const outer = scopeOf(memory);
    if (outer?.transaction !== undefined) throw nested("A transactional node was run inside another.");
    const call = await beginCall(memory, node, state, config);
    const settings = {
      ...transactOptions,
      agent: options.agent ?? nameOf(config),
      idempotencyKey: call.idempotencyKey,
      signal: config.signal,
    };
    let own: { ending: Ending; stored: StoredResult | null } | undefined;
    const attempt = async (transaction: Transaction): Promise<StoredResult | null> => {
      // A session's step is not run again when its signal aborts.
      const signal = abortWhenStale && outer === undefined ? { signal: transaction.signal } : {};
      const ending = await call.run(transaction, (given, observed) =>
        callInside(store, observed, { ...given, ...signal }, (inner) => node(state, inner, observed)),
      );
      own = { ending, stored: await call.prepareCommit(transaction, ending) };
      return own.stored;
    };
    const committing = outer?.transact?.(settings, attempt) ?? memory.transact(settings, attempt);
    const stored = await committing.catch(async (error) => {
      throw await call.failure(error);
    });
    if (stored === undefined)
      throw new NoclobberError(
        "not_found",
        "This task has committed before, but its result was purged. Start a new run.",
      );
    // Anything but our own result is that of an earlier run of the same task.
    const { value, isThrown } = stored === own?.stored ? own.ending : await call.replay(stored as StoredResult);
    if (isThrown) throw new ParentCommand(value as Command);
    return value;
  };
}

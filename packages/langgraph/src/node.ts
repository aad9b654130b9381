// What `transactional` and `recorded` both need in order to wrap a node.
import { AsyncLocalStorageProviderSingleton } from "@langchain/core/singletons";
import type { BaseStore, LangGraphRunnableConfig } from "@langchain/langgraph";

/** Calls a node with a config that `getStore()`, `interrupt()` and `task()` use too. */
export function runWithNodeConfig<Config extends LangGraphRunnableConfig, Result>(
  config: Config,
  node: (config: Config) => Result,
): Result {
  return AsyncLocalStorageProviderSingleton.runWithConfig(config, () => node(config));
}

export function nodeName(config: LangGraphRunnableConfig | undefined): string | undefined {
  const name = config?.metadata?.langgraph_node;
  return typeof name === "string" ? name : undefined;
}

// The types below let a wrapped node infer its `state` from the place where it is used, as a bare node does.
//
// `addNode` has a type parameter of its own for the state, which TypeScript does not carry into a plain generic
// argument. It does carry the whole expected type, the `Slot`, into an argument whose type is conditional on it, provided
// that no other type parameter has a default or is inferred from the result.

/** A wrapped node always has a store. */
type WithStore<Config> = Config & { store: BaseStore };

type NodeInSlot<Slot, Result, Extra extends unknown[]> = Slot extends (
  state: infer State,
  config: infer Config,
) => unknown
  ? (state: State, config: WithStore<Config>, ...extra: Extra) => Result
  : never;

/** The function to wrap. Its state and config are those that `Slot` expects, if it expects a function. */
export type InferredNode<State, Result, Config, Slot, Extra extends unknown[] = []> = [
  NodeInSlot<Slot, Result, Extra>,
] extends [never]
  ? (state: State, config: WithStore<Config>, ...extra: Extra) => Result
  : NodeInSlot<Slot, Result, Extra> extends infer Node extends object
    ? Node
    : never;

/** The wrapped function. The second branch is never taken, and is there for `Slot` to be inferred. */
export type WrappedNode<State, Result, Config, Slot> = [State] extends [unknown]
  ? NoInfer<(state: State, config: Config) => Promise<Awaited<Result>>>
  : Slot;

import type { BaseStore, LangGraphRunnableConfig, ListNamespacesOperation, Operation } from "@langchain/langgraph";
import type { Recorder, RecordingOp } from "@noclobber/anomaly";
import { invalidValue, NoclobberError } from "@noclobber/memory/internal";
import { unwrapped } from "./batching.js";
import { keyOf } from "./items.js";
import { nameOf, StandIn, withConfig } from "./node.js";
import type { InferredNode, WrappedNode } from "./node-types.js";
import { type AroundToolCall, aroundToolCalls } from "./tool-calls.js";
import { optionsOf, type StoreWithTtl } from "./ttl.js";

function namespacesIn(
  store: BaseStore,
  { matchConditions = [], ...page }: ListNamespacesOperation,
): Promise<string[][]> {
  return store.listNamespaces({
    ...page,
    ...Object.fromEntries(matchConditions.map(({ matchType, path }) => [matchType, path])),
  });
}

/** The graph's wrapper has no `batch`, so each operation goes back through its own method. */
function recording(op: RecordingOp, store: BaseStore): (operation: Operation) => Promise<unknown> {
  const call = <Value>(_keys: string[], action: () => Value): Value => action();
  const keysOf = (keys: string[]): string[] => keys;
  const log = op.wrap({ read: call, write: call }, { methods: { read: { reads: keysOf }, write: { writes: keysOf } } });
  return async (operation) => {
    if ("namespacePrefix" in operation) {
      const { namespacePrefix, ...options } = operation;
      const items = await log.read([], () => store.search(namespacePrefix, options));
      return log.read(
        items.map(({ namespace, key }) => keyOf(namespace, key)),
        () => items,
      );
    }
    if (!("key" in operation)) return log.read([], () => namespacesIn(store, operation));
    const { namespace, key } = operation;
    if (!("value" in operation)) return log.read([keyOf(namespace, key)], () => store.get(namespace, key));
    const { value, index } = operation;
    return log.write([keyOf(namespace, key)], () =>
      value === null
        ? store.delete(namespace, key)
        : (store as StoreWithTtl).put(namespace, key, value, index, optionsOf(operation)),
    );
  };
}

/** Calls a node with `config.store` and `getStore()` recorded, and with each of its tool calls as a step of the op. */
function callRecorded<Result>(
  op: RecordingOp,
  store: BaseStore,
  config: LangGraphRunnableConfig,
  node: (config: LangGraphRunnableConfig) => Result,
): Promise<Awaited<Result>> {
  const standIns = new WeakSet<BaseStore>();
  const standInFor = (owner: RecordingOp): BaseStore => {
    const perform = recording(owner, store);
    const standIn = new StandIn((operations) => Promise.all(operations.map(perform)));
    standIns.add(standIn);
    return standIn;
  };
  const asStep: AroundToolCall = (own, proceed) => {
    const given = unwrapped(own.store);
    if (given === undefined || !standIns.has(given)) return proceed(own);
    return op.step((step) => proceed({ ...own, store: standInFor(step) }));
  };
  return aroundToolCalls(asStep, () => withConfig({ ...config, store: standInFor(op) }, node));
}

/**
 * Records each run of a node as one op, whatever store the graph has. If its parallel tool calls race, each of them is
 * an op. It sees `config.store` and `getStore()`.
 */
export function recorded<State, Result, Config extends LangGraphRunnableConfig, Slot>(
  recorder: Recorder,
  node: InferredNode<State, Result, Config, Slot>,
): WrappedNode<State, Result, Config, Slot>;
/** The same, for a caller that names the types. */
export function recorded<State, Result, Config extends LangGraphRunnableConfig = LangGraphRunnableConfig>(
  recorder: Recorder,
  node: (state: State, config: Config) => Result,
): (state: State, config: Config) => Promise<Awaited<Result>>;
export function recorded(
  recorder: Recorder,
  node: unknown,
): (state: unknown, config: LangGraphRunnableConfig) => Promise<unknown> {
  if (typeof recorder?.op !== "function")
    throw invalidValue("invalid_option", "The recorder", "from createRecorder()", recorder);
  if (typeof node !== "function") throw invalidValue("invalid_option", "A node", "a function", node);
  return async (state, config) => {
    const store = config?.store;
    if (store === undefined)
      throw new NoclobberError(
        "invalid_option",
        "The graph has no store, so nothing would be recorded. Compile it with one.",
      );
    return await recorder.op({ agent: nameOf(config) }, (op) =>
      callRecorded(op, store, config, (own) => node(state, own)),
    );
  };
}

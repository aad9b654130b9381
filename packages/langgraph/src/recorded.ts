import type { BaseStore, LangGraphRunnableConfig, ListNamespacesOperation, Operation } from "@langchain/langgraph";
import type { Recorder, RecordingOp } from "@noclobber/anomaly";
import { invalidValue, NoclobberError } from "@noclobber/memory/internal";
import { unwrapStore } from "./batching.js";
import { toStoredKey } from "./items.js";
import { type InferredNode, nodeName, runWithNodeConfig, type WrappedNode } from "./node.js";
import { ProxyStore } from "./proxy-store.js";
import { type AroundToolCall, aroundToolCalls } from "./tool-calls.js";
import { getItemOptions, type StoreWithTtl } from "./ttl.js";

function listNamespaces(
  store: BaseStore,
  { matchConditions = [], ...page }: ListNamespacesOperation,
): Promise<string[][]> {
  return store.listNamespaces({
    ...page,
    ...Object.fromEntries(matchConditions.map(({ matchType, path }) => [matchType, path])),
  });
}

/**
 * Returns a function that runs one operation on `store`, and records its keys in `op`. The graph's wrapper has no
 * `batch`, so each operation goes through its own method.
 */
function createRecordingRunner(op: RecordingOp, store: BaseStore): (operation: Operation) => Promise<unknown> {
  // A recorder wraps objects, so this gives it one whose two methods take their keys and then run an action.
  const call = <Value>(_keys: string[], action: () => Value): Value => action();
  const keysOf = (keys: string[]): string[] => keys;
  const tracked = op.wrap(
    { read: call, write: call },
    { methods: { read: { reads: keysOf }, write: { writes: keysOf } } },
  );
  return async (operation) => {
    if ("namespacePrefix" in operation) {
      const { namespacePrefix, ...options } = operation;
      // The keys of a search are known only afterwards, so they are recorded as a second read.
      const items = await tracked.read([], () => store.search(namespacePrefix, options));
      return tracked.read(
        items.map(({ namespace, key }) => toStoredKey(namespace, key)),
        () => items,
      );
    }
    if (!("key" in operation)) return tracked.read([], () => listNamespaces(store, operation));
    const { namespace, key } = operation;
    if (!("value" in operation)) return tracked.read([toStoredKey(namespace, key)], () => store.get(namespace, key));
    const { value, index } = operation;
    return tracked.write([toStoredKey(namespace, key)], () =>
      value === null
        ? store.delete(namespace, key)
        : (store as StoreWithTtl).put(namespace, key, value, index, getItemOptions(operation)),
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
  const proxies = new WeakSet<BaseStore>();
  const proxyFor = (owner: RecordingOp): BaseStore => {
    const perform = createRecordingRunner(owner, store);
    const proxy = new ProxyStore((operations) => Promise.all(operations.map(perform)));
    proxies.add(proxy);
    return proxy;
  };
  const asStep: AroundToolCall = (callConfig, proceed) => {
    const given = unwrapStore(callConfig.store);
    if (given === undefined || !proxies.has(given)) return proceed(callConfig);
    return op.step((step) => proceed({ ...callConfig, store: proxyFor(step) }));
  };
  return aroundToolCalls(asStep, () => runWithNodeConfig({ ...config, store: proxyFor(op) }, node));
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
    return await recorder.op({ agent: nodeName(config) }, (op) =>
      callRecorded(op, store, config, (callConfig) => node(state, callConfig)),
    );
  };
}

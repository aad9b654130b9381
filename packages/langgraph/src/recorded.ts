import type { BaseStore, LangGraphRunnableConfig, ListNamespacesOperation, Operation } from "@langchain/langgraph";
import type { Recorder, RecordingOp } from "@noclobber/anomaly";
import { NoclobberError, refusal } from "@noclobber/memory/internal";
import { keyOf } from "./items.js";
import { nameOf, withStore } from "./node.js";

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
      value === null ? store.delete(namespace, key) : store.put(namespace, key, value, index),
    );
  };
}

/** Records each run of a node as one op, whatever store the graph has. It sees `config.store` and `getStore()`. */
export function recorded<State, Result, Config extends LangGraphRunnableConfig = LangGraphRunnableConfig>(
  recorder: Recorder,
  node: (state: State, config: Config) => Result,
): (state: State, config: Config) => Promise<Awaited<Result>> {
  if (typeof recorder?.op !== "function")
    throw refusal("invalid_option", "The recorder", "from createRecorder()", recorder);
  if (typeof node !== "function") throw refusal("invalid_option", "A node", "a function", node);
  return async (state, config): Promise<Awaited<Result>> => {
    const store = config?.store;
    if (store === undefined)
      throw new NoclobberError(
        "invalid_option",
        "The graph has no store, so nothing would be recorded. Compile it with one.",
      );
    return await recorder.op({ agent: nameOf(config) }, (op) => {
      const perform = recording(op, store);
      return withStore(
        config,
        (operations) => Promise.all(operations.map(perform)),
        (own) => node(state, own),
      );
    });
  };
}

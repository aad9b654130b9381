import { AsyncLocalStorageProviderSingleton } from "@langchain/core/singletons";
import { BaseStore, type LangGraphRunnableConfig, type Operation, type OperationResults } from "@langchain/langgraph";

class StandIn extends BaseStore {
  readonly #run: (operations: Operation[]) => Promise<unknown[]>;

  constructor(run: (operations: Operation[]) => Promise<unknown[]>) {
    super();
    this.#run = run;
  }

  batch<Op extends Operation[]>(operations: Op): Promise<OperationResults<Op>> {
    return this.#run(operations) as Promise<OperationResults<Op>>;
  }
}

/** Calls a node with `batch` behind both `config.store` and `getStore()`. The graph's own wrapper hides who calls. */
export function withStore<Config extends LangGraphRunnableConfig, Result>(
  config: Config,
  batch: (operations: Operation[]) => Promise<unknown[]>,
  node: (config: Config) => Result,
): Result {
  const own = { ...config, store: new StandIn(batch) };
  return AsyncLocalStorageProviderSingleton.runWithConfig(own, () => node(own));
}

export function nameOf(config: LangGraphRunnableConfig | undefined): string | undefined {
  return config?.metadata?.langgraph_node as string | undefined;
}

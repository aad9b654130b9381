import type { Operation, OperationResults } from "@langchain/langgraph";
import { isolateBatchErrors } from "./batching.js";
import { StoreWithTtl } from "./ttl.js";

/**
 * A store that hands its operations to a function. One node or tool call gets it in place of the graph's store, because
 * the graph's own wrapper batches the operations of all nodes, and so hides which of them is calling.
 */
export class ProxyStore extends StoreWithTtl {
  readonly #run: (operations: Operation[]) => Promise<unknown[]>;

  constructor(run: (operations: Operation[]) => Promise<unknown[]>) {
    super();
    this.#run = run;
  }

  batch<Op extends Operation[]>(operations: Op): Promise<OperationResults<Op>> {
    return this.#run(operations) as Promise<OperationResults<Op>>;
  }
}
isolateBatchErrors(ProxyStore.prototype);

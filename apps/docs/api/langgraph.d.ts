import { BaseStore } from '@langchain/langgraph';
import { LangGraphRunnableConfig } from '@langchain/langgraph';
import type { Memory } from '@noclobber/memory';
import { Operation } from '@langchain/langgraph';
import { OperationResults } from '@langchain/langgraph';
import type { Recorder } from '@noclobber/anomaly';
import type { Transaction } from '@noclobber/memory';
import type { TransactOptions } from '@noclobber/memory';

/** A LangGraph store on a noclobber memory. Wrap a node in `transactional` to protect its reads and writes. */
export class NoclobberStore extends BaseStore {
    readonly memory: Memory;
    constructor(memory: Memory, options?: StoreOptions);
    /** The transaction of the `transactional` node that is calling, if one is. */
    get transaction(): Transaction | undefined;
    /** Reads see the store as it was before the batch. Its writes are one commit, or part of the calling node's. */
    batch<Op extends Operation[]>(operations: Op): Promise<OperationResults<Op>>;
}

/** Options of `transactional`, as for `transact`. `agent` defaults to the node's name. */
export type NodeOptions = Pick<TransactOptions, "agent" | "maxAttempts" | "policy" | "approve">;

/** Records each run of a node as one op, whatever store the graph has. It sees `config.store` and `getStore()`. */
export function recorded<State, Result, Config extends LangGraphRunnableConfig = LangGraphRunnableConfig>(recorder: Recorder, node: (state: State, config: Config) => Result): (state: State, config: Config) => Promise<Awaited<Result>>;

/** Options of `NoclobberStore`. */
export interface StoreOptions {
    /** The fields that a `query` searches, such as `["text", "chapters[*].title"]`. Default: the whole value. */
    fields?: readonly string[] | undefined;
}

/**
 * Runs a node as one transaction on `store`, however it reaches that, and runs it again if what it read went stale. A
 * throw or an `interrupt` commits nothing. The third argument is the transaction, for effects and `lastConflict`.
 */
export function transactional<State, Result, Config extends LangGraphRunnableConfig = LangGraphRunnableConfig>(store: NoclobberStore, node: (state: State, config: Config, transaction: Transaction) => Result, options?: NodeOptions): (state: State, config: Config) => Promise<Awaited<Result>>;

import type { Operation, OperationResults, PutOperation } from "@langchain/langgraph";
import { ANYTHING, checkOptions, type OptionRule } from "@noclobber/errors";
import type { Memory, PurgeReport, Transaction } from "@noclobber/memory";
import { invalidValue, WriteSetBuilder } from "@noclobber/memory/internal";
import { isolateBatchErrors } from "./batching.js";
import { extractSearchText, toStoredKey } from "./items.js";
import { get, listNamespaces, type Reader, search } from "./reading.js";
import { currentScope } from "./scope.js";
import { threadMarkerKey } from "./task/results.js";
import { checkTtlOptions, getItemOptions, StoreWithTtl, type TtlOptions, ttlToMilliseconds } from "./ttl.js";

/** Options of `NoclobberStore`. */
export interface StoreOptions {
  /** The fields that a `query` searches, such as `["text", "chapters[*].title"]`. Default: the whole value. */
  fields?: readonly string[] | undefined;
  /** When items expire. By default they never do. */
  ttl?: TtlOptions | undefined;
}

const FIELDS: OptionRule = {
  expected: "a list of paths",
  accepts: (value) => Array.isArray(value) && value.every((path) => typeof path === "string"),
};

/** A LangGraph store on a noclobber memory. Wrap a node in `transactional` to protect its reads and writes. */
export class NoclobberStore extends StoreWithTtl {
  readonly memory: Memory;
  readonly #fields: StoreOptions["fields"];
  readonly #defaultTtl: number | undefined;

  constructor(memory: Memory, options: StoreOptions = {}) {
    super();
    if (typeof memory?.transact !== "function")
      throw invalidValue("invalid_option", "A NoclobberStore's memory", "what await openMemory() gives", memory);
    checkOptions("NoclobberStore", options, { fields: FIELDS, ttl: ANYTHING });
    checkTtlOptions(options.ttl ?? {});
    this.memory = memory;
    this.#fields = options.fields;
    this.#defaultTtl = options.ttl?.defaultTtl;
  }

  /** The transaction of the `transactional` node that is calling, if one is. */
  get transaction(): Transaction | undefined {
    return currentScope(this.memory)?.transaction;
  }

  /** Reads see the store as it was before the batch. Its writes are one commit, or part of the calling node's. */
  async batch<Op extends Operation[]>(operations: Op): Promise<OperationResults<Op>> {
    const scope = currentScope(this.memory);
    const results = scope?.use((transaction) => this.#batch(operations, transaction)) ?? this.#batch(operations);
    return results as Promise<OperationResults<Op>>;
  }

  /**
   * Erases, for good, the results that a thread's `transactional` nodes stored with their commits, and the inputs of
   * their effects. The items that they wrote stay, and so do the thread's checkpoints.
   */
  async purgeThread(threadId: string | number): Promise<Pick<PurgeReport, "op" | "version">> {
    if (typeof threadId !== "number" && (typeof threadId !== "string" || threadId === ""))
      throw invalidValue("invalid_option", "A thread's id", "text or a number", threadId);
    const { op, version } = await this.memory.purge(threadMarkerKey(threadId));
    return { op, version };
  }

  async #batch(operations: Operation[], transaction?: Transaction): Promise<unknown[]> {
    const { memory } = this;
    const writes = operations.filter((operation) => "value" in operation);
    const reading = Promise.all(operations.map((operation) => this.#read(transaction ?? memory, operation)));
    // Reads go first. A batch of only writes must not await anything here, so that it reaches the node's commit even if
    // the node does not await it.
    if (writes.length < operations.length) await reading;
    if (writes.length === 0) return reading;
    if (transaction === undefined) {
      const ownTransaction = await memory.begin();
      for (const write of writes) this.#write(ownTransaction, write);
      await ownTransaction.commit();
    } else {
      // The node may catch this batch's error and still commit. So a dry run checks all the writes before any is made.
      if (writes.length > 1) for (const write of writes) this.#write(new WriteSetBuilder(), write);
      for (const write of writes) this.#write(transaction, write);
    }
    return reading;
  }

  #read(reader: Reader, operation: Operation): Promise<unknown> | null {
    if ("value" in operation) return null;
    if ("namespacePrefix" in operation) return search(reader, operation, this.memory.canEmbed);
    return "key" in operation ? get(reader, operation) : listNamespaces(reader, operation);
  }

  #write(transaction: Pick<WriteSetBuilder, "put" | "delete">, operation: PutOperation): void {
    const { namespace, key, value, index } = operation;
    const ttl = ttlToMilliseconds(getItemOptions(operation)?.ttl ?? this.#defaultTtl);
    if (namespace.length === 0) throw invalidValue("invalid_key", "A namespace", "at least one label", "empty");
    if (value === null) transaction.delete(toStoredKey(namespace, key), {});
    else
      transaction.put(toStoredKey(namespace, key), value, {
        text: extractSearchText(value, index ?? this.#fields),
        ttl,
      });
  }
}
isolateBatchErrors(NoclobberStore.prototype);

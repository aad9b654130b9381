// An agent's connection to a store. It records what each acknowledged transaction read and wrote, for the replay.
import type { Json, Memory, Transaction } from "@noclobber/memory";

/** The calls of a transaction that the workloads use. */
export type WorkloadTransaction = Pick<
  Transaction,
  "get" | "put" | "list" | "search" | "append" | "tool" | "putTool" | "effect"
>;

export type Call =
  | { call: "get" | "tool" | "list" | "search"; argument: string; result: unknown }
  | { call: "put" | "append" | "putTool" | "effect"; argument: string; value: Json };

/** One acknowledged transaction. Its name is its op's agent. */
export interface TransactionRecord {
  readonly name: string;
  readonly attempts: number;
  readonly calls: readonly Call[];
}

/** What an agent is given by the scheduler, or by its process. */
export interface Environment {
  /** Stands in for a call to a model. */
  think(): Promise<void>;
  /** Stands in for the world outside, which effects reach. */
  deliver(value: Json): void;
}

export interface Client extends Environment {
  readonly memory: Memory;
  readonly records: TransactionRecord[];
  transact<Result>(callback: (tx: WorkloadTransaction) => Promise<Result>): Promise<Result>;
}

/** Wraps a transaction so that its calls go into `calls`. With `sendEarly`, an effect is sent before the commit. */
function withRecording(tx: Transaction, calls: Call[], sendEarly: Environment["deliver"] | null): WorkloadTransaction {
  const read =
    <Value>(call: "get" | "tool" | "list" | "search", summarize: (value: Value) => unknown) =>
    async (argument: string) => {
      const value = (await tx[call](argument)) as Value;
      calls.push({ call, argument, result: summarize(value) ?? null });
      return value;
    };
  const write = (call: "put" | "append" | "putTool" | "effect") => (argument: string, value: Json) => {
    calls.push({ call, argument, value });
    if (call === "effect" && sendEarly !== null) sendEarly(value);
    else tx[call](argument, value);
  };
  type Found = { key: string; value: Json }[];
  const pairs = (found: Found): unknown => Object.fromEntries(found.map(({ key, value }) => [key, value]));
  return {
    get: read("get", structuredClone),
    tool: read("tool", structuredClone),
    list: read("list", ({ items }: { items: Found }) => pairs(items)),
    search: read("search", ({ hits }: { hits: Found }) => pairs(hits)),
    put: write("put"),
    append: write("append"),
    putTool: write("putTool"),
    effect: write("effect"),
  } as WorkloadTransaction;
}

export function createClient(memory: Memory, agent: string, environment: Environment, sendsEarly = false): Client {
  const records: TransactionRecord[] = [];
  async function transact<Result>(callback: (tx: WorkloadTransaction) => Promise<Result>): Promise<Result> {
    const name = `${agent} #${records.length}`;
    let lastAttempt: TransactionRecord | undefined;
    const result = await memory.transact({ agent: name, maxAttempts: 1000 }, (tx) => {
      const calls: Call[] = [];
      lastAttempt = { name, attempts: tx.attempt, calls };
      return callback(withRecording(tx, calls, sendsEarly ? environment.deliver : null));
    });
    records.push(lastAttempt as TransactionRecord);
    return result;
  }
  return { ...environment, memory, records, transact };
}

export function countRetries(records: readonly TransactionRecord[]): number {
  return records.reduce((sum, { attempts }) => sum + attempts - 1, 0);
}

// An agent's way to a store. It notes what each acknowledged transaction saw and did, for the replay.
import type { Json, Memory, Transaction } from "@noclobber/memory";

/** What the loads use of a transaction. A plain store has the first two. */
export type Work = Pick<Transaction, "get" | "put" | "list" | "search" | "append" | "tool" | "putTool" | "effect">;

export type Call =
  | { call: "get" | "tool" | "list" | "search"; argument: string; saw: unknown }
  | { call: "put" | "append" | "putTool" | "effect"; argument: string; value: Json };

/** One acknowledged transaction. Its name is its op's agent. */
export interface Testimony {
  readonly name: string;
  readonly attempts: number;
  readonly calls: readonly Call[];
}

/** What an agent is given by the scheduler, or by its process. */
export interface Surroundings {
  /** Stands in for a call to a model. */
  think(): Promise<void>;
  /** Stands in for the world outside, which effects reach. */
  deliver(value: Json): void;
}

export interface Client extends Surroundings {
  readonly memory: Memory;
  readonly testimonies: Testimony[];
  transact<Result>(callback: (tx: Work) => Promise<Result>): Promise<Result>;
}

function noting(tx: Transaction, calls: Call[], sendEarly: Surroundings["deliver"] | null): Work {
  const read =
    <Value>(call: "get" | "tool" | "list" | "search", digest: (value: Value) => unknown) =>
    async (argument: string) => {
      const value = (await tx[call](argument)) as Value;
      calls.push({ call, argument, saw: digest(value) ?? null });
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
  } as Work;
}

export function clientOf(memory: Memory, agent: string, surroundings: Surroundings, sendsEarly = false): Client {
  const testimonies: Testimony[] = [];
  async function transact<Result>(callback: (tx: Work) => Promise<Result>): Promise<Result> {
    const name = `${agent} #${testimonies.length}`;
    let last: Testimony | undefined;
    const result = await memory.transact({ agent: name, maxAttempts: 1000 }, (tx) => {
      const calls: Call[] = [];
      last = { name, attempts: tx.attempt, calls };
      return callback(noting(tx, calls, sendsEarly ? surroundings.deliver : null));
    });
    testimonies.push(last as Testimony);
    return result;
  }
  return { ...surroundings, memory, testimonies, transact };
}

// What runs in the other processes of the memory suite.
import { appendFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import type { Role } from "@noclobber/stress";
import { type Client, createClient, type Environment, type TransactionRecord } from "./client.js";
import { type Flaw, openMemory } from "./flaws.js";
import { openPlainStore } from "./plain-store.js";
import { type Size, WORKLOADS, type WorkloadName } from "./workloads.js";

export { victim } from "./crash-work.js";

export interface Job {
  readonly name: WorkloadName;
  readonly flaw: Flaw;
  readonly size: Size;
  readonly store: string;
  /** The file to which delivered effects are appended. */
  readonly effectsFile: string;
}

/** Opens the job's store, and closes it once `use` is done with a client of it. */
export async function withClient<Value>(
  { store: location, flaw, effectsFile }: Job,
  name: string,
  think: Environment["think"],
  use: (client: Client) => Promise<Value>,
): Promise<Value> {
  const environment: Environment = {
    think,
    deliver: (value) => appendFileSync(effectsFile, `${JSON.stringify(value)}\n`),
  };
  if (flaw === "plain-store") {
    const store = openPlainStore(location);
    return use(store.createClient(environment)).finally(() => store.close());
  }
  const memory = await openMemory(location, flaw);
  return use(createClient(memory, name, environment)).finally(() => memory.close());
}

export function agent({ data, index, name, barrier, work }: Role<Job>): Promise<TransactionRecord[]> {
  let hasThought = false;
  // In the first round all read before any writes, so that they are sure to conflict. In "tools", only the first agent
  // writes what the others read, so they also wait for its commit.
  const hasOneWriter = data.name === "tools";
  const think = async (): Promise<void> => {
    if (hasThought) return setTimeout(1);
    hasThought = true;
    await barrier();
    if (hasOneWriter && index > 0) await barrier();
  };
  // Where the workload has no setup, the agents also race to create the store.
  return withClient(data, name, think, async (client) => {
    for (let round = 0; round < data.size.rounds; round++) {
      await work(() => WORKLOADS[data.name].act(client, index, round, data.size));
      if (hasOneWriter && index === 0 && round === 0) await barrier();
    }
    return client.records;
  });
}

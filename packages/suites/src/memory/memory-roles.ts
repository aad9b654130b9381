// What runs in other processes.
import { appendFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import type { Role } from "@noclobber/stress";
import { clientOf, type Surroundings, type Testimony } from "./client.js";
import { type Flaw, open } from "./flaws.js";
import { LOADS, type LoadName, type Size } from "./loads.js";
import { openPlain } from "./plain.js";

export { victim } from "./crash-work.js";

export interface Job {
  readonly name: LoadName;
  readonly flaw: Flaw;
  readonly size: Size;
  readonly store: string;
  /** The file that stands in for the world outside. */
  readonly outside: string;
}

export async function agent({ data, index, name, barrier, work }: Role<Job>): Promise<Testimony[]> {
  let hasThought = false;
  const surroundings: Surroundings = {
    // All read before any writes, once, so that they are sure to clash.
    think() {
      const thought = hasThought ? setTimeout(1) : barrier();
      hasThought = true;
      return thought;
    },
    deliver: (value) => appendFileSync(data.outside, `${JSON.stringify(value)}\n`),
  };
  // Where the load has no setup, they also create the store at once.
  const store = data.flaw === "plain-store" ? openPlain(data.store) : await open(data.store, data.flaw);
  const client = "clientOf" in store ? store.clientOf(surroundings) : clientOf(store, name, surroundings);
  for (let round = 0; round < data.size.rounds; round++)
    await work(() => LOADS[data.name].act(client, index, round, data.size));
  await store.close();
  return client.testimonies;
}

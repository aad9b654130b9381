// Runs a workload under the scheduler, with a point before each database transaction.
import type { Json } from "@noclobber/memory";
import { explore, type Result, type Task, type Trial, type World } from "@noclobber/stress";
import { requireCoverage } from "../results.js";
import { type Client, countRetries, createClient, type Environment } from "./client.js";
import type { Flaw } from "./flaws.js";
import { openPlainStore } from "./plain-store.js";
import { checkHistory } from "./replay.js";
import { openScheduledStore } from "./scheduled-store.js";
import { StepQueue } from "./step-queue.js";
import { WORKLOADS, type Workload, type WorkloadName } from "./workloads.js";

const SIZE = { agents: 3, rounds: 2 };
const DEFAULT_SEEDS = 100;

/** A store that the scheduler's tasks share. A client with no step queue is for the scenario itself. */
interface SharedStore {
  clientFor(name: string, queue: StepQueue | null, environment: Environment): Promise<Client>;
  close(): unknown;
}

function sharePlainStore(): SharedStore {
  const plain = openPlainStore(":memory:");
  return { clientFor: async (_name, _queue, environment) => plain.createClient(environment), close: plain.close };
}

async function shareMemory(flaw: Flaw): Promise<SharedStore> {
  const store = await openScheduledStore(":memory:", flaw);
  async function clientFor(name: string, queue: StepQueue | null, environment: Environment): Promise<Client> {
    const memory = await store.memoryFor(queue);
    return createClient(memory, name, environment, flaw === "effects-before-commit");
  }
  return { clientFor, close: store.close };
}

/** Returns how many attempts were retries. */
async function runOnce(world: World, workload: Workload, store: SharedStore, isPlain: boolean): Promise<number> {
  const delivered: Json[] = [];
  const deliver = (value: Json): void => void delivered.push(value);
  const scenarioClient = await store.clientFor("scenario", null, { think: async () => {}, deliver });
  await workload.setup?.(scenarioClient);
  const run = (agent: number) => (task: Task) => {
    const queue = new StepQueue(task);
    const think = (): Promise<void> => queue.step("think", async () => {});
    return queue.run(async () => {
      const client = await store.clientFor(task.name, queue, { think, deliver });
      for (let round = 0; round < SIZE.rounds; round++) await workload.act(client, agent, round, SIZE);
      return client.records;
    });
  };
  const records = Object.values(await world.run({ ann: run(0), bob: run(1), cy: run(2) })).flat();
  await workload.check(scenarioClient, SIZE, () => delivered);
  if (!isPlain) await checkHistory(scenarioClient.memory, [...scenarioClient.records, ...records]);
  return countRetries(records);
}

export async function runScheduled(
  name: WorkloadName,
  flaw: Flaw,
  { seeds = DEFAULT_SEEDS, ...trial }: Trial,
): Promise<Result> {
  let retries = 0;
  const result = await explore(
    async (world) => {
      const store = flaw === "plain-store" ? sharePlainStore() : await shareMemory(flaw);
      retries += await runOnce(world, WORKLOADS[name], store, flaw === "plain-store").finally(store.close);
    },
    { ...trial, strategy: "pct", maxRuns: seeds },
  );
  return trial.replay === undefined ? requireCoverage(result, retries > 0, `They had ${retries} retries.`) : result;
}

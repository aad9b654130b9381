// A load in real processes.
import { appendFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Json } from "@noclobber/memory";
import { type Result, runParallel, type Trial } from "@noclobber/stress";
import { withScratch } from "@noclobber/stress/internal";
import { exercised } from "../results.js";
import { type Client, clientOf, type Testimony } from "./client.js";
import { type Flaw, open } from "./flaws.js";
import { LOADS, type LoadName } from "./loads.js";
import type { Job } from "./memory-roles.js";
import { openPlain } from "./plain.js";
import { checkHistory } from "./replay.js";

export const ROLES = new URL("./memory-roles.js", import.meta.url);
const [COUNTER_SIZE, OTHER_SIZE] = [
  { agents: 8, rounds: 250 },
  { agents: 4, rounds: 25 },
];

export function linesIn(file: string): Json[] {
  return readFileSync(file, { encoding: "utf8", flag: "a+" })
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line));
}

async function withClient<Value>(
  { store, flaw, outside }: Job,
  name: string,
  use: (client: Client) => Promise<Value>,
): Promise<Value> {
  const surroundings = {
    think: async () => {},
    deliver: (value: Json) => appendFileSync(outside, `${JSON.stringify(value)}\n`),
  };
  const opened = flaw === "plain-store" ? openPlain(store) : await open(store, flaw);
  return use("clientOf" in opened ? opened.clientOf(surroundings) : clientOf(opened, name, surroundings)).finally(() =>
    opened.close(),
  );
}

/** `url` names a store on PostgreSQL that does not exist yet. */
export function inProcesses(name: LoadName, flaw: Flaw, { signal }: Partial<Trial>, url?: string): Promise<Result> {
  return withScratch(async (folder) => {
    const { setup, check } = LOADS[name];
    const size = name === "counter" && flaw === "none" ? COUNTER_SIZE : OTHER_SIZE;
    const job: Job = { name, flaw, size, store: url ?? join(folder, "agents.db"), outside: join(folder, "outside") };
    const earlier = setup
      ? await withClient(job, "setup", (client) => setup(client).then(() => client.testimonies))
      : [];
    let retries = 0;
    const judge = ({ agent = [] }: Record<string, unknown[]>): Promise<void> =>
      withClient(job, "judge", async (client) => {
        const testimonies = [...earlier, ...(agent.flat() as Testimony[])];
        retries = testimonies.reduce((sum, { attempts }) => sum + attempts - 1, 0);
        await check(client, size, () => linesIn(job.outside));
        if (flaw !== "plain-store") await checkHistory(client.memory, testimonies);
      });
    const roles = { agent: size.agents };
    const result = await runParallel({
      module: ROLES,
      roles,
      using: "processes",
      data: job,
      check: judge,
      timeout: 240_000,
      signal,
    });
    const explanation = `${size.agents} processes made ${size.rounds} rounds each, with ${retries} retries.`;
    return exercised({ ...result, ...(result.verdict === "passed" && { explanation: "" }) }, retries > 0, explanation);
  });
}

// Runs a workload in real processes.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Json } from "@noclobber/memory";
import { type Result, runParallel, type Trial } from "@noclobber/stress";
import { withTempFolder } from "@noclobber/stress/internal";
import { requireCoverage } from "../results.js";
import { countRetries, type TransactionRecord } from "./client.js";
import type { Flaw } from "./flaws.js";
import { type Job, withClient } from "./memory-roles.js";
import { checkHistory } from "./replay.js";
import { WORKLOADS, type WorkloadName } from "./workloads.js";

export const ROLES = new URL("./memory-roles.js", import.meta.url);
const COUNTER_SIZE = { agents: 8, rounds: 250 };
const DEFAULT_SIZE = { agents: 4, rounds: 25 };
const TIMEOUT_MS = 240_000;

/** The values in a file of JSON lines. A missing file has none, and a last line that was cut short is left out. */
export function readJsonLines(file: string): Json[] {
  return readFileSync(file, { encoding: "utf8", flag: "a+" })
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line));
}

async function skipThinking(): Promise<void> {}

/** `url` names a store on PostgreSQL that does not exist yet. */
export function runInProcesses(
  name: WorkloadName,
  flaw: Flaw,
  { signal }: Partial<Trial>,
  url?: string,
): Promise<Result> {
  return withTempFolder(async (folder) => {
    const { setup, check } = WORKLOADS[name];
    const size = name === "counter" && flaw === "none" ? COUNTER_SIZE : DEFAULT_SIZE;
    const job: Job = {
      name,
      flaw,
      size,
      store: url ?? join(folder, "agents.db"),
      effectsFile: join(folder, "outside"),
    };
    const setupRecords = setup
      ? await withClient(job, "setup", skipThinking, (client) => setup(client).then(() => client.records))
      : [];
    let retries = 0;
    const judge = ({ agent = [] }: Record<string, unknown[]>): Promise<void> =>
      withClient(job, "judge", skipThinking, async (client) => {
        const records = [...setupRecords, ...(agent.flat() as TransactionRecord[])];
        retries = countRetries(records);
        await check(client, size, () => readJsonLines(job.effectsFile));
        if (flaw !== "plain-store") await checkHistory(client.memory, records);
      });
    const roles = { agent: size.agents };
    const result = await runParallel({
      module: ROLES,
      roles,
      using: "processes",
      data: job,
      check: judge,
      timeout: TIMEOUT_MS,
      signal,
    });
    if (result.verdict !== "passed") return result;
    const explanation = `${size.agents} processes made ${size.rounds} rounds each, with ${retries} retries.`;
    return requireCoverage({ ...result, explanation: "" }, retries > 0, explanation);
  });
}

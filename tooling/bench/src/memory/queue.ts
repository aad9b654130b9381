// Whether a claim slows down as a queue's finished tasks pile up.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Memory, openMemory, type Queue } from "@noclobber/memory";
import { type Benchmark, formatNumber, printHeader, printRow, timeInRounds } from "../report.js";
import { sized } from "../size.js";

const FINISHED_TASKS = sized(1000, 10_000);
const ROUNDS = 15;
const TASKS_PER_ROUND = 20;
const MAX_RATIO = 1.5;

async function claimAndFinish(queue: Queue): Promise<void> {
  const claim = await queue.claim();
  if (claim === null) throw new Error("The queue ran out of tasks.");
  await queue.finish(claim);
}

async function prepareQueue(memory: Memory, done: number): Promise<Queue> {
  const queue = memory.queue("jobs");
  for (let number = 0; number < done + ROUNDS * TASKS_PER_ROUND; number++) await queue.add(number);
  for (let number = 0; number < done; number++) await claimAndFinish(queue);
  return queue;
}

export const run: Benchmark = async () => {
  const folder = mkdtempSync(join(tmpdir(), "noclobber-bench-"));
  const fresh = await openMemory(join(folder, "fresh.db"));
  const used = await openMemory(join(folder, "used.db"));
  try {
    const queues = [await prepareQueue(fresh, 0), await prepareQueue(used, FINISHED_TASKS)];
    const calls = queues.map((queue) => () => claimAndFinish(queue));
    const [atFirst = 0, later = 0] = await timeInRounds(calls, ROUNDS, TASKS_PER_ROUND);
    printHeader(["Claim and finish with none done, ms", `With ${formatNumber(FINISHED_TASKS)} done, ms`, "Ratio"]);
    printRow([formatNumber(1000 * atFirst), formatNumber(1000 * later), formatNumber(later / atFirst)]);
    return later / atFirst > MAX_RATIO ? [`a claim is over ${MAX_RATIO} times as slow once tasks are done`] : [];
  } finally {
    await Promise.all([fresh.close(), used.close()]);
    rmSync(folder, { recursive: true });
  }
};

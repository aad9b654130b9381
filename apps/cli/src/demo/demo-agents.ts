// The agents of the demo. Each runs in a process of its own.
import { readFile, rename, writeFile } from "node:fs/promises";
import { setTimeout } from "node:timers/promises";
import { createRecorder, type ScheduleOp } from "@noclobber/anomaly";
import { openMemory } from "@noclobber/memory";
import type { Role } from "@noclobber/stress";

export const TEAM: readonly (readonly [agent: string, ...notes: string[]])[] = [
  ["researcher", "The API allows 100 requests a minute.", "Tokens expire after an hour."],
  ["tester", "Login fails when the password is empty.", "The export test is flaky."],
  ["reviewer", "The retry loop has no upper bound.", "Two modules parse the same date."],
  ["planner", "The release is on Friday.", "The migration goes first."],
];

/** What an agent tells the demo. */
export interface Account {
  readonly ops: ScheduleOp[];
  readonly retries: number;
}

interface Shared {
  get(key: string): Promise<unknown>;
  put(key: string, value: unknown): unknown;
}

/** The same for both stores: read the shared notes, think, and save them with one more. */
function agentOf({ index, barrier }: Role<string>): [string, ((shared: Shared) => Promise<void>)[]] {
  const [name, ...notes] = TEAM[index] as (typeof TEAM)[number];
  let hasThought = false;
  const add = async (shared: Shared, note: string): Promise<void> => {
    const seen = ((await shared.get("notes")) ?? []) as string[];
    // They start together. The pause stands in for a call to a model.
    if (!hasThought) await barrier();
    hasThought = true;
    await setTimeout(40 + 10 * index);
    await shared.put("notes", [...seen, note]);
  };
  return [name, notes.map((note) => (shared) => add(shared, note))];
}

/** A JSON file that is replaced in one step, as many agent frameworks keep their memory. */
export function jsonFile(file: string): Shared {
  const read = async (): Promise<Record<string, unknown>> => JSON.parse(await readFile(file, "utf8"));
  return {
    get: async (key) => (await read())[key],
    async put(key, value) {
      await writeFile(`${file}.${process.pid}`, JSON.stringify({ ...(await read()), [key]: value }));
      await rename(`${file}.${process.pid}`, file);
    },
  };
}

export async function plain(role: Role<string>): Promise<Account> {
  const [[agent, steps], recorder] = [agentOf(role), createRecorder()];
  for (const [at, step] of steps.entries())
    await role.work(() => recorder.op({ agent, id: `${agent}-${at + 1}` }, (op) => step(op.wrap(jsonFile(role.data)))));
  return { ops: recorder.ops(), retries: 0 };
}

export async function transactional(role: Role<string>): Promise<Account> {
  const [[agent, steps], memory] = [agentOf(role), await openMemory(role.data)];
  let retries = 0;
  for (const step of steps)
    retries += await role.work(() => memory.transact({ agent }, (tx) => step(tx).then(() => tx.attempt - 1)));
  await memory.close();
  return { ops: [], retries };
}

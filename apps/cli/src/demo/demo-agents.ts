// The agents of the demo. Each runs in a process of its own.
import { readFile, rename, writeFile } from "node:fs/promises";
import { setTimeout } from "node:timers/promises";
import { createRecorder, type ScheduleOp } from "@noclobber/anomaly";
import { openMemory } from "@noclobber/memory";
import type { Role } from "@noclobber/stress";

/** Each agent, and the notes that it adds to the shared list. */
export const TEAM = [
  { agent: "researcher", notes: ["The API allows 100 requests a minute.", "Tokens expire after an hour."] },
  { agent: "tester", notes: ["Login fails when the password is empty.", "The export test is flaky."] },
  { agent: "reviewer", notes: ["The retry loop has no upper bound.", "Two modules parse the same date."] },
  { agent: "planner", notes: ["The release is on Friday.", "The migration goes first."] },
];

/** A pause stands in for a call to a model. Each agent's is a little longer than that of the one before it. */
const THINK_MS = 40;
const EXTRA_THINK_MS = 10;

/** What an agent's process returns to the demo. */
export interface AgentResult {
  readonly ops: ScheduleOp[];
  readonly retries: number;
}

interface KeyValueStore {
  get(key: string): Promise<unknown>;
  put(key: string, value: unknown): unknown;
}

type Step = (store: KeyValueStore) => Promise<void>;

export async function readNotes(store: Pick<KeyValueStore, "get">): Promise<unknown[]> {
  const notes = await store.get("notes");
  return Array.isArray(notes) ? notes : [];
}

/** An agent's steps are the same on both stores. Each reads the shared notes, thinks, and saves them with one more. */
function createAgent({ index, barrier }: Role<string>): { agent: string; steps: Step[] } {
  const member = TEAM[index];
  if (member === undefined) throw new RangeError(`The team has no agent ${index}.`);
  let isFirstRead = true;
  const addNote = async (store: KeyValueStore, note: string): Promise<void> => {
    const notes = await readNotes(store);
    // Every agent makes its first read before any of them writes.
    if (isFirstRead) await barrier();
    isFirstRead = false;
    await setTimeout(THINK_MS + EXTRA_THINK_MS * index);
    await store.put("notes", [...notes, note]);
  };
  return { agent: member.agent, steps: member.notes.map((note) => (store) => addNote(store, note)) };
}

/** A JSON file that is replaced in one step, as many agent frameworks keep their memory. */
export function openJsonStore(file: string): KeyValueStore {
  const read = async (): Promise<Record<string, unknown>> => JSON.parse(await readFile(file, "utf8"));
  return {
    get: async (key) => (await read())[key],
    async put(key, value) {
      await writeFile(`${file}.${process.pid}`, JSON.stringify({ ...(await read()), [key]: value }));
      await rename(`${file}.${process.pid}`, file);
    },
  };
}

/** The role of an agent on the JSON file. `role.data` is the file's path. */
export async function plain(role: Role<string>): Promise<AgentResult> {
  const { agent, steps } = createAgent(role);
  const recorder = createRecorder();
  for (const [index, step] of steps.entries()) {
    const id = `${agent}-${index + 1}`;
    await role.work(() => recorder.op({ agent, id }, (op) => step(op.wrap(openJsonStore(role.data)))));
  }
  return { ops: recorder.ops(), retries: 0 };
}

/** The role of an agent on noclobber's memory. `role.data` is the store's path. */
export async function transactional(role: Role<string>): Promise<AgentResult> {
  const { agent, steps } = createAgent(role);
  const memory = await openMemory(role.data);
  let retries = 0;
  for (const step of steps) {
    const attempts = await role.work(() =>
      memory.transact({ agent }, async (tx) => {
        await step(tx);
        return tx.attempt;
      }),
    );
    retries += attempts - 1;
  }
  await memory.close();
  return { ops: [], retries };
}

import { setTimeout as delay } from "node:timers/promises";
import type { Recorder } from "@noclobber/anomaly";

/** What the agents share: a key-value store with no transactions, as most agent frameworks have. */
class PlainStore {
  readonly #values = new Map<string, readonly string[]>();

  async get(key: string): Promise<readonly string[] | undefined> {
    return this.#values.get(key);
  }

  async set(key: string, value: readonly string[]): Promise<void> {
    this.#values.set(key, value);
  }
}

/** Each agent's note, and the milliseconds that stand in for its call to a model. */
const TEAM = [
  { agent: "researcher", note: "The API allows 100 requests a minute.", thinks: 120 },
  { agent: "tester", note: "Login fails when the password is empty.", thinks: 200 },
  { agent: "reviewer", note: "The retry loop has no upper bound.", thinks: 280 },
];

export interface Note {
  agent: string;
  note: string;
  /** Whether the store holds it at the end. Every write was acknowledged. */
  kept: boolean;
}

/** Runs the agents at once. Each reads the shared notes, thinks, and saves them with one more. */
export async function runTeam(recorder: Recorder): Promise<Note[]> {
  const store = new PlainStore();
  const runs = TEAM.map(({ agent, note, thinks }, index) =>
    recorder.op({ agent, id: `op${index + 1}` }, async (op) => {
      const shared = op.wrap(store);
      const notes = (await shared.get("notes")) ?? [];
      await delay(thinks);
      await shared.set("notes", [...notes, note]);
    }),
  );
  await Promise.all(runs);
  const kept = (await store.get("notes")) ?? [];
  return TEAM.map(({ agent, note }) => ({ agent, note, kept: kept.includes(note) }));
}

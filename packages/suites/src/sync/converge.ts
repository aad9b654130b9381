// The `converge` mode: users edit both sides of one client, and every pass must bring the two together.
import assert from "node:assert/strict";
import type { Result, Step, Trial } from "@noclobber/stress";
import type { Side } from "@noclobber/sync/internal";
import {
  checkFixpoint,
  checkState,
  createClient,
  createMemoryFolder,
  createRemote,
  type Flaw,
  runOnePass,
} from "./clients.js";
import {
  checkConverged,
  createRandom,
  describeEdit,
  type Edit,
  Ledger,
  randomEdits,
  type Texts,
  type UserFolder,
} from "./edits.js";
import { type Coverage, countEvent, runSeeds } from "./run-seeds.js";

const ROUNDS = 12;
const SETTLING_PASSES = 5;

/** Makes an empty remote. */
export type NewRemote = (seed: number) => Promise<UserFolder & { side: Side }>;

/** An edit, or null for a pass. */
type Event = Edit | null;

async function runEvents(
  events: readonly Event[],
  pendingRemote: ReturnType<NewRemote>,
  flaw: Flaw,
  steps: Step[],
  coverage: Coverage,
): Promise<void> {
  const local = createMemoryFolder("local");
  const remote = await pendingRemote;
  const folders = [local, remote];
  const client = createClient(local.side, remote.side, flaw);
  const ledger = new Ledger();
  const read = (): Promise<Texts[]> => Promise.all(folders.map((folder) => folder.texts()));
  let synced: Texts = new Map();

  async function checkedPass(): Promise<void> {
    const changedFiles = (await read()).flatMap((texts) =>
      [...texts].filter(([name, body]) => synced.get(name) !== body),
    );
    if (steps.at(-1)?.task !== "sync") steps.push({ task: "sync", point: "pass", fault: null });
    const { conflicts, moved, deleted, errors } = await runOnePass(client);
    for (const [what, count] of Object.entries({ conflicts: conflicts.length, moves: moved, deletes: deleted }))
      countEvent(coverage, what, count);
    const after = await read();
    for (const texts of after) ledger.checkNothingInvented(texts);
    for (const [, body] of changedFiles)
      assert(
        after.every((texts) => [...texts.values()].includes(body)),
        `Lost: ${body}`,
      );
    assert.deepEqual(errors, []);
    checkConverged(after);
    synced = after[0] as Texts;
    await checkState(client, synced);
  }

  try {
    for (const event of [...events, ...Array<Event>(SETTLING_PASSES).fill(null)]) {
      if (event === null) {
        await checkedPass();
        continue;
      }
      const folder = folders[event.folder] as UserFolder;
      const saves = ledger.record(event, await folder.texts());
      if (saves !== null) steps.push({ task: folder.name, point: describeEdit(event), fault: null });
      for (const save of saves ?? []) await folder.save(...save);
    }
    ledger.checkSettled(await read());
    await checkFixpoint(client, synced);
  } finally {
    client.state.close();
  }
}

/** Drops events one at a time, for as long as the same invariant breaks. */
async function shrink(
  events: readonly Event[],
  error: Error,
  run: (events: readonly Event[]) => Promise<void>,
): Promise<readonly Event[]> {
  const invariantOf = ({ message }: Error): string | undefined => message.split(":")[0];
  for (let index = events.length - 1; index >= 0; index--) {
    const fewer = events.toSpliced(index, 1);
    const stillFails = await run(fewer).then(
      () => false,
      (otherError) => invariantOf(otherError) === invariantOf(error),
    );
    if (stillFails) return shrink(fewer, error, run);
  }
  return events;
}

export function runConverge(
  flaw: Flaw,
  trial: Partial<Trial>,
  newRemote: NewRemote = async (seed) => createRemote(seed),
): Promise<Result> {
  return runSeeds(trial, ["conflicts", "moves", "deletes"], async (seed, steps, coverage) => {
    const randomBelow = createRandom(seed);
    const events = Array.from({ length: ROUNDS }, (_, round): Event[] => [
      ...randomEdits(randomBelow, 2, String(round)),
      null,
    ]).flat();
    try {
      await runEvents(events, newRemote(seed), flaw, steps, coverage);
    } catch (error) {
      const fewest = await shrink(events, error as Error, (fewerEvents) =>
        runEvents(fewerEvents, newRemote(seed), flaw, [], {}),
      );
      const shrunk: Step[] = [];
      // On a real server it may not happen again, and then the first history is the only one.
      await runEvents(fewest, newRemote(seed), flaw, shrunk, {}).catch((again) => {
        steps.splice(0, Infinity, ...shrunk);
        throw again;
      });
      throw error;
    }
  });
}

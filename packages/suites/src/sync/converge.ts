import assert from "node:assert/strict";
import type { Result, Step, Trial } from "@noclobber/stress";
import type { Side } from "@noclobber/sync/internal";
import {
  checkConverged,
  type Desk,
  describeEdit,
  diceOf,
  type Edit,
  Ledger,
  randomEdits,
  type Texts,
} from "./edits.js";
import { overSeeds, tally } from "./seeds.js";
import { checkFixpoint, checkState, clientOf, type Flaw, memoryDesk, passOf, remoteFor } from "./world.js";

const [ROUNDS, SETTLING_PASSES] = [12, 5];

/** Makes an empty remote. */
export type NewRemote = (seed: number) => Promise<Desk & { side: Side }>;

/** An edit, or null for a pass. */
type Event = Edit | null;

async function play(
  events: readonly Event[],
  making: ReturnType<NewRemote>,
  flaw: Flaw,
  steps: Step[],
  met: Record<string, number>,
): Promise<void> {
  const [local, remote] = [memoryDesk("local"), await making];
  const desks = [local, remote];
  const client = clientOf(local.side, remote.side, flaw);
  const ledger = new Ledger();
  const read = (): Promise<Texts[]> => Promise.all(desks.map((desk) => desk.texts()));
  let synced: Texts = new Map();

  async function checkedPass(): Promise<void> {
    const fresh = (await read()).flatMap((texts) => [...texts].filter(([name, body]) => synced.get(name) !== body));
    if (steps.at(-1)?.task !== "sync") steps.push({ task: "sync", point: "pass", fault: null });
    const { conflicts, moved, deleted, errors } = await passOf(client);
    for (const [what, count] of Object.entries({ conflicts: conflicts.length, moves: moved, deletes: deleted }))
      tally(met, what, count);
    const after = await read();
    for (const texts of after) ledger.checkNothingInvented(texts);
    for (const [, body] of fresh)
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
      const desk = desks[event.desk] as Desk;
      const saves = ledger.note(event, await desk.texts());
      if (saves !== null) steps.push({ task: desk.name, point: describeEdit(event), fault: null });
      for (const save of saves ?? []) await desk.save(...save);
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
  for (let at = events.length - 1; at >= 0; at--) {
    const fewer = events.toSpliced(at, 1);
    const stillFails = await run(fewer).then(
      () => false,
      (other) => invariantOf(other) === invariantOf(error),
    );
    if (stillFails) return shrink(fewer, error, run);
  }
  return events;
}

export function converge(
  flaw: Flaw,
  trial: Partial<Trial>,
  newRemote: NewRemote = async (seed) => remoteFor(seed),
): Promise<Result> {
  return overSeeds(trial, ["conflicts", "moves", "deletes"], async (seed, steps, met) => {
    const below = diceOf(seed);
    const events = Array.from({ length: ROUNDS }, (_, round): Event[] => [
      ...randomEdits(below, 2, String(round)),
      null,
    ]).flat();
    try {
      await play(events, newRemote(seed), flaw, steps, met);
    } catch (error) {
      const fewest = await shrink(events, error as Error, (some) => play(some, newRemote(seed), flaw, [], {}));
      const shrunk: Step[] = [];
      // On a real server it may not happen again, and then the first history is the only one.
      await play(fewest, newRemote(seed), flaw, shrunk, {}).catch((again) => {
        steps.splice(0, Infinity, ...shrunk);
        throw again;
      });
      throw error;
    }
  });
}

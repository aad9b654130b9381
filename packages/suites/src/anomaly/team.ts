// Agents that add notes to a store with no transactions, while a recorder writes their trace.
import { createRecorder, type Recorder, type RecordingOp, type ScheduleOp } from "@noclobber/anomaly";
import type { Task, World } from "@noclobber/stress";

/** Lists of notes under keys, with no transactions. */
export interface Store {
  get(key: string): Promise<readonly string[]>;
  set(key: string, notes: readonly string[]): Promise<void>;
}

/** One read, followed by one write. It calls `getStore` for each, so that a mutant can record the two apart. */
export type Work = (getStore: () => Store) => Promise<void>;

/** The seams at which a mutant puts a broken part. */
export interface TeamParts {
  createRecorder(): Recorder;
  /** Returns the function that records each piece of work of one run. */
  recording(recorder: Recorder): (agent: string, id: string, store: Store, work: Work) => Promise<void>;
  /** Runs a piece of work under whatever lock the mode uses. */
  withLock(world: World, task: Task, work: () => Promise<void>): Promise<void>;
}

export const DEFAULT_PARTS: TeamParts = {
  createRecorder,
  recording: (recorder) => (agent, id, store, work) =>
    recorder.op({ agent, id }, (op: RecordingOp) => work(() => op.wrap(store))),
  withLock: (_world, _task, work) => work(),
};

/** For each agent, the keys that it adds a note to, one op each. */
export type Plan = Readonly<Record<string, readonly string[]>>;

/** A note that the store acknowledged. Its text is the id of the op that wrote it. */
export interface Note {
  readonly key: string;
  readonly note: string;
}

/** Each call waits before it takes effect, and again before it replies, as one over a network does. */
function remoteStore(values: Map<string, readonly string[]>, task: Task): Store {
  const call = async <Value>(label: string, effect: () => Value): Promise<Value> => {
    const value = await task.point(label, effect);
    await task.point("reply");
    return value;
  };
  return {
    get: (key) => call(`get ${key}`, () => values.get(key) ?? []),
    set: (key, notes) => call(`set ${key}`, () => void values.set(key, notes)),
  };
}

/** Runs the agents. The losses come from the store's contents alone, never from the trace. */
export async function runTeam(
  world: World,
  plan: Plan,
  parts: TeamParts,
): Promise<{ losses: Note[]; trace: ScheduleOp[] }> {
  const values = new Map<string, readonly string[]>();
  const recorder = parts.createRecorder();
  const record = parts.recording(recorder);
  const acknowledged: Note[] = [];

  const createAgent =
    (keys: readonly string[]) =>
    async (task: Task): Promise<void> => {
      for (const [index, key] of keys.entries()) {
        const note = `${task.name}-${index}`;
        const addNote: Work = async (getStore) => {
          const notes = await getStore().get(key);
          await getStore().set(key, [...notes, note]);
        };
        await parts.withLock(world, task, () => record(task.name, note, remoteStore(values, task), addNote));
        acknowledged.push({ key, note });
      }
    };
  await world.run(Object.fromEntries(Object.entries(plan).map(([agent, keys]) => [agent, createAgent(keys)])));
  return { losses: acknowledged.filter(({ key, note }) => !values.get(key)?.includes(note)), trace: recorder.ops() };
}

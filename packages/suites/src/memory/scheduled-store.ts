// One store that the scheduler's tasks share, with a point before each of their database transactions.
import type { Memory, MemoryOptions } from "@noclobber/memory";
import { DEFAULT_SCOPE, type Driver, type HeadRow, type RunOptions, SELECT_HEAD } from "@noclobber/memory/internal";
import { type Clock, driverWithClock } from "./clock.js";
import { type Flaw, openMemory, override } from "./flaws.js";
import type { StepQueue } from "./step-queue.js";

export interface ScheduledStore {
  readonly clock: Clock;
  /** A memory for one task. With null it has no points, and is for the scenario itself. */
  memoryFor(queue: StepQueue | null): Promise<Memory>;
  /** The version that a scope had after each database transaction that wrote to it. */
  flushesOf(scope: string): readonly number[];
  advanceClock(milliseconds: number): void;
  close(): Promise<void>;
}

export async function openScheduledStore(
  location: string,
  flaw: Flaw,
  options: MemoryOptions = {},
): Promise<ScheduledStore> {
  const clock = { now: 1 };
  // The owner opens the one real driver, which every task's memory then shares.
  let shared!: Driver;
  const owner = await openMemory(
    location,
    "none",
    { driver: (real) => (shared = driverWithClock(clock, real)) },
    options,
  );
  const flushes = new Map<string, number[]>();
  /** How many times the store was written to, or its clock moved. */
  let changes = 0;

  async function recordFlush({ scope = DEFAULT_SCOPE }: RunOptions = {}): Promise<void> {
    changes++;
    const [head] = await shared.readCommitted((session) => session.all<HeadRow>(SELECT_HEAD), { scope });
    flushes.set(scope, [...(flushes.get(scope) ?? []), head?.head_seq ?? 0]);
  }

  async function memoryFor(queue: StepQueue | null): Promise<Memory> {
    /** The count of changes at the task's last step, if that was a read. */
    let changesAtLastRead = -1;
    const step = <Value>(label: string, action: () => Promise<Value>): Promise<Value> =>
      queue === null ? action() : queue.step(label, action);
    const readStep = <Value>(label: string, action: () => Promise<Value>): Promise<Value> =>
      step(label, () => action().finally(() => (changesAtLastRead = changes)));
    const writeStep = <Value>(run: RunOptions | undefined, action: () => Promise<Value>): Promise<Value> =>
      step("write", () => {
        changesAtLastRead = -1;
        return action().finally(() => recordFlush(run));
      });
    const { tryAppend } = shared;
    const driver = override(shared, {
      readCommitted: (program, run) => readStep("look", () => shared.readCommitted(program, run)),
      read: (section, run) => readStep("read", () => shared.read(section, run)),
      write: (section, run) => writeStep(run, () => shared.write(section, run)),
      tryAppend: tryAppend && ((batch, precondition, run) => writeStep(run, () => tryAppend(batch, precondition, run))),
      warm: (scope) => step("warm", () => shared.warm(scope)),
      // A purge ends by rewriting the database's files. That is slow, and changes no answer.
      scrub: async () => {},
      // The connection belongs to the owner.
      close: async () => {},
    });
    const pause = async (signal: AbortSignal): Promise<void> => {
      const changesBeforePause = changesAtLastRead;
      const isOver = (): boolean => changes > changesBeforePause || signal.aborted;
      await queue?.step("another write", async () => {}, isOver);
    };
    return openMemory({ connect: async () => driver }, flaw, queue === null ? {} : { pause }, options);
  }

  function advanceClock(milliseconds: number): void {
    clock.now += milliseconds;
    changes++;
  }
  return { clock, memoryFor, flushesOf: (scope) => flushes.get(scope) ?? [], advanceClock, close: () => owner.close() };
}

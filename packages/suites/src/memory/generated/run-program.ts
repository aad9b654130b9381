// Runs one program under one schedule, and judges each of its scopes as if it were a store of its own.
import type { Memory, MemorySession } from "@noclobber/memory";
import { storeOf } from "@noclobber/memory/internal";
import type { Task, World } from "@noclobber/stress";
import { type Flaw, openSession } from "../flaws.js";
import { openScheduledStore, type ScheduledStore } from "../scheduled-store.js";
import { StepQueue } from "../step-queue.js";
import { type Actor, type Run, runCommand } from "./agent.js";
import { type Agent, type Command, NOTE_KEYS, type Program, TICK_MS } from "./commands.js";
import { checkFinalState } from "./final-state.js";
import { embed } from "./model.js";
import { checkOutcomes } from "./outcomes.js";
import type { CommandRecord } from "./records.js";
import { Replay } from "./replay.js";
import { checkSessions } from "./sessions.js";

/** What happened in one scope. */
export interface ScopeResult {
  readonly records: readonly CommandRecord[];
  readonly replay: Replay;
  /** The scope's version after each flush. */
  readonly flushes: readonly number[];
}

interface ScopeRun extends Run {
  /** A memory whose calls are no points for the scheduler. */
  readonly observer: Memory;
  flushes(): readonly number[];
}

function inScope(memory: Memory, scope: Agent["scope"]): Memory {
  return scope === null ? memory : memory.scope(scope);
}

/** The first command of a scope. Each scope has the notes under other keys, so that a read of the wrong scope shows. */
function setupCommand({ notes, ttl }: Program, shift: number): Command {
  const steps = NOTE_KEYS.flatMap((key, index) => {
    const word = notes[(index + shift) % notes.length];
    return word === undefined
      ? []
      : [{ call: "put", key, word, isSearchable: true, isConditional: false, ttl } as const];
  });
  return { call: "transact", steps, catchesErrors: false, idempotencyKey: undefined };
}

function createActor(name: string, memory: Memory, flaw: Flaw, tick = async (): Promise<void> => {}): Actor {
  let session: MemorySession | null = null;
  function resumeSession(agent: string): MemorySession {
    session = openSession(memory, flaw, { agent, state: JSON.parse(JSON.stringify(session)) });
    return session;
  }
  return { name, memory, resumeSession, tick };
}

function createScopeRun(store: ScheduledStore, observer: Memory): ScopeRun {
  const flushes = (): readonly number[] => store.flushesOf(storeOf(observer).scope);
  const now: Run["now"] = () => ({ version: flushes().at(-1) ?? 0, time: store.clock.now });
  return { observer, flushes, now, records: [], delivered: [] };
}

function runAgent(task: Task, { scope, moves }: Agent, store: ScheduledStore, run: Run, flaw: Flaw): Promise<void> {
  const queue = new StepQueue(task);
  return queue.run(async () => {
    const tick = (): Promise<void> => queue.step("tick", async () => store.advanceClock(TICK_MS));
    const actor = createActor(task.name, inScope(await store.memoryFor(queue), scope), flaw, tick);
    for (const [index, move] of moves.entries()) {
      await Promise.all(
        move.map((command, position) => runCommand(actor, `${task.name}.${index}.${position}`, command, run)),
      );
    }
  });
}

export async function runProgram(world: World, program: Program, flaw: Flaw, location: string): Promise<ScopeResult[]> {
  const store = await openScheduledStore(location, flaw, program.hasEmbedder ? { embed } : {});
  const root = await store.memoryFor(null);
  try {
    const runs = new Map<Agent["scope"], ScopeRun>();
    for (const scope of new Set(program.agents.map((agent) => agent.scope))) {
      const run = createScopeRun(store, inScope(root, scope));
      await runCommand(createActor("setup", run.observer, flaw), "setup", setupCommand(program, runs.size), run);
      runs.set(scope, run);
    }
    const tasks = program.agents.map((agent, index) => [
      `agent${index}`,
      (task: Task) => runAgent(task, agent, store, runs.get(agent.scope) as Run, flaw),
    ]);
    await world.run(Object.fromEntries(tasks));

    // A reembed replaces the vectors of inner scopes too.
    const hasReembed = [...runs.values()].some(({ records }) =>
      records.some(({ command }) => command.call === "reembed"),
    );
    const results: ScopeResult[] = [];
    for (const { observer, records, delivered, flushes } of runs.values()) {
      const replay = new Replay(await observer.history(), records);
      checkOutcomes(records, replay, hasReembed);
      checkSessions(records, replay, hasReembed);
      await checkFinalState(observer, replay, delivered, store.clock);
      results.push({ records, replay, flushes: flushes() });
    }
    return results;
  } finally {
    await root.close();
    await store.close();
  }
}

// The page's two sources. When one of them cannot be read, the page shows the other, and says what is left out.
import { isNoclobberError, NoclobberError } from "@noclobber/errors";
import type { LogEvent } from "@noclobber/guard/internal";
import type { Memory } from "@noclobber/memory";
import type { GuardSource } from "./guard-source.js";
import type { LoggedEvent } from "./logged.js";
import type { MemorySource } from "./memory-source.js";

export interface Sources {
  readonly memory: MemorySource;
  readonly guard: GuardSource;
}

/** What could be read of the sources for one request. */
export interface AvailableSources {
  /** Null if there is no store, or it cannot be read. */
  readonly memory: Memory | null;
  readonly memoryProblem: string | null;
  /** The guard's events, newest first. */
  readonly files: readonly LoggedEvent<LogEvent>[];
  readonly guardProblem: string | null;
}

/** An expected error gives the fallback, with the error's message as the problem. */
async function tryRead<Value>(
  read: () => Value | Promise<Value>,
  fallback: Value,
): Promise<{ value: Value; problem: string | null }> {
  try {
    return { value: await read(), problem: null };
  } catch (error) {
    if (!isNoclobberError(error)) throw error;
    return { value: fallback, problem: error.message };
  }
}

async function openScope(sources: Sources, scope: string | undefined): Promise<Memory | null> {
  const memory = await sources.memory.open();
  return scope === undefined || memory === null ? memory : memory.scope(scope);
}

export async function readSources(sources: Sources, scope: string | undefined): Promise<AvailableSources> {
  const memory = await tryRead(() => openScope(sources, scope), null);
  const files = await tryRead(() => sources.guard.events(), []);
  return { memory: memory.value, memoryProblem: memory.problem, files: files.value, guardProblem: files.problem };
}

/** A sentence for each source that is left out. */
export function describeGaps({ memoryProblem, guardProblem }: AvailableSources): string[] {
  return [
    ...(memoryProblem === null ? [] : ["The memory cannot be read, so its commits and conflicts are left out."]),
    ...(guardProblem === null ? [] : ["The guard's log cannot be read, so files are left out."]),
  ];
}

/** The memory, for a call that has no answer without it. */
export async function requireMemory(sources: Sources, scope: string | undefined): Promise<Memory> {
  const memory = await openScope(sources, scope);
  if (memory === null) throw new NoclobberError("store_missing", `There is no store at ${sources.memory.name} yet.`);
  return memory;
}

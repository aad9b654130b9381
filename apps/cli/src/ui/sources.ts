// The page's two sources. When one of them cannot be read, the page shows the other, and says what is left out.
import { isNoclobberError, NoclobberError } from "@noclobber/errors";
import type { LogEvent } from "@noclobber/guard/internal";
import type { Memory } from "@noclobber/memory";
import type { GuardSource } from "./guard-source.js";
import type { Logged } from "./logged.js";
import type { MemorySource } from "./memory-source.js";

export interface Sources {
  readonly memory: MemorySource;
  readonly guard: GuardSource;
}

/** What could be read of the sources for one request. */
export interface Readable {
  /** Null if there is no store, or it cannot be read. */
  readonly memory: Memory | null;
  readonly memoryProblem: string | null;
  /** The guard's events, newest first. */
  readonly files: readonly Logged<LogEvent>[];
  readonly guardProblem: string | null;
}

async function orProblem<Value>(read: () => Value | Promise<Value>, fallback: Value): Promise<[Value, string | null]> {
  try {
    return [await read(), null];
  } catch (error) {
    if (!isNoclobberError(error)) throw error;
    return [fallback, error.message];
  }
}

async function memoryIfThere(sources: Sources, scope: string | undefined): Promise<Memory | null> {
  const memory = await sources.memory.open();
  return scope === undefined || memory === null ? memory : memory.scope(scope);
}

export async function readable(sources: Sources, scope: string | undefined): Promise<Readable> {
  const [memory, memoryProblem] = await orProblem(() => memoryIfThere(sources, scope), null);
  const [files, guardProblem] = await orProblem(() => sources.guard.events(), []);
  return { memory, memoryProblem, files, guardProblem };
}

export function problemsOf({ memoryProblem, guardProblem }: Readable): string[] {
  return [
    ...(memoryProblem === null ? [] : ["The memory cannot be read, so its commits and conflicts are left out."]),
    ...(guardProblem === null ? [] : ["The guard's log cannot be read, so files are left out."]),
  ];
}

/** The memory, for a call that has no answer without it. */
export async function memoryOf(sources: Sources, scope: string | undefined): Promise<Memory> {
  const memory = await memoryIfThere(sources, scope);
  if (memory === null) throw new NoclobberError("store_missing", `There is no store at ${sources.memory.name} yet.`);
  return memory;
}

import { checkOptionNames, invalidOption } from "@noclobber/errors";
import type { Access } from "./scenario.js";

/**
 * The shared state that one step touches. Two steps whose footprints do not conflict give the same result in either
 * order.
 */
export interface Footprint {
  readonly reads: readonly string[];
  readonly writes: readonly string[];
  /** Nothing was declared, so the step may touch anything. */
  readonly isUnknown: boolean;
}

export const EMPTY_FOOTPRINT: Footprint = { reads: [], writes: [], isUnknown: false };
export const UNKNOWN_FOOTPRINT: Footprint = { reads: [], writes: [], isUnknown: true };

function readKeys(name: string, keys: Access["reads"] = []): string[] {
  const isKey = (key: unknown): boolean => typeof key === "string" || typeof key === "number";
  if (!Array.isArray(keys) || !keys.every(isKey))
    throw invalidOption(`A point's ${name}`, "a list of strings or numbers", keys);
  return keys.map((key) => `key ${key}`);
}

/**
 * Validates what a point declares. A misspelt declaration is refused, since it would hide schedules from the search.
 */
export function toFootprint(access: Access | undefined): Footprint {
  if (access === undefined) return UNKNOWN_FOOTPRINT;
  checkOptionNames("a point's access", access, ["reads", "writes"]);
  return { reads: readKeys("reads", access.reads), writes: readKeys("writes", access.writes), isUnknown: false };
}

/** The footprint of taking or releasing a mutex. */
export function lockFootprint(name: string): Footprint {
  return { reads: [], writes: [`lock ${name}`], isUnknown: false };
}

export function union(a: Footprint, b: Footprint): Footprint {
  if (a.isUnknown || b.isUnknown) return UNKNOWN_FOOTPRINT;
  return { reads: [...a.reads, ...b.reads], writes: [...a.writes, ...b.writes], isUnknown: false };
}

/** Whether `a` may write something that `b` touches. */
function writesInto(a: Footprint, b: Footprint): boolean {
  if (a.isUnknown) return b.isUnknown || b.reads.length > 0 || b.writes.length > 0;
  return a.writes.some((key) => b.writes.includes(key) || b.reads.includes(key));
}

export function doConflict(a: Footprint, b: Footprint): boolean {
  return writesInto(a, b) || writesInto(b, a);
}

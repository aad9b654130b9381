// What the page asks once a second: whether the sources can be read, and whether anything has happened.
import { createHash } from "node:crypto";
import { homedir } from "node:os";
import { sep } from "node:path";
import { latestVersion } from "@noclobber/memory/internal";
import type { MemoryStatus, Status } from "@noclobber-apps/console/api";
import { type AvailableSources, readSources, type Sources } from "./sources.js";

/** The revision covers this many of the latest conflicts, since a new one can equal the last to the millisecond. */
const CONFLICTS_IN_REVISION = 20;

function withTilde(path: string): string {
  return path.startsWith(homedir() + sep) ? `~${path.slice(homedir().length)}` : path;
}

async function memoryStatus(store: string, { memory, memoryProblem }: AvailableSources): Promise<MemoryStatus> {
  if (memoryProblem !== null) return { store, state: "failed", problem: memoryProblem };
  if (memory === null) return { store, state: "missing" };
  return { store, state: "ready", version: await latestVersion(memory) };
}

export async function readStatus(sources: Sources, scope: string | undefined): Promise<Status> {
  const available = await readSources(sources, scope);
  const memory = await memoryStatus(withTilde(sources.memory.name), available);
  const conflicts = await available.memory?.conflicts({ limit: CONFLICTS_IN_REVISION });
  const hooks = sources.guard.hooks();
  const guard = {
    project: withTilde(sources.guard.project),
    is_in_use: hooks.isInstalled || available.files.length > 0,
    problems: available.guardProblem === null ? hooks.problems : [available.guardProblem, ...hooks.problems],
  };
  const state = [
    memory,
    sources.memory.timesOpened,
    conflicts,
    guard,
    available.files.length,
    available.files[0]?.position,
  ];
  return {
    revision: createHash("sha256").update(JSON.stringify(state)).digest("base64url"),
    fixed_scope: sources.memory.scope ?? null,
    memory,
    guard,
  };
}

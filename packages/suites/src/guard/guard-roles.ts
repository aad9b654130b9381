// What runs in each agent's process.
import assert from "node:assert/strict";
import { defaultParts, restoreCopy } from "@noclobber/guard/internal";
import type { Role } from "@noclobber/stress";
import { uniformInt } from "pure-rand/distribution/uniformInt";
import { mersenne } from "pure-rand/generator/mersenne";
import { findCopyIds, type Hook, type Payload, SimulatedClient } from "./client.js";
import type { Flaw } from "./flaws.js";
import { askInstalledHook, HookProcess } from "./hook-process.js";
import { type Project, splitLines } from "./project.js";

/** One hook in this many is killed. */
const HOOKS_PER_KILL = 25;
/** About the most changes that one hook makes to the store and the leases. */
const MAX_CHANGES_IN_HOOK = 9;
/** Every fourth agent runs with `--no-merge`, so that it is refused where the others are merged. */
const AGENTS_PER_NO_MERGE = 4;

export type HookPoint = "after a read" | "before a write" | "after a write";

export interface Job {
  readonly project: Project;
  readonly flaw: Flaw;
  readonly seed: number;
  readonly changes: number;
  /** The hooks that may be killed. */
  readonly kills: readonly HookPoint[];
  /** If it is given, this file is run for each hook that is not to be killed. */
  readonly installedHook: string | undefined;
}

export type EventCounts = Record<"merges" | "refusals" | "repairs" | `kills ${HookPoint}`, number>;

export function lineAddedBy(agent: number, change: number): string {
  return `- change ${change} of agent ${agent}.`;
}

function hookPointOf({ tool_name, hook_event_name }: Payload): HookPoint {
  if (tool_name === "Read") return "after a read";
  return hook_event_name === "PreToolUse" ? "before a write" : "after a write";
}

/** A hook that is killed at seeded points. At most one of a call's two hooks is. */
function createKillableHook({ data, index }: Role<Job>, hookProcess: HookProcess, counts: EventCounts): Hook {
  const { project, flaw, seed, kills, installedHook } = data;
  const generator = mersenne(1000 * seed + index);
  let lastKilledCall = "";
  return (payload) => {
    const call = payload.tool_use_id;
    const point = hookPointOf(payload);
    const isKilled = uniformInt(generator, 1, HOOKS_PER_KILL) === 1 && kills.includes(point) && call !== lastKilledCall;
    if (isKilled) {
      lastKilledCall = call;
      counts[`kills ${point}`]++;
    }
    const killAfter = isKilled ? uniformInt(generator, 0, MAX_CHANGES_IN_HOOK) : undefined;
    const request = { payload, store: project.store, merge: index % AGENTS_PER_NO_MERGE !== 0, flaw, killAfter };
    return installedHook && !isKilled ? askInstalledHook(installedHook, request) : hookProcess.ask(request);
  };
}

/** Adds its lines one at a time, by reading the notes and writing them whole. It does what the guard says, and no more. */
export async function agent(role: Role<Job>): Promise<EventCounts> {
  const { data, index, name, barrier, work } = role;
  const { project } = data;
  const counts = {
    merges: 0,
    refusals: 0,
    repairs: 0,
    "kills after a read": 0,
    "kills before a write": 0,
    "kills after a write": 0,
  };
  const hookProcess = new HookProcess();
  const client = new SimulatedClient({ project, session: name, hook: createKillableHook(role, hookProcess, counts) });
  let hasRead = false;

  async function add(line: string): Promise<void> {
    for (;;) {
      const text = await client.read(project.notes);
      // All read before any writes, once, so that they are sure to clash.
      if (!hasRead) await barrier();
      hasRead = true;
      if (splitLines(text).includes(line)) return;
      const { refused, merged, messages } = await client.write(project.notes, `${text}${line}\n`);
      assert.ok(!messages.includes("did not check"), messages);
      if (merged) counts.merges++;
      if (refused) counts.refusals++;
      const copies = findCopyIds(messages);
      for (const copy of copies) await restoreCopy(copy, defaultParts(project.store));
      const needsRedo = copies.length > 0 || messages.includes("redo your change");
      if (needsRedo) counts.repairs++;
      if (!refused && !needsRedo) return;
    }
  }

  try {
    for (let change = 1; change <= data.changes; change++) await work(() => add(lineAddedBy(index, change)));
  } finally {
    hookProcess.close();
  }
  return counts;
}

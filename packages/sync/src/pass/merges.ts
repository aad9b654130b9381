// Turns a plan's conflicts into merges, where the texts allow it.

import { type Action, isWithin, type Plan, SIDES, type SideName, type Tree } from "../plan/trees.js";
import type { BaseChange } from "../state.js";
import type { PassSetup } from "./setup.js";
import type { StaleEdits } from "./stale-edits.js";
import type { TextReader } from "./text-reader.js";
import type { Trees } from "./tree.js";
import type { WorkPool } from "./work-pool.js";

export interface Merge {
  /** The text that each side holds. */
  readonly inputs: Record<SideName, string>;
  readonly text: string;
  /** For a side whose edit was stale, the lines of it that the merge undoes. */
  readonly repairedLines: Partial<Record<SideName, string[]>>;
}

/**
 * A round holds at most this much text in memory. Further merges wait for the next round, and ancestors are saved in
 * batches.
 */
export const MAX_BUFFERED_CHARS = 2 ** 26;

/**
 * Stores the ancestors of files that were synced before merging was turned on. Each is read from a side that still has
 * that version.
 */
export async function backfillAncestors(
  setup: PassSetup,
  trees: Trees,
  texts: TextReader,
  paths: readonly string[],
  frozen: ReadonlySet<string>,
  pool: WorkPool,
): Promise<void> {
  const changes: BaseChange[] = [];
  let chars = 0;
  await pool.forEachPath(trees, paths, async (path) => {
    const baseItem = setup.base.get(path);
    if (baseItem?.kind !== "file" || isWithin(frozen, path)) return;
    const side = SIDES.find((name) => {
      const node = trees[name].get(path);
      return node?.kind === "file" && node.hash === baseItem.hash;
    });
    if (side === undefined) return;
    await pool.tryPath(path, async () => {
      const ancestor = await texts.read(side, path);
      changes.push([path, baseItem, { ancestor }]);
      chars += ancestor?.length ?? 0;
    });
    if (chars < MAX_BUFFERED_CHARS) return;
    chars = 0;
    setup.commit?.(changes.splice(0));
  });
  if (changes.length > 0) setup.commit?.(changes);
}

/** The base as the planner should see it. A stale edit was not made from the base, so both sides count as edited. */
export function baseForMerging(base: Tree, staleEdits: StaleEdits): Tree {
  const paths = [...staleEdits].filter(([, edits]) => Object.values(edits).some(({ isRepeat }) => !isRepeat));
  if (paths.length === 0) return base;
  return new Map([...base, ...paths.map(([path]) => [path, { kind: "file", hash: "stale" }] as const)]);
}

/** Returns null if the edits overlap, or if the ancestor or either version is not text. */
async function tryMerge(
  { textRules }: PassSetup,
  texts: TextReader,
  path: string,
  staleEdits: StaleEdits,
): Promise<Merge | null> {
  const ancestor = texts.ancestor(path);
  if (typeof ancestor !== "string") return null;
  const local = await texts.read("local", path);
  const remote = local === null ? null : await texts.read("remote", path);
  if (local === null || remote === null) return null;
  const inputs = { local, remote };

  // A stale edit is first rebased onto the text that sync had left on its side.
  const current = { ...inputs };
  const repairedLines: Merge["repairedLines"] = {};
  for (const side of SIDES) {
    const edit = staleEdits.get(path)?.[side];
    if (edit === undefined || edit.isRepeat) continue;
    const latest = texts.history(path, side)?.texts.at(-1) ?? ancestor;
    const repaired = textRules.mergeTexts(path, edit.madeFrom, inputs[side], latest);
    if (!repaired.clean) return null;
    current[side] = repaired.text;
    repairedLines[side] = [...edit.dropped, ...edit.revived];
  }
  const merged = textRules.mergeTexts(path, ancestor, current.local, current.remote);
  return merged.clean ? { inputs, text: merged.text, repairedLines } : null;
}

/** Returns the plan with a merge in place of each conflict that can be merged, and those merges by path. */
export async function planMerges(
  setup: PassSetup,
  trees: Trees,
  texts: TextReader,
  plan: Plan,
  staleEdits: StaleEdits,
  pool: WorkPool,
): Promise<{ plan: Plan; merges: Map<string, Merge> }> {
  const merges = new Map<string, Merge>();
  const postponed = new Set<string>();
  let chars = 0;
  const paths = plan.actions.filter(({ type }) => type === "conflict").map(({ path }) => path);
  await pool.forEachPath(trees, paths, async (path) => {
    const mergePath = async (): Promise<void> => {
      const merge = await tryMerge(setup, texts, path, staleEdits);
      if (merge !== null) merges.set(path, merge);
      // A merge holds three texts of about this length: its two inputs and its result.
      chars += 3 * (merge?.text.length ?? 0);
    };
    // A file that could not be read may well merge in the next round, so it gets no conflict copy now.
    const wasTried = chars < MAX_BUFFERED_CHARS && (await pool.tryPath(path, mergePath));
    if (!wasTried) postponed.add(path);
  });
  const actions = plan.actions.flatMap((action): Action[] => {
    if (action.type !== "conflict") return [action];
    if (postponed.has(action.path)) return [];
    return [merges.has(action.path) ? { type: "merge", side: "remote", path: action.path } : action];
  });
  return { plan: { ...plan, actions }, merges };
}

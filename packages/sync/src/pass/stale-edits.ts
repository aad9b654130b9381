// Finds a round's stale edits, and tells the user what became of each.

import { pluralize, quote, shellQuote } from "@noclobber/text";
import { type Action, isWithin, otherSide, SIDES, type SideName } from "../plan/trees.js";
import type { StaleEdit } from "../text/stale.js";
import type { PassSetup } from "./setup.js";
import type { TextReader } from "./text-reader.js";
import type { Trees } from "./tree.js";
import type { WorkPool } from "./work-pool.js";

/** A round's stale edits, by path and then by the side on which each was made. */
export type StaleEdits = ReadonlyMap<string, Partial<Record<SideName, StaleEdit>>>;

const MAX_QUOTED_LINES = 10;

/** Looks for stale edits among the files that have a history. A file that cannot be read is frozen. */
export async function findStaleEdits(
  setup: PassSetup,
  trees: Trees,
  texts: TextReader,
  frozen: Set<string>,
  pool: WorkPool,
): Promise<StaleEdits> {
  const found = new Map<string, Partial<Record<SideName, StaleEdit>>>();
  async function examine(path: string, side: SideName): Promise<void> {
    const baseItem = setup.base.get(path);
    const node = trees[side].get(path);
    const otherNode = trees[otherSide(side)].get(path);
    if (baseItem?.kind !== "file" || node?.kind !== "file" || otherNode?.kind !== "file") return;
    if (node.hash === baseItem.hash || node.hash === otherNode.hash) return;
    const history = texts.history(path, side);
    if (history === null) return;
    const text = await texts.read(side, path);
    if (text === null) return;
    const edit = setup.textRules.findStaleEdit(history, text);
    if (edit !== null) found.set(path, { ...found.get(path), [side]: edit });
  }

  const paths = [...texts.pathsWithHistory].filter((path) => trees.local.has(path) && !isWithin(frozen, path));
  await pool.forEachPath(trees, paths, async (path) => {
    for (const side of SIDES) {
      const isExamined = await pool.tryPath(path, () => examine(path, side));
      if (!isExamined) frozen.add(path);
    }
  });
  return found;
}

function quoteLines(lines: readonly string[]): string {
  const more = lines.length > MAX_QUOTED_LINES ? `, and ${lines.length - MAX_QUOTED_LINES} more` : "";
  return `${pluralize(lines.length, "line")} (${lines.slice(0, MAX_QUOTED_LINES).map(quote).join(", ")}${more})`;
}

function describeDamage({ dropped, revived }: StaleEdit): string {
  const effects = [
    ...(dropped.length > 0 ? [`dropped ${quoteLines(dropped)}`] : []),
    ...(revived.length > 0 ? [`brought back ${quoteLines(revived)}`] : []),
  ];
  return effects.join(" and ");
}

/** Tells the user how to get at the version that an action replaced. */
function recoveryAdvice({ sides, keepsVersions, commit }: PassSetup, path: string, name: string): string {
  if (!keepsVersions) return "No version is kept, since keepDays is 0.";
  const root = sides.local.location;
  const id = commit === null ? undefined : sides.local.keptVersionId?.(name);
  if (id === undefined)
    return `To find the version before it, run: noclobber versions ${shellQuote(root)} ${shellQuote(`./${path}`)}`;
  return `The version before it is kept. To compare, run: noclobber versions ${shellQuote(root)} --diff ${id} (or --restore ${id} to go back).`;
}

/** A warning for each stale edit that these actions dealt with. */
export function staleWarnings(setup: PassSetup, trees: Trees, edits: StaleEdits, actions: readonly Action[]): string[] {
  function warningOf(action: Action, side: SideName, edit: StaleEdit): string {
    const { path } = action;
    const subject = side === "local" ? path : `${path} on the remote`;
    const advice = recoveryAdvice(setup, path, trees.local.get(path)?.entry.name ?? path);
    if (edit.isRepeat)
      return `A save of ${subject} ${describeDamage(edit)} for the second time, so that stands. ${advice}`;
    const summary = `${subject} seems to have been saved from an older version than the one that sync put there: the save ${describeDamage(edit)}.`;
    if (action.type === "conflict") return `${summary} Both versions are kept: see ${action.to}.`;
    if (action.type === "merge")
      return `${summary} The merge has undone that, and kept the rest of the save. If it was meant, do it again in a save that adds nothing else.`;
    return `${summary} With --merge, such a save is merged. ${advice}`;
  }

  return actions
    .filter(({ type, path }) => edits.has(path) && ["copy", "merge", "conflict"].includes(type))
    .flatMap((action) =>
      SIDES.flatMap((side) => {
        const edit = edits.get(action.path)?.[side];
        return edit === undefined ? [] : [warningOf(action, side, edit)];
      }),
    );
}

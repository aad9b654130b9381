// Finds a round's stale edits, and tells the user what became of each.
import { pluralize, quote, shellQuote } from "@noclobber/text";
import { type Action, isWithin, otherThan, SIDES, type SideName } from "../plan/trees.js";
import type { StaleEdit } from "../text/stale.js";
import type { Effort } from "./effort.js";
import type { Trees } from "./identify.js";
import type { PassSetup } from "./setup.js";
import type { Texts } from "./texts.js";

/** By path, and then by the side on which it was made. */
export type StaleEdits = ReadonlyMap<string, Partial<Record<SideName, StaleEdit>>>;

const MAX_QUOTED_LINES = 10;

/** A file that cannot be read is frozen. */
export async function findStaleEdits(
  setup: PassSetup,
  trees: Trees,
  texts: Texts,
  frozen: Set<string>,
  effort: Effort,
): Promise<StaleEdits> {
  const found = new Map<string, Partial<Record<SideName, StaleEdit>>>();
  async function examine(path: string, side: SideName): Promise<void> {
    const known = setup.base.get(path);
    const own = trees[side].get(path);
    const other = trees[otherThan(side)].get(path);
    if (known?.kind !== "file" || own?.kind !== "file" || other?.kind !== "file") return;
    if (own.hash === known.hash || own.hash === other.hash) return;
    const history = texts.history(path, side);
    const text = history && (await texts.read(side, path));
    const edit = history && text !== null ? setup.textRules.findStaleEdit(history, text) : null;
    if (edit !== null) found.set(path, { ...found.get(path), [side]: edit });
  }

  const paths = [...texts.withHistory].filter((path) => trees.local.has(path) && !isWithin(frozen, path));
  await effort.byFileSize(trees, paths, async (path) => {
    for (const side of SIDES) if (!(await effort.attempt(path, () => examine(path, side)))) frozen.add(path);
  });
  return found;
}

function listed(lines: readonly string[]): string {
  const more = lines.length > MAX_QUOTED_LINES ? `, and ${lines.length - MAX_QUOTED_LINES} more` : "";
  return `${pluralize(lines.length, "line")} (${lines.slice(0, MAX_QUOTED_LINES).map(quote).join(", ")}${more})`;
}

function damageOf({ dropped, revived }: StaleEdit): string {
  const effects = [
    ...(dropped.length > 0 ? [`dropped ${listed(dropped)}`] : []),
    ...(revived.length > 0 ? [`brought back ${listed(revived)}`] : []),
  ];
  return effects.join(" and ");
}

/** The command that reaches the version which an action replaced. */
function wayBack({ sides, keepsVersions, commit }: PassSetup, path: string, name: string): string {
  if (!keepsVersions) return "No version is kept, since keepDays is 0.";
  const root = sides.local.location;
  const id = commit === null ? undefined : sides.local.keptId?.(name);
  if (id === undefined)
    return `To find the version before it, run: noclobber versions ${shellQuote(root)} ${shellQuote(`./${path}`)}`;
  return `The version before it is kept. To compare, run: noclobber versions ${shellQuote(root)} --diff ${id} (or --restore ${id} to go back).`;
}

/** One sentence or two for each stale edit that these actions dealt with. */
export function staleWarnings(setup: PassSetup, trees: Trees, edits: StaleEdits, actions: readonly Action[]): string[] {
  function warningOf(action: Action, side: SideName, edit: StaleEdit): string {
    const { path } = action;
    const place = side === "local" ? path : `${path} on the remote`;
    const back = wayBack(setup, path, trees.local.get(path)?.entry.name ?? path);
    if (edit.isRepeat) return `A save of ${place} ${damageOf(edit)} for the second time, so that stands. ${back}`;
    const what = `${place} seems to have been saved from an older version than the one that sync put there: the save ${damageOf(edit)}.`;
    if (action.type === "conflict") return `${what} Both versions are kept: see ${action.to}.`;
    if (action.type === "merge")
      return `${what} The merge has undone that, and kept the rest of the save. If it was meant, do it again in a save that adds nothing else.`;
    return `${what} With --merge, such a save is merged. ${back}`;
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

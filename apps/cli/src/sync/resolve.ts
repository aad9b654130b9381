import { type ConflictCopy, listConflicts, type Resolution, resolveConflicts } from "@noclobber/sync";
import { escapeControls } from "@noclobber/text";
import { EXIT, type ExitCode } from "../errors.js";
import { printJson, printLines } from "../terminal/output.js";
import type { ResolveFlags } from "./flags.js";

const NONE = "There are no conflict copies.";
const CHOICES = ["merge", "mine", "theirs"] as const;

function otherThanMine({ path, copy, mine }: ConflictCopy): string {
  return mine === copy ? path : copy;
}

function renderList(conflicts: readonly ConflictCopy[]): string[] {
  if (conflicts.length === 0) return [NONE];
  return [
    ...conflicts.flatMap((conflict) => [
      conflict.path,
      `  mine: ${conflict.mine}`,
      `  theirs: ${otherThanMine(conflict)}`,
    ]),
    "Settle them with --merge, --mine or --theirs. Whatever that replaces is kept as a version.",
  ];
}

function renderResolutions(resolutions: readonly Resolution[], choice: (typeof CHOICES)[number]): string[] {
  if (resolutions.length === 0) return [NONE];
  function lineOf(resolution: Resolution): string {
    const { path, copy, mine, problem } = resolution;
    if (problem !== null) return `Not settled: ${copy}. ${problem}`;
    if (choice === "merge") return `Merged ${copy} into ${path}.`;
    const kept = choice === "mine" ? mine : otherThanMine(resolution);
    return kept === copy ? `Replaced ${path} with ${copy}.` : `Kept ${path}, and removed ${copy}.`;
  }
  const isAnySettled = resolutions.some(({ problem }) => problem === null);
  const isAnyLeft = resolutions.some(({ problem }) => problem !== null);
  return [
    ...resolutions.map(lineOf),
    ...(isAnySettled
      ? ["The next sync spreads this. What was replaced or removed is kept: see noclobber versions."]
      : []),
    ...(isAnyLeft ? ["To settle one by hand, put all that you want into the file, and delete the copy."] : []),
  ];
}

/** The answer is bad for as long as a conflict copy is left. */
export async function resolve(local: string, path: string | undefined, flags: ResolveFlags): Promise<ExitCode> {
  const choice = CHOICES.find((name) => flags[name]);
  if (choice === undefined) {
    const conflicts = await listConflicts(local, path);
    if (flags.json) printJson({ conflicts });
    else printLines(renderList(conflicts).map(escapeControls));
    return conflicts.length === 0 ? EXIT.good : EXIT.bad;
  }
  const resolutions = await resolveConflicts(local, choice, path);
  if (flags.json) printJson({ resolutions });
  else printLines(renderResolutions(resolutions, choice).map(escapeControls));
  return resolutions.every(({ problem }) => problem === null) ? EXIT.good : EXIT.bad;
}

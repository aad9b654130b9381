import { type ConflictCopy, listConflicts, type Resolution, resolveConflicts } from "@noclobber/sync";
import { escapeControls } from "@noclobber/text";
import { EXIT, type ExitCode } from "../errors.js";
import { printJson, printLines } from "../terminal/output.js";
import type { ResolveFlags } from "./flags.js";

const NO_CONFLICTS = "There are no conflict copies.";
const CHOICES = ["merge", "mine", "theirs"] as const;

/** Of a file and its conflict copy, the one that holds the other machine's version. */
function theirPath({ path, copy, mine }: ConflictCopy): string {
  return mine === copy ? path : copy;
}

function renderList(conflicts: readonly ConflictCopy[]): string[] {
  if (conflicts.length === 0) return [NO_CONFLICTS];
  return [
    ...conflicts.flatMap((conflict) => [conflict.path, `  mine: ${conflict.mine}`, `  theirs: ${theirPath(conflict)}`]),
    "Settle them with --merge, --mine or --theirs. Whatever that replaces is kept as a version.",
  ];
}

function renderResolutions(resolutions: readonly Resolution[], choice: (typeof CHOICES)[number]): string[] {
  if (resolutions.length === 0) return [NO_CONFLICTS];
  function describeResolution(resolution: Resolution): string {
    const { path, copy, mine, problem } = resolution;
    if (problem !== null) return `Not settled: ${copy}. ${problem}`;
    if (choice === "merge") return `Merged ${copy} into ${path}.`;
    const kept = choice === "mine" ? mine : theirPath(resolution);
    return kept === copy ? `Replaced ${path} with ${copy}.` : `Kept ${path}, and removed ${copy}.`;
  }
  const isAnySettled = resolutions.some(({ problem }) => problem === null);
  const isAnyLeft = resolutions.some(({ problem }) => problem !== null);
  return [
    ...resolutions.map(describeResolution),
    ...(isAnySettled
      ? ["The next sync spreads this. What was replaced or removed is kept: see noclobber versions."]
      : []),
    ...(isAnyLeft ? ["To settle one by hand, put all that you want into the file, and delete the copy."] : []),
  ];
}

/** Exits 1 for as long as a conflict copy is left. */
export async function runResolve(local: string, path: string | undefined, flags: ResolveFlags): Promise<ExitCode> {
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

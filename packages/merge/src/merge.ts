import { applyEdits, computeEdits, type Edit } from "./edits.js";
import { normalize } from "./encoding.js";
import { breaksJson } from "./json.js";

/** A longer text is not merged. The merge holds all three in memory, as lines. */
export const MAX_MERGED_CHARS = 8 * 2 ** 20;

/** Options of `mergeText`. */
export interface MergeOptions {
  /** The file's name. If it ends in `.json`, the merged text must still parse. */
  readonly path?: string | undefined;
  /**
   * What to do when both sides made the same change. `fold`, the default, makes it once, as git does. For two agents
   * that each added one to a counter that is a lost update, so the guard asks for `conflict`.
   */
  readonly sameChange?: "fold" | "conflict" | undefined;
}

type Conflict = { readonly clean: false; readonly reason: "overlap" | "same_change" | "invalid_json" | "too_large" };

/** The merged text, or why there is none. */
export type MergeResult = { readonly clean: true; readonly text: string } | Conflict;

function startsWith(lines: readonly string[], prefix: readonly string[]): boolean {
  return prefix.every((line, index) => line === lines[index]);
}

/** Blank lines and lone punctuation, such as a closing brace, are shared by chance and do not count. */
function shareALine(ours: readonly string[], theirs: readonly string[]): boolean {
  const theirLines = new Set(theirs);
  return ours.some((line) => theirLines.has(line) && /[\p{L}\p{N}]/u.test(line));
}

/** Combines two edits that touch the same or neighbouring lines into one, or says why they conflict. */
function joinEdits(ours: Edit, theirs: Edit, baseLength: number, mayFold: boolean): Edit | Conflict {
  if (ours.start !== theirs.start || ours.end !== theirs.end) return { clean: false, reason: "overlap" };
  const longer = ours.lines.length > theirs.lines.length ? ours : theirs;
  const shorter = longer === ours ? theirs : ours;
  const bothAppend = ours.start === baseLength;
  // An append that starts with all of the other side's has that change in it too.
  const isSame =
    startsWith(longer.lines, shorter.lines) && (bothAppend || longer.lines.length === shorter.lines.length);
  if (isSame) return mayFold ? longer : { clean: false, reason: "same_change" };
  // A line in both appends may be one line that a side copied from the other, which keeping both would double.
  if (!bothAppend || shareALine(ours.lines, theirs.lines)) return { clean: false, reason: "overlap" };
  return { ...ours, lines: [...theirs.lines, ...ours.lines] };
}

/** Whether at least one line that neither edit could have meant lies between them. */
function isClearlyBefore(first: Edit, second: Edit): boolean {
  return first.end < second.earliestStart;
}

/** Both sides' edits as one list, in order. */
function mergeEdits(ours: Edit[], theirs: Edit[], baseLength: number, mayFold: boolean): Edit[] | Conflict {
  const merged: Edit[] = [];
  let ourIndex = 0;
  let theirIndex = 0;
  for (;;) {
    const ourEdit = ours[ourIndex];
    const theirEdit = theirs[theirIndex];
    if (ourEdit === undefined || theirEdit === undefined) {
      return [...merged, ...ours.slice(ourIndex), ...theirs.slice(theirIndex)];
    }
    if (isClearlyBefore(ourEdit, theirEdit)) {
      merged.push(ourEdit);
      ourIndex++;
    } else if (isClearlyBefore(theirEdit, ourEdit)) {
      merged.push(theirEdit);
      theirIndex++;
    } else {
      const joined = joinEdits(ourEdit, theirEdit, baseLength, mayFold);
      if ("reason" in joined) return joined;
      merged.push(joined);
      ourIndex++;
      theirIndex++;
    }
  }
}

/**
 * Merges two texts that were each made from `base`. As in git, changes to the same or to neighbouring lines conflict.
 * Unlike in git, two appends at the end are both kept, with theirs first, unless they share a line.
 */
export function mergeText(base: string, ours: string, theirs: string, options: MergeOptions = {}): MergeResult {
  if (ours === base) return { clean: true, text: theirs };
  if (theirs === base) return { clean: true, text: ours };
  if (Math.max(base.length, ours.length, theirs.length) > MAX_MERGED_CHARS)
    return { clean: false, reason: "too_large" };

  const { lines, restore } = normalize({ base, ours, theirs });
  const ourEdits = computeEdits(lines.base, lines.ours);
  const theirEdits = computeEdits(lines.base, lines.theirs);
  const edits = mergeEdits(ourEdits, theirEdits, lines.base.length, options.sameChange !== "conflict");
  if ("reason" in edits) return edits;

  const text = restore(applyEdits(lines.base, edits));
  const isJson = options.path?.toLowerCase().endsWith(".json") ?? false;
  if (isJson && breaksJson(text, ours, theirs)) return { clean: false, reason: "invalid_json" };
  return { clean: true, text };
}

// The three-way merge of `@noclobber/merge`, made safe to repeat after a pass was interrupted.
import { diffLines, type MergeResult, mergeText, splitLines } from "@noclobber/merge";

export type MergeTexts = (path: string, ancestor: string, ours: string, theirs: string) => MergeResult;

/** Blank lines and lone punctuation, such as a closing brace, are shared by chance and prove nothing. */
export function hasWords(line: string): boolean {
  return /[\p{L}\p{N}]/u.test(line);
}

/** The numbers of the lines that a change removed from the earlier text, and of those that it added to the later one. */
function changedLines(before: readonly string[], after: readonly string[]): { removed: number[]; added: number[] } {
  const range = (start: number, length: number): number[] => Array.from({ length }, (_, offset) => start + offset);
  const hunks = diffLines(before, after);
  return {
    removed: hunks.flatMap(({ beforeStart, beforeLength }) => range(beforeStart, beforeLength)),
    added: hunks.flatMap(({ afterStart, afterLength }) => range(afterStart, afterLength)),
  };
}

/** Whether `whole` has every line that `part` added, in its place, and none of those that it removed. */
function includesChanges(ancestor: string, part: string, whole: string): boolean {
  const ancestorLines = splitLines(ancestor);
  const partLines = splitLines(part);
  const wholeLines = splitLines(whole);
  const partChanges = changedLines(ancestorLines, partLines);
  // A change that only removes lines looks the same as one whose lines the other side rewrote, and that is a real
  // conflict.
  if (!partChanges.added.some((line) => hasWords(partLines[line] as string))) return false;
  const missing = new Set(changedLines(partLines, wholeLines).removed);
  const removedInWhole = new Set(changedLines(ancestorLines, wholeLines).removed);
  return (
    partChanges.added.every((line) => !missing.has(line)) &&
    partChanges.removed.every((line) => removedInWhole.has(line))
  );
}

/**
 * An interrupted pass may have delivered a text, or a merge, without recording that it did. The next pass then finds
 * the same new lines on both sides, next to other changes. That looks like a conflict, unless one text is seen to
 * include all the changes of the other.
 */
export const mergeTexts: MergeTexts = (path, ancestor, ours, theirs) => {
  const result = mergeText(ancestor, ours, theirs, { path });
  if (result.clean || result.reason !== "overlap") return result;
  if (includesChanges(ancestor, ours, theirs)) return { clean: true, text: theirs };
  return includesChanges(ancestor, theirs, ours) ? { clean: true, text: ours } : result;
};

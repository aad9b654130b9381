// Recognises a stale edit: a program read a file, sync replaced it, and the program saved what it had read plus its own
// change. To the planner that is an ordinary edit, which happens to undo all that sync had brought.
import { splitLines } from "@noclobber/merge";
import type { History } from "./history.js";
import { hasWords } from "./merge.js";

export interface StaleEdit {
  /** The text that the edit was made from. */
  readonly madeFrom: string;
  /** The lines that sync had brought, and that the edit lacks. */
  readonly dropped: readonly string[];
  /** The lines that sync had taken away, and that the edit has. */
  readonly revived: readonly string[];
  /**
   * Whether the edit only repeats a change that sync has already undone once, which shows that the change is intended.
   */
  readonly isRepeat: boolean;
}

export type FindStaleEdit = (history: History, edited: string) => StaleEdit | null;

/** How often each line with words occurs, whatever its indentation and line end. */
type LineCounts = ReadonlyMap<string, number>;

/**
 * The search for rewritten lines compares each dropped line with each added one. Past this many pairs, it is skipped.
 */
const MAX_COMPARISONS = 1_000_000;

function countLines(text: string): LineCounts {
  const counts = new Map<string, number>();
  for (const line of splitLines(text)) {
    const trimmed = line.trim();
    if (hasWords(trimmed)) counts.set(trimmed, (counts.get(trimmed) ?? 0) + 1);
  }
  return counts;
}

/** The lines that occur more often in `text` than in `baseline`. */
function extraLines(text: LineCounts, baseline: LineCounts): string[] {
  return [...text].filter(([line, count]) => count > (baseline.get(line) ?? 0)).map(([line]) => line);
}

function splitWords(line: string): string[] {
  return line.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
}

function isSubsequence(part: readonly string[], whole: readonly string[]): boolean {
  let matched = 0;
  for (const word of whole) {
    if (word === part[matched]) matched++;
  }
  return matched === part.length;
}

/** Whether some line lives on, word for word, in a new one: a task was ticked off, or a sentence was continued. */
function isAnyRewritten(lines: readonly string[], newLines: readonly string[]): boolean {
  if (lines.length * newLines.length > MAX_COMPARISONS) return false;
  const rewrites = newLines.map(splitWords);
  return lines.map(splitWords).some((words) => rewrites.some((rewrite) => isSubsequence(words, rewrite)));
}

/**
 * The lines that an edit undoes, if it was plainly made from the `earlier` text and not from the `latest`. Otherwise
 * null.
 */
function findUndoneLines(
  edited: LineCounts,
  earlier: LineCounts,
  latest: LineCounts,
): Pick<StaleEdit, "dropped" | "revived"> | null {
  const brought = extraLines(latest, earlier);
  const takenAway = extraLines(earlier, latest);
  const newToTheFile = brought.filter((line) => !earlier.has(line));
  // One line that only the latest text had shows that its writer saw that text.
  if (newToTheFile.some((line) => edited.has(line))) return null;
  if (isAnyRewritten(newToTheFile, extraLines(edited, earlier))) return null;
  // An edit that lacks more than half of the earlier lines was written afresh, and not from either text.
  if (2 * extraLines(earlier, edited).length > earlier.size) return null;

  const dropped = brought.filter((line) => (edited.get(line) ?? 0) < (latest.get(line) ?? 0));
  const revived = takenAway.filter((line) => (edited.get(line) ?? 0) > (latest.get(line) ?? 0));
  // If sync changed a line and the edit has a third wording, the edit could have been made from either text.
  const isCloser = dropped.length + revived.length > takenAway.length - revived.length;
  return isCloser ? { dropped, revived } : null;
}

/**
 * Returns null unless the edit was plainly made from a text that sync replaced. If several fit, the most similar wins.
 */
export const findStaleEdit: FindStaleEdit = ({ texts, repairedLines }, editedText) => {
  const edited = countLines(editedText);
  const latest = countLines(texts.at(-1) ?? "");
  const distanceTo = (counts: LineCounts): number =>
    extraLines(edited, counts).length + extraLines(counts, edited).length;
  const repaired = new Set(repairedLines);
  let nearest: StaleEdit | null = null;
  let nearestDistance = Number.POSITIVE_INFINITY;
  for (const madeFrom of texts.slice(0, -1)) {
    const earlier = countLines(madeFrom);
    const undone = findUndoneLines(edited, earlier, latest);
    const distance = distanceTo(earlier);
    if (undone === null || distance > nearestDistance) continue;
    // A program that reads straight after its own save misses the repair too. Its next save then adds new lines, and so
    // is no repeat.
    const addsNothing = extraLines(edited, earlier).length === 0;
    const isRepeat = addsNothing && [...undone.dropped, ...undone.revived].every((line) => repaired.has(line));
    nearest = { madeFrom, ...undone, isRepeat };
    nearestDistance = distance;
  }
  return nearest;
};

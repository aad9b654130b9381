import { diffArrays } from "diff";

/** A run of lines that was replaced by another run. Lines count from 0, and either length may be 0. */
export interface Hunk {
  readonly beforeStart: number;
  readonly beforeLength: number;
  readonly afterStart: number;
  readonly afterLength: number;
}

/**
 * The diff's time is quadratic in the edits that it finds. Only lines that occur in both texts count here, so it takes
 * a large reordering to pass this limit. Past it, the diff is coarser than it could be, but still right.
 */
const MAX_EDITS = 2000;

/** A line that did not change: its number before, and its number after. */
type Match = readonly [before: number, after: number];

/** A text's lines, each with its line end. */
export function splitLines(text: string): string[] {
  return text.match(/[^\n]*\n|[^\n]+$/g) ?? [];
}

/** The numbers of those lines, from `start` up to `end`, that the other text has too. No other line can match. */
function sharedLines(lines: readonly string[], start: number, end: number, otherLines: readonly string[]): number[] {
  const inOther = new Set(otherLines);
  const numbers: number[] = [];
  for (let line = start; line < end; line++) {
    if (inOther.has(lines[line] as string)) numbers.push(line);
  }
  return numbers;
}

/** The unchanged lines between the first `head` lines and the last `tail` lines. */
function matchLines(before: readonly string[], after: readonly string[], head: number, tail: number): Match[] {
  const beforeEnd = before.length - tail;
  const afterEnd = after.length - tail;
  const beforeLines = sharedLines(before, head, beforeEnd, after.slice(head, afterEnd));
  const afterLines = sharedLines(after, head, afterEnd, before.slice(head, beforeEnd));
  const changes = diffArrays(
    beforeLines.map((line) => before[line]),
    afterLines.map((line) => after[line]),
    { maxEditLength: MAX_EDITS },
  );

  const matches: Match[] = [];
  let beforeIndex = 0;
  let afterIndex = 0;
  for (const { added, removed, count } of changes ?? []) {
    if (!added && !removed) {
      for (let offset = 0; offset < count; offset++)
        matches.push([beforeLines[beforeIndex + offset] as number, afterLines[afterIndex + offset] as number]);
    }
    if (!added) beforeIndex += count;
    if (!removed) afterIndex += count;
  }
  return matches;
}

/** The hunks that turn one list of lines into another, in order. At least one unchanged line lies between two hunks. */
export function diffLines(before: readonly string[], after: readonly string[]): Hunk[] {
  const shortest = Math.min(before.length, after.length);
  let head = 0;
  while (head < shortest && before[head] === after[head]) head++;
  let tail = 0;
  while (head + tail < shortest && before.at(-1 - tail) === after.at(-1 - tail)) tail++;

  const hunks: Hunk[] = [];
  const startOfTail: Match = [before.length - tail, after.length - tail];
  let beforeStart = head;
  let afterStart = head;
  for (const [beforeLine, afterLine] of [...matchLines(before, after, head, tail), startOfTail]) {
    const beforeLength = beforeLine - beforeStart;
    const afterLength = afterLine - afterStart;
    if (beforeLength > 0 || afterLength > 0) hunks.push({ beforeStart, beforeLength, afterStart, afterLength });
    beforeStart = beforeLine + 1;
    afterStart = afterLine + 1;
  }
  return hunks;
}

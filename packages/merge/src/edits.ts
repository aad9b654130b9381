import { diffLines, type Hunk } from "./diff.js";

/** One side's change to the base: the lines from `start` up to `end` are replaced by `lines`. */
export interface Edit {
  readonly start: number;
  readonly end: number;
  readonly lines: readonly string[];
  /**
   * Among repeated lines, an insertion or a deletion gives the same text at several places, and a diff cannot tell which
   * was meant. `start` is the last of those places, and this is the first.
   */
  readonly earliestStart: number;
}

/** The edit for a hunk, which may slide over the unchanged lines from `floor` up to `ceiling` of the base. */
function hunkToEdit(
  hunk: Hunk,
  base: readonly string[],
  side: readonly string[],
  floor: number,
  ceiling: number,
): Edit {
  const { beforeStart, beforeLength, afterStart, afterLength } = hunk;
  let slideUp = 0;
  let slideDown = 0;
  if (beforeLength === 0 || afterLength === 0) {
    const isInsertion = beforeLength === 0;
    const text = isInsertion ? side : base;
    const first = isInsertion ? afterStart : beforeStart;
    const length = beforeLength + afterLength;
    while (
      beforeStart + beforeLength + slideDown < ceiling &&
      text[first + slideDown] === text[first + length + slideDown]
    )
      slideDown++;
    while (beforeStart - slideUp > floor && text[first - slideUp - 1] === text[first + length - slideUp - 1]) slideUp++;
  }
  return {
    start: beforeStart + slideDown,
    end: beforeStart + beforeLength + slideDown,
    lines: side.slice(afterStart + slideDown, afterStart + afterLength + slideDown),
    earliestStart: beforeStart - slideUp,
  };
}

/** What one side did to the base, in order. */
export function computeEdits(base: readonly string[], side: readonly string[]): Edit[] {
  const hunks = diffLines(base, side);
  return hunks.map((hunk, index) => {
    const previous = hunks[index - 1];
    const floor = previous === undefined ? 0 : previous.beforeStart + previous.beforeLength;
    const ceiling = hunks[index + 1]?.beforeStart ?? base.length;
    return hunkToEdit(hunk, base, side, floor, ceiling);
  });
}

/** Applies edits that are in order and do not overlap. */
export function applyEdits(base: readonly string[], edits: readonly Edit[]): string {
  const parts: string[] = [];
  let copiedUpTo = 0;
  for (const { start, end, lines } of edits) {
    parts.push(base.slice(copiedUpTo, start).join(""), lines.join(""));
    copiedUpTo = end;
  }
  parts.push(base.slice(copiedUpTo).join(""));
  return parts.join("");
}

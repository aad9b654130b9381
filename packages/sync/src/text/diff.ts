import { FILE_HEADERS_ONLY, formatPatch, structuredPatch } from "diff";

const CONTEXT_LINES = 3;
/** The diff's time grows with the square of the number of changed lines. */
const MAX_CHANGED_LINES = 10_000;

/**
 * A unified diff of one file. A version that is binary or too long is passed as null, and the result then only says
 * that they differ.
 */
export function unifiedDiff(path: string, before: string | null, after: string | null, isDeleted: boolean): string {
  const from = `a/${path}`;
  const to = isDeleted ? "/dev/null" : `b/${path}`;
  if (before === null || after === null)
    return `Files ${from} and ${to} differ, and are binary or too long to compare.\n`;
  const options = { context: CONTEXT_LINES, maxEditLength: MAX_CHANGED_LINES };
  const patch = structuredPatch(from, to, before, after, undefined, undefined, options);
  if (patch === undefined) return `Files ${from} and ${to} differ in too many lines to compare.\n`;
  return formatPatch(patch, FILE_HEADERS_ONLY);
}

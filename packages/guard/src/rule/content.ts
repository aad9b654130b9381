// What a file holds, and how two contents are compared line by line.
import { diffLines, splitLines } from "@noclobber/merge";

/** What a file holds: its text, the hash of a binary or huge file, or `null` if there is no file. */
export type Content = string | { readonly hash: string } | null;

/** A line of a file, with no line ending. `number` counts from 1. */
export interface NumberedLine {
  readonly number: number;
  readonly text: string;
}

export function isSameContent(left: Content, right: Content): boolean {
  return isHashOnly(left) && isHashOnly(right) ? left.hash === right.hash : left === right;
}

/** Whether the content is known by its hash alone. */
export function isHashOnly(content: Content | undefined): content is { readonly hash: string } {
  return typeof content === "object" && content !== null;
}

/** The lines of a text, with their endings. Other content has none. */
export function linesOf(content: Content): string[] {
  return typeof content === "string" ? splitLines(content) : [];
}

export function withoutEnding(line: string): string {
  return line.replace(/\r?\n$/, "");
}

/** Lines are compared in this form, since a change of white space alone is nobody's work. */
export function withoutSpace(text: string): string {
  return text.replace(/\s+/g, "");
}

/** The text without what code formatters change: white space, quotes, commas, semicolons and parentheses. */
export function withoutStyle(text: string): string {
  return text.replace(/[\s"',;()]+/g, "");
}

/** Whether two texts have the same words and signs, in any style and order, as after a formatter that also sorts imports. */
export function isRestyled(before: string, after: string): boolean {
  const tokensOf = (text: string): string => (text.match(/\w+|[^\s"',;()]/g) ?? []).sort().join(" ");
  return withoutStyle(before).length === withoutStyle(after).length && tokensOf(before) === tokensOf(after);
}

/** A run of changed lines. Positions count from 0, and the ends are exclusive. */
export interface Difference {
  readonly beforeStart: number;
  readonly beforeEnd: number;
  readonly afterStart: number;
  readonly afterEnd: number;
  /** Whether only line breaks and blank lines changed. */
  readonly cosmetic: boolean;
}

/** The differences between two lists of lines. Lines that differ only in white space count as equal. */
export function diffIgnoringSpace(before: readonly string[], after: readonly string[]): Difference[] {
  const beforeKeys = before.map(withoutSpace);
  const afterKeys = after.map(withoutSpace);
  return diffLines(beforeKeys, afterKeys).map(({ beforeStart, beforeLength, afterStart, afterLength }) => {
    const beforeEnd = beforeStart + beforeLength;
    const afterEnd = afterStart + afterLength;
    const cosmetic =
      beforeKeys.slice(beforeStart, beforeEnd).join("") === afterKeys.slice(afterStart, afterEnd).join("");
    return { beforeStart, beforeEnd, afterStart, afterEnd, cosmetic };
  });
}

/** The lines that a change added and removed, leaving out blank lines and changes of white space. */
export function changedLines(before: Content, after: Content): { added: NumberedLine[]; removed: NumberedLine[] } {
  const beforeLines = linesOf(before);
  const afterLines = linesOf(after);
  const hunks = diffIgnoringSpace(beforeLines, afterLines).filter(({ cosmetic }) => !cosmetic);
  return {
    added: hunks.flatMap(({ afterStart, afterEnd }) => nonBlankLines(afterLines, afterStart, afterEnd)),
    removed: hunks.flatMap(({ beforeStart, beforeEnd }) => nonBlankLines(beforeLines, beforeStart, beforeEnd)),
  };
}

function nonBlankLines(lines: readonly string[], start: number, end: number): NumberedLine[] {
  return lines
    .slice(start, end)
    .map((line, offset) => ({ number: start + offset + 1, text: withoutEnding(line) }))
    .filter(({ text }) => text.trim() !== "");
}

/** How often each line occurs, by its form without white space. */
export function countLines(content: Content): Map<string, number> {
  const counts = new Map<string, number>();
  for (const key of linesOf(content).map(withoutSpace)) counts.set(key, (counts.get(key) ?? 0) + 1);
  return counts;
}

// Tells whether lost lines are still missing from a file, and puts them back into its text.
import { countLines, diffIgnoringSpace, linesOf, type NumberedLine, withoutSpace } from "../rule/content.js";
import { align, type View } from "../rule/view.js";
import { isTrivial } from "./lines.js";

/** This many lines are kept on each side of lost ones, to find their place in a file that has changed since. */
const CONTEXT_LINES = 12;
const BYTE_ORDER_MARK = "\ufeff";

/** The part of a file around some lost lines, as it was before they were lost. */
export interface LostRegion {
  /** The lines around and between the runs, without the runs. */
  readonly context: readonly string[];
  /** Each run of lost lines, and how many lines of `context` come before it. */
  readonly runs: readonly { readonly position: number; readonly lines: readonly string[] }[];
  /** How often the file held each lost line that is not trivial, by its form without white space. */
  readonly counts: ReadonlyMap<string, number>;
}

export function extractLostRegion(view: View | undefined, current: string, lost: readonly NumberedLine[]): LostRegion {
  const lines = linesOf(current);
  const numbers = new Set(lost.map(({ number }) => number));
  // The blank lines and brackets that came with the lost lines belong to them, though the rule does not count them.
  const fillers = align(view, current).filter(({ state, text }) => state === "added" && isTrivial(text));
  for (const { number } of [...fillers, ...fillers.toReversed()])
    if (numbers.has(number - 1) || numbers.has(number + 1)) numbers.add(number);
  for (const [index, { number }] of lost.entries()) {
    const previous = lost[index - 1]?.number ?? number;
    if (lines.slice(previous, number - 1).every(isTrivial))
      for (let between = previous; between < number; between++) numbers.add(between);
  }

  const start = Math.max(0, (lost[0]?.number ?? 1) - 1 - CONTEXT_LINES);
  const context: string[] = [];
  const runs: { position: number; lines: string[] }[] = [];
  for (const [offset, line] of lines.slice(start, (lost.at(-1)?.number ?? 0) + CONTEXT_LINES).entries()) {
    const run = runs.at(-1);
    if (!numbers.has(start + offset + 1)) context.push(line);
    else if (run?.position === context.length) run.lines.push(line);
    else runs.push({ position: context.length, lines: [line] });
  }
  const countsInFile = countLines(current);
  const keys = lost.filter(({ text }) => !isTrivial(text)).map(({ text }) => withoutSpace(text));
  // The copy lets go of the file's text, of which these lines are slices.
  return structuredClone({ context, runs, counts: new Map(keys.map((key) => [key, countsInFile.get(key) ?? 1])) });
}

/** What was lost: some lines, or only the removal of some. */
export interface LostWork {
  readonly region: LostRegion;
  readonly revived: readonly string[];
}

/** `counts` is `countLines` of the file as it is now. */
export function isStillMissing({ region, revived }: LostWork, counts: ReadonlyMap<string, number>): boolean {
  if (region.counts.size === 0) return revived.some((line) => counts.has(withoutSpace(line)));
  return [...region.counts].some(([key, count]) => (counts.get(key) ?? 0) < count);
}

/** The text with the missing lines back in, and without the older lines that they had replaced. */
export function repairText(text: string, { region, revived }: LostWork): string {
  const mark = text.startsWith(BYTE_ORDER_MARK) ? BYTE_ORDER_MARK : "";
  const lines = linesOf(text.slice(mark.length));
  const ending = lines[0]?.endsWith("\r\n") ? "\r\n" : "\n";
  const counts = countLines(text);
  const isPresent = (line: string): boolean => {
    const key = withoutSpace(line);
    return !isTrivial(line) && (counts.get(key) ?? 0) >= (region.counts.get(key) ?? 1);
  };
  const obsolete = new Set(revived.map(withoutSpace).filter((key) => counts.get(key) === 1));
  const isObsolete = (line: string): boolean => obsolete.has(withoutSpace(line));

  const mapPosition = createPositionMap(lines, region.context, isObsolete);
  const insertions = new Map<number, string[]>();
  for (const run of region.runs) {
    const missing = run.lines.some(isPresent)
      ? run.lines.filter((line) => !isTrivial(line) && !isPresent(line))
      : run.lines;
    const position = mapPosition(run.position);
    insertions.set(position, [
      ...(insertions.get(position) ?? []),
      ...missing.map((line) => line.replace(/\n?$/, ending)),
    ]);
  }
  const result = [...lines, ""].flatMap((line, index) => [
    ...(insertions.get(index) ?? []),
    ...(line === "" || isObsolete(line) ? [] : [line]),
  ]);
  return (
    mark +
    result.map((line, index) => (line.endsWith("\n") || index === result.length - 1 ? line : line + ending)).join("")
  );
}

/** Maps a position among the lines of `context` to one among `lines`. */
function createPositionMap(
  lines: readonly string[],
  context: readonly string[],
  isObsolete: (line: string) => boolean,
): (position: number) => number {
  const hunks = diffIgnoringSpace(context, lines);
  return (position) => {
    const hunk = hunks.findLast(({ beforeStart }) => beforeStart <= position);
    if (hunk === undefined) return position;
    const { beforeStart, beforeEnd, afterStart, afterEnd } = hunk;
    if (position > beforeEnd) return afterEnd + position - beforeEnd;
    const replaced = lines.slice(afterStart, afterEnd).findIndex(isObsolete);
    if (replaced !== -1) return afterStart + replaced;
    // With nothing to go by before it, count back from the next line that matches, or from the end of the file.
    if (beforeStart === 0) return Math.max(afterStart, afterEnd - (beforeEnd - position));
    return Math.min(afterEnd, afterStart + position - beforeStart);
  };
}

// A view is what one agent knows of one file. These pure functions keep it up to date as the agent reads and writes.
import type { ShownContent } from "../events.js";
import {
  type Content,
  changedLines,
  diffIgnoringSpace,
  isHashOnly,
  linesOf,
  withoutSpace,
  withoutStyle,
} from "./content.js";

export interface View {
  /** The file as the agent believes it to be: what it was shown, plus its own changes. It is the base of a merge. */
  readonly content: Content;
  /** The runs of lines in `content` that the agent was never shown, as `[start, end)` from 0. A whole view has none. */
  readonly unread: readonly (readonly [start: number, end: number])[];
}

/** What git's HEAD has for the file. It is a function because asking git is slow, and seldom needed. */
export type CommittedLookup = () => Content;

/** A line of a file or of a view, once the two are lined up. */
export interface AlignedLine {
  /** `added` and `removed` are other people's changes since the view. A removed line is not in the file. */
  readonly state: "seen" | "unread" | "added" | "removed";
  /** The line as the view has it, which can differ from the file's in white space. */
  readonly text: string;
  /** The position in the file, from 1. For a removed line, that of the line which now follows it. */
  readonly number: number;
  /** Whether the line is part of a change of white space alone. */
  readonly cosmetic?: boolean;
}

type KnownLine = Pick<AlignedLine, "state" | "text">;

/** Read tools cut very long lines short, so a line counts as shown if this much of it was. */
const COMPARED_CHARS = 500;

export function wholeView(content: Content): View {
  return { content, unread: [] };
}

/** Lines up a view with the file as it is now. With no view, every line is unread. */
export function align(view: View | undefined, current: Content): AlignedLine[] {
  const lines = linesOf(current);
  if (view === undefined) return lines.map((text, index) => ({ state: "unread", text, number: index + 1 }));
  const known = linesOf(view.content);
  const isUnread = new Uint8Array(known.length);
  for (const [start, end] of view.unread) isUnread.fill(1, start, end);

  const aligned: AlignedLine[] = [];
  let position = 0;
  let number = 1;
  const keepUntil = (end: number): void => {
    for (const text of known.slice(position, end))
      aligned.push({ state: isUnread[position++] ? "unread" : "seen", text, number: number++ });
  };
  for (const hunk of view.content === current ? [] : diffIgnoringSpace(known, lines)) {
    const { cosmetic } = hunk;
    keepUntil(hunk.beforeStart);
    // Unread lines that were only wrapped anew are still unread.
    const isStillUnread = cosmetic && isUnread.subarray(hunk.beforeStart, hunk.beforeEnd).includes(1);
    for (const text of known.slice(hunk.beforeStart, hunk.beforeEnd))
      if (!isUnread[position++] && !isStillUnread) aligned.push({ state: "removed", text, number, cosmetic });
    for (const text of lines.slice(hunk.afterStart, hunk.afterEnd))
      aligned.push({ state: isStillUnread ? "unread" : "added", text, number: number++, cosmetic });
  }
  keepUntil(known.length);
  return aligned;
}

function buildView(aligned: readonly KnownLine[]): View {
  const known = aligned.filter(({ state }) => state !== "added");
  const unread: [number, number][] = [];
  for (const [index, { state }] of known.entries()) {
    if (state !== "unread") continue;
    const run = unread.at(-1);
    if (run?.[1] === index) run[1]++;
    else unread.push([index, index + 1]);
  }
  const terminatedLines = known.map(({ text }, index) =>
    index === known.length - 1 || text.endsWith("\n") ? text : `${text}\n`,
  );
  return { content: terminatedLines.join(""), unread };
}

/** The lines in the file that are someone else's work and that the agent has not seen. */
export function linesAtRisk(
  aligned: readonly AlignedLine[],
  current: Content,
  committed: CommittedLookup,
): AlignedLine[] {
  const candidates = aligned.filter(
    ({ state, text, cosmetic }) => (state === "unread" || (state === "added" && !cosmetic)) && text.trim() !== "",
  );
  if (candidates.every(({ state }) => state === "added")) return candidates;
  const uncommitted = uncommittedLineNumbers(current, committed());
  return candidates.filter(({ state, number }) => state === "added" || uncommitted.has(number));
}

function uncommittedLineNumbers(current: Content, committed: Content): Set<number> {
  return new Set(current === committed ? [] : changedLines(committed, current).added.map(({ number }) => number));
}

/** The view after a read tool showed all or part of the file. */
export function viewAfterRead(view: View | undefined, current: Content, shown: ShownContent): View | undefined {
  const { text, whole, firstLine } = shown;
  if (text === undefined || isHashOnly(current)) return wholeView(current);
  // What the model saw counts, and not what is on disk by now.
  const keysOf = (content: Content): string => linesOf(content).map(comparisonKey).join("");
  if (whole) return wholeView(text === current || keysOf(text) === keysOf(current) ? current : text);
  const lines = linesOf(text);
  const keys = new Set(lines.map(comparisonKey));
  const isInRange = (number: number): boolean =>
    firstLine === undefined || (number >= firstLine && number < firstLine + lines.length);
  return viewAfterShowingLines(view, current, (line) => isInRange(line.number) && keys.has(comparisonKey(line.text)));
}

/** The view after a command that names the file printed `output`. */
export function viewAfterOutput(view: View | undefined, current: Content, output: string): View | undefined {
  // Nobody can read a binary file line by line, so looking at it in any way is enough.
  if (typeof current !== "string") return current === null ? view : wholeView(current);
  const body = current.trim();
  if (body === "" || (body.includes("\n") && body === output.trim())) return wholeView(current);
  const keys = new Set(linesOf(output).flatMap(withoutPrefixes).map(comparisonKey));
  // `cat` joins a last line that has no ending to whatever is printed next.
  const isPrintedWhole = !current.endsWith("\n") && body.includes("\n") && output.includes(body);
  return viewAfterShowingLines(view, current, ({ state, text }) =>
    isPrintedWhole && state !== "removed" ? true : keys.has(comparisonKey(text)),
  );
}

/** A line of output as it is, and without the prefixes that `cat -n`, `nl`, `grep` and `diff` add. */
function withoutPrefixes(line: string): string[] {
  const prefixes = [/^\s*\d+[\t:-]/, /^[^:]+:/, /^[^:]+:\d+:/, /^\+/];
  return [line, ...prefixes.filter((prefix) => prefix.test(line)).map((prefix) => line.replace(prefix, ""))];
}

function comparisonKey(line: string): string {
  return withoutSpace(line).slice(0, COMPARED_CHARS);
}

/** The view once the lines that pass `wasShown` count as seen. */
function viewAfterShowingLines(
  view: View | undefined,
  current: Content,
  wasShown: (line: AlignedLine) => boolean,
): View | undefined {
  const aligned = align(view, current);
  const lines = linesOf(current);
  const isBlank = (number: number): boolean => (lines[number - 1] ?? "").trim() === "";
  const inFile = aligned.filter(({ state }) => state !== "removed");
  const shown = new Set(inFile.filter((line) => !isBlank(line.number) && wasShown(line)).map(({ number }) => number));
  if (shown.size === 0) return view;
  if (inFile.every(({ number }) => shown.has(number) || isBlank(number))) {
    // Every line was shown. If a removed line was shown too, it was removed after the read, and the view must keep it.
    const present = new Set(lines.map(withoutSpace));
    const wasRemovedAfterRead = (line: AlignedLine): boolean =>
      line.state === "removed" && line.text.trim() !== "" && !present.has(withoutSpace(line.text)) && wasShown(line);
    if (!aligned.some(wasRemovedAfterRead)) return wholeView(current);
  }

  const isVisible = (number: number): boolean => shown.has(number) || isBlank(number);
  const isReplaced = (number: number): boolean => shown.has(number) && inFile[number - 1]?.state === "added";
  return buildView(
    aligned.flatMap((line): KnownLine[] => {
      const { state, number } = line;
      if (state !== "removed") {
        const isSeen = shown.has(number) || (isBlank(number) && (shown.has(number - 1) || state === "unread"));
        return isSeen ? [{ state: "seen", text: lines[number - 1] ?? "" }] : [line];
      }
      // A removal is seen with the lines that replaced it, or with the lines on both sides of the gap.
      const isGapShown = isVisible(number - 1) && isVisible(number) && (shown.has(number - 1) || shown.has(number));
      return isReplaced(number) || (isGapShown && !wasShown(line)) ? [] : [line];
    }),
  );
}

/**
 * The view after the agent itself changed the file from `before` to `after`, by an edit or a command. It then knows
 * the lines that it wrote, and no more of the rest than it did.
 */
export function viewAfterChange(
  view: View | undefined,
  before: Content,
  after: Content,
  committed: CommittedLookup,
): View {
  const isUpToDate = view?.content === before && view.unread.length === 0;
  if (typeof before !== "string" || typeof after !== "string" || isUpToDate) return wholeView(after);
  const aligned = align(view, before);
  const beforeLines = linesOf(before);
  const afterLines = linesOf(after);
  let atRisk: Set<AlignedLine> | undefined;
  const isAtRisk = (line: AlignedLine): boolean => {
    atRisk ??= new Set(linesAtRisk(aligned, before, committed));
    return atRisk.has(line);
  };

  const result: KnownLine[] = [];
  let alignedIndex = 0;
  let afterIndex = 0;
  /** Takes the aligned lines up to a position in `before`, removed ones among them. */
  const takeUntil = (end: number): AlignedLine[] => {
    const start = alignedIndex;
    while (alignedIndex < aligned.length && (aligned[alignedIndex] as AlignedLine).number <= end) alignedIndex++;
    return aligned.slice(start, alignedIndex);
  };
  const keepUntil = (end: number): void => {
    for (const line of takeUntil(end)) {
      const text = line.state === "removed" ? undefined : afterLines[afterIndex++];
      const isRespaced = text !== undefined && text !== beforeLines[line.number - 1];
      result.push(isRespaced ? { state: line.state, text } : line);
    }
  };
  const written = new Set<string>();
  for (const hunk of diffIgnoringSpace(beforeLines, afterLines)) {
    keepUntil(hunk.beforeStart);
    const replaced = takeUntil(hunk.beforeEnd);
    for (const line of replaced) if (line.state === "removed") result.push(line);
    const inserted = afterLines.slice(hunk.afterStart, hunk.afterEnd);
    const origins = reformattedFrom(replaced, inserted);
    for (const [index, text] of inserted.entries()) {
      const state = origins[index]?.find(isAtRisk)?.state ?? "seen";
      result.push({ state, text });
      if (withoutStyle(text).length > 1) written.add(withoutSpace(text));
    }
    afterIndex = hunk.afterEnd;
  }
  keepUntil(Number.POSITIVE_INFINITY);
  // A line that someone removed and the agent wrote again must not be in the view twice.
  return buildView(result.filter(({ state, text }) => state !== "removed" || !written.has(withoutSpace(text))));
}

/**
 * For each inserted line, the replaced lines that it is a reformatted form of. Running a formatter over someone's
 * lines does not make them the agent's own.
 */
function reformattedFrom(replaced: readonly AlignedLine[], inserted: readonly string[]): AlignedLine[][] {
  const sources = replaced.filter(({ state }) => state !== "removed");
  const sourceKeys = sources.map(({ text }) => withoutStyle(text));
  const insertedKeys = inserted.map(withoutStyle);
  if (sourceKeys.join("") !== insertedKeys.join("")) {
    const byKey = new Map(sources.map((line, index) => [sourceKeys[index], [line]]));
    return insertedKeys.map((key) => (key === "" ? [] : (byKey.get(key) ?? [])));
  }
  // Without their style, both sides are the same string. So each inserted line comes from the replaced lines that
  // hold its stretch of that string.
  let source = 0;
  let sourceEnd = 0;
  let insertedEnd = 0;
  return insertedKeys.map((key) => {
    const firstSource = sourceEnd > insertedEnd ? source - 1 : source;
    insertedEnd += key.length;
    while (sourceEnd < insertedEnd) sourceEnd += (sourceKeys[source++] as string).length;
    return sources.slice(firstSource, source);
  });
}

/**
 * The view in which the unread lines that `committed` holds count as seen. Otherwise they would look like someone's
 * uncommitted work once the agent has moved the file or HEAD.
 */
export function viewWithCommitted(view: View | undefined, current: Content, committed: Content): View | undefined {
  if (typeof current !== "string") return view ?? (isHashOnly(committed) ? wholeView(committed) : undefined);
  const uncommitted = uncommittedLineNumbers(current, committed);
  return buildView(
    align(view, current).map((line) =>
      line.state === "unread" && !uncommitted.has(line.number) ? { ...line, state: "seen" } : line,
    ),
  );
}

// The rule: no agent removes or replaces someone else's work that it has not seen.
import { mergeText } from "@noclobber/merge";
import {
  type Content,
  changedLines,
  countLines,
  diffIgnoringSpace,
  isHashOnly,
  isSameContent,
  linesOf,
  type NumberedLine,
  withoutEnding,
  withoutSpace,
  withoutStyle,
} from "./content.js";
import { type AlignedLine, align, type CommittedLookup, linesAtRisk, type View } from "./view.js";

/** What the rule judges: one agent's change to one file. */
export interface RuleInput {
  readonly path: string;
  /** What the agent knows of the file, if anything. */
  readonly view: View | undefined;
  /** The file before the change. */
  readonly current: Content;
  /** The file after the change. It is `undefined` for an overwrite whose text is not known beforehand. */
  readonly next: Content | undefined;
  readonly committed: CommittedLookup;
  /**
   * `merge`: a whole write that can still be rewritten. `refuse`: an overwrite or a delete that can only be stopped.
   * `review`: a change that has happened, for which a refusal means that work was lost.
   */
  readonly mode: "merge" | "refuse" | "review";
  /** The texts that an edit asked to replace. The agent knows the lines that it quotes. */
  readonly quoted?: readonly string[] | undefined;
}

/** Someone else's work. Both lists are empty for a binary or huge file. */
export interface Work {
  readonly added: readonly NumberedLine[];
  readonly removed: readonly NumberedLine[];
}

/** The agent has not read the file, has read part of it, or read it before it changed; or a merge failed. */
export type RefusalReason =
  "unread" | "partly_read" | "stale" | "overlap" | "same_change" | "invalid_json" | "too_large";

export type Verdict =
  | { readonly kind: "pass" }
  | { readonly kind: "merge"; readonly text: string; readonly work: Work }
  | { readonly kind: "refuse"; readonly reason: RefusalReason; readonly work: Work };

export type Rule = (input: RuleInput) => Verdict;

const PASS: Verdict = { kind: "pass" };
const NO_LINES: Work = { added: [], removed: [] };

/** Decides whether a change destroys unseen work. It does no I/O. */
export function judge(input: RuleInput): Verdict {
  const { view, current, next, mode } = input;
  if (current === null) return PASS;
  if (isHashOnly(current)) return judgeByHash(input);
  // A whole view has no unread lines, though it may be out of date.
  const isWhole = view !== undefined && view.unread.length === 0;
  if (isWhole && view.content === current) return PASS;

  const aligned = align(view, current);
  const unseen = unseenWork(aligned.filter(({ cosmetic }) => !cosmetic));
  const destroyed = destroyedWork(input, aligned, unseen);
  if (mode !== "review" && typeof next === "string" && view !== undefined && !isEmpty(unseen)) {
    // Two agents that both raise a counter from 5 to 6 write the same text, and one update is lost.
    if (withoutSpace(next) === withoutSpace(current)) return { kind: "refuse", reason: "same_change", work: unseen };
    const keepsEverything = isEmpty(destroyed) && unseen.removed.length === 0;
    if (isWhole && !keepsEverything && !isHashOnly(view.content))
      return judgeMerge(input, { base: view.content, current, next }, unseen);
  }
  if (isEmpty(destroyed)) return PASS;
  return { kind: "refuse", reason: refusalReason(view), work: destroyed };
}

function refusalReason(view: View | undefined): RefusalReason {
  if (view === undefined) return "unread";
  return view.unread.length === 0 ? "stale" : "partly_read";
}

/** A binary or huge file has no lines, so the agent must know it as a whole. */
function judgeByHash({ view, current, next, committed }: RuleInput): Verdict {
  if (next !== undefined && isSameContent(next, current)) return PASS;
  if (isSameContent(view ? view.content : committed(), current)) return PASS;
  return { kind: "refuse", reason: view ? "stale" : "unread", work: NO_LINES };
}

/** Judges a whole write from a stale view, by merging it with what others did since. */
function judgeMerge(
  { path, mode }: RuleInput,
  { base, current, next }: { base: string | null; current: string; next: string },
  work: Work,
): Verdict {
  const merge = mergeText(base ?? "", next, current, { path, sameChange: "conflict" });
  if (!merge.clean) return { kind: "refuse", reason: merge.reason, work };
  if (merge.text === next) return PASS;
  // The model may know a line that its view lacks, such as one from a notice. Keeping both appends would double it.
  const theirAppend = new Set(appendedLines(base, current));
  if (appendedLines(base, next).some((line) => theirAppend.has(line)))
    return { kind: "refuse", reason: "overlap", work };
  return mode === "merge" ? { kind: "merge", text: merge.text, work } : { kind: "refuse", reason: "stale", work };
}

/** The lines that were added at the end, leaving out those with no word in them, such as a closing brace. */
function appendedLines(base: Content, text: Content): string[] {
  const baseLines = linesOf(base);
  const lines = linesOf(text);
  const last = diffIgnoringSpace(baseLines, lines).at(-1);
  const appended = last?.beforeEnd === baseLines.length ? lines.slice(last.afterStart) : [];
  return appended.filter((line) => /[\p{L}\p{N}]/u.test(line)).map(withoutSpace);
}

function isEmpty({ added, removed }: Work): boolean {
  return added.length === 0 && removed.length === 0;
}

function toNumberedLine({ number, text }: AlignedLine): NumberedLine {
  return { number, text: withoutEnding(text) };
}

function unseenWork(aligned: readonly AlignedLine[]): Work {
  const linesWithState = (wanted: AlignedLine["state"]): NumberedLine[] =>
    aligned.filter(({ state, text }) => state === wanted && text.trim() !== "").map(toNumberedLine);
  return { added: linesWithState("added"), removed: linesWithState("removed") };
}

/** The unseen lines that the change drops, and the unseen removals that it undoes. */
function destroyedWork(input: RuleInput, aligned: readonly AlignedLine[], unseen: Work): Work {
  const { current, next, committed, mode, quoted = [] } = input;
  if (typeof next !== "string") {
    const added = linesAtRisk(aligned, current, committed).map(toNumberedLine);
    return { added, removed: next === null ? [] : unseen.removed };
  }

  const countsBefore = countLines(current);
  const countsAfter = countLines(next);
  const gain = (text: string): number =>
    (countsAfter.get(withoutSpace(text)) ?? 0) - (countsBefore.get(withoutSpace(text)) ?? 0);
  const isQuoted = createQuotedMatcher(quoted);
  // A line that only moved is not gone. Afterwards, nor is one that a formatter restyled.
  const change = changedLines(current, next);
  const isRestyled = mode === "review" ? createRestyledMatcher(change.added) : () => false;
  const gone = change.removed.filter(({ text }) => gain(text) < 0);
  const goneNumbers = new Set(gone.map(({ number }) => number));
  const dropped = aligned.filter(({ number, text }) => goneNumbers.has(number) && !isQuoted(text));
  // A revived line is one that someone removed, and that this change puts back.
  const isRevived = ({ text }: NumberedLine): boolean =>
    gain(text) > 0 && (mode !== "review" || (quoted.length === 0 && !countsBefore.has(withoutSpace(text))));
  return {
    added: linesAtRisk(dropped, current, committed)
      .filter(({ text }) => !isRestyled(text))
      .map(toNumberedLine),
    removed: unseen.removed.filter(isRevived),
  };
}

/** Tests whether an edit quoted a line. An edit may start and end mid-line, so its first and last lines match as parts. */
function createQuotedMatcher(quoted: readonly string[]): (line: string) => boolean {
  const quotations = quoted.map((text) => text.split("\n").map(withoutSpace));
  const whole = new Set(quotations.flat());
  const parts = quotations.flatMap((lines) => [lines[0] ?? "", lines.at(-1) ?? ""]).filter((part) => part !== "");
  return (line) => whole.has(withoutSpace(line)) || parts.some((part) => withoutSpace(line).includes(part));
}

/** Searching for each lost line in all the new ones is quadratic, so past this many only equal lines are matched. */
const MAX_SEARCHED_LINES = 2000;
/** A shorter line, such as "B", turns up inside new text by chance. */
const MIN_SEARCHED_CHARS = 8;

/** Tests whether a line survives among the added ones in another style, perhaps wrapped or joined with others. */
function createRestyledMatcher(added: readonly NumberedLine[]): (line: string) => boolean {
  const keys = added.map(({ text }) => withoutStyle(text));
  const whole = new Set(keys);
  const joined = keys.length <= MAX_SEARCHED_LINES ? keys.join("") : "";
  return (line) => {
    const key = withoutStyle(line);
    return (
      whole.has(key) || (key === "" && keys.length > 0) || (key.length >= MIN_SEARCHED_CHARS && joined.includes(key))
    );
  };
}

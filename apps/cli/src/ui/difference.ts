// Differences and values, cut to a size that a page can show.

import type { Json } from "@noclobber/memory";
import { differenceOf } from "@noclobber/memory/internal";
import { truncate } from "@noclobber/text";
import type { Difference, DifferenceLine, KeyChange } from "@noclobber-apps/console/api";

const MAX_LINES = 40;
const MAX_LINE_CHARS = 600;
/** Where two long lines start alike, this much is kept before the first character that differs. */
const CONTEXT_CHARS = 80;
/** This much of the line's very start is kept too, since it names the field or the line. */
const LABEL_CHARS = 40;

function commonPrefixLength(left: string, right: string): number {
  let length = 0;
  while (length < left.length && left[length] === right[length]) length++;
  return length;
}

/** Also drops the start that a long line shares with its counterpart. Cutting only their ends could leave them looking the same. */
function shortenLine({ sign, text }: DifferenceLine, counterpart: DifferenceLine | undefined): DifferenceLine {
  const isLong = Math.max(text.length, counterpart?.text.length ?? 0) > MAX_LINE_CHARS;
  const from = commonPrefixLength(text, counterpart?.text ?? "") - CONTEXT_CHARS;
  const kept = isLong && from > LABEL_CHARS ? truncate(text, LABEL_CHARS) + text.slice(from) : text;
  return { sign, text: truncate(kept, MAX_LINE_CHARS) };
}

/** The line that this one replaces, or is replaced by, if they stand side by side. */
function findCounterpart(lines: readonly DifferenceLine[], index: number): DifferenceLine | undefined {
  const sign = lines[index]?.sign;
  const neighbour = lines[sign === "-" ? index + 1 : index - 1];
  return neighbour?.sign === sign ? undefined : neighbour;
}

/** Keeps the first lines of each sign, so that a long run of removed lines does not hide that others were added. */
export function cutDifference(lines: readonly DifferenceLine[], isWhole: boolean): Difference {
  if (isWhole) return { lines: [...lines], is_cut: false };
  const counts = { "-": 0, "+": 0 };
  const kept: DifferenceLine[] = [];
  for (const line of lines) {
    if (counts[line.sign] < MAX_LINES / 2) kept.push(line);
    counts[line.sign]++;
  }
  const shown = kept.map((line, index) => shortenLine(line, findCounterpart(kept, index)));
  return { lines: shown, is_cut: lines.some(({ text }, index) => text !== shown[index]?.text) };
}

interface ChangedKey {
  readonly key: string;
  readonly is_tool?: boolean;
  readonly old_value?: Json | undefined;
  readonly new_value?: Json | undefined;
}

export function describeKeyChange(
  { key, is_tool = false, old_value, new_value }: ChangedKey,
  isWhole = false,
): KeyChange {
  const lines = differenceOf(old_value, new_value).map(
    (line): DifferenceLine => ({ sign: line.startsWith("-") ? "-" : "+", text: line.slice(2) }),
  );
  return {
    key,
    is_tool,
    outcome: describeOutcome(old_value, new_value, lines),
    difference: cutDifference(lines, isWhole),
  };
}

function describeOutcome(before: Json | undefined, after: Json | undefined, lines: readonly DifferenceLine[]): string {
  if (lines.length === 0) return "unchanged";
  if (before === undefined) return "created";
  return after === undefined ? "deleted" : "changed";
}

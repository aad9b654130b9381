// Differences and values, cut to a size that a page can show.

import type { Json } from "@noclobber/memory";
import { differenceOf } from "@noclobber/memory/internal";
import { truncate } from "@noclobber/text";
import type { Difference, DifferenceLine, KeyChange } from "@noclobber-apps/console/api";

const MAX_LINES = 40;
const MAX_LINE_LENGTH = 600;
/** Where two long lines start alike, this much is kept before the first character that differs. */
const CONTEXT_LENGTH = 80;
/** So much of such a line's start is kept too, since it names the field or the line. */
const LABEL_LENGTH = 40;

function sharedStartLength(one: string, other: string): number {
  let length = 0;
  while (length < one.length && one[length] === other[length]) length++;
  return length;
}

/** Cutting only the ends of two long lines could leave them looking the same. */
function shortenLine({ sign, text }: DifferenceLine, counterpart: DifferenceLine | undefined): DifferenceLine {
  const isLong = Math.max(text.length, counterpart?.text.length ?? 0) > MAX_LINE_LENGTH;
  const from = sharedStartLength(text, counterpart?.text ?? "") - CONTEXT_LENGTH;
  const kept = isLong && from > LABEL_LENGTH ? truncate(text, LABEL_LENGTH) + text.slice(from) : text;
  return { sign, text: truncate(kept, MAX_LINE_LENGTH) };
}

/** The line that this one replaces, or is replaced by, if they stand side by side. */
function counterpartOf(lines: readonly DifferenceLine[], index: number): DifferenceLine | undefined {
  const sign = lines[index]?.sign;
  const neighbour = lines[sign === "-" ? index + 1 : index - 1];
  return neighbour?.sign === sign ? undefined : neighbour;
}

/** The first lines of each sign, so that a long run of removed lines does not hide that others were added. */
export function cutDifference(lines: readonly DifferenceLine[], isWhole: boolean): Difference {
  if (isWhole) return { lines: [...lines], is_cut: false };
  const counts = { "-": 0, "+": 0 };
  const first = lines.filter(({ sign }) => counts[sign]++ < MAX_LINES / 2);
  const shown = first.map((line, index) => shortenLine(line, counterpartOf(first, index)));
  return { lines: shown, is_cut: lines.some(({ text }, index) => text !== shown[index]?.text) };
}

interface Values {
  readonly key: string;
  readonly is_tool?: boolean;
  readonly old_value?: Json | undefined;
  readonly new_value?: Json | undefined;
}

export function keyChangeOf({ key, is_tool = false, old_value, new_value }: Values, isWhole = false): KeyChange {
  const lines = differenceOf(old_value, new_value).map(
    (line): DifferenceLine => ({ sign: line.startsWith("-") ? "-" : "+", text: line.slice(2) }),
  );
  return { key, is_tool, outcome: outcomeOf(old_value, new_value, lines), difference: cutDifference(lines, isWhole) };
}

function outcomeOf(before: Json | undefined, after: Json | undefined, lines: readonly DifferenceLine[]): string {
  if (lines.length === 0) return "unchanged";
  if (before === undefined) return "created";
  return after === undefined ? "deleted" : "changed";
}

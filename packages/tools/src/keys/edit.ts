// An exact replacement in text. It needs no earlier read, since it changes only the text that it quotes.

import type { Json } from "@noclobber/memory";
import { NoclobberError } from "@noclobber/memory/internal";
import { quote } from "@noclobber/text";

/**
 * Counts the occurrences of `part`, and stops at 2. Overlapping ones count too, since either could be the one meant.
 */
function countUpToTwo(text: string, part: string): number {
  const first = text.indexOf(part);
  if (first === -1) return 0;
  return text.includes(part, first + 1) ? 2 : 1;
}

/**
 * Returns the value with `oldText` replaced. That text must occur exactly once among all the strings in the value.
 * `name` is how an error refers to the value.
 */
export function replaceText(name: string, value: Json | undefined, oldText: string, newText: string): Json {
  if (value === undefined)
    throw new NoclobberError("not_found", `Nothing was written: there is no ${quote(name)} to edit.`);
  let matches = 0;
  const visit = (part: Json): Json => {
    if (typeof part === "string") {
      matches += countUpToTwo(part, oldText);
      return part.replace(oldText, () => newText);
    }
    if (typeof part !== "object" || part === null) return part;
    if (Array.isArray(part)) return part.map(visit);
    return Object.fromEntries(Object.entries(part).map(([field, member]) => [field, visit(member)]));
  };
  const result = visit(value);
  if (matches === 1) return result;
  if (matches === 0) {
    throw new NoclobberError(
      "not_found",
      `Nothing was written: ${quote(name)} does not have the text ${quote(oldText)}. Another agent may have changed it, so read it again.`,
    );
  }
  throw new NoclobberError(
    "invalid_option",
    `Nothing was written: ${quote(name)} has the text ${quote(oldText)} more than once. Quote more of what is around it.`,
  );
}

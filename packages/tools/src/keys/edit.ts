// An exact replacement in text. It needs no earlier read, since it changes only the text that it quotes.

import type { Json } from "@noclobber/memory";
import { NoclobberError } from "@noclobber/memory/internal";
import { quote } from "@noclobber/text";

/** 0, 1, or 2 for any more. Occurrences that overlap count too, since either could be the one meant. */
function occurrences(text: string, part: string): number {
  const first = text.indexOf(part);
  if (first === -1) return 0;
  return text.includes(part, first + 1) ? 2 : 1;
}

/** The value with `oldText` replaced, which must stand exactly once in all of its strings. `name` is for errors. */
export function edited(name: string, value: Json | undefined, oldText: string, newText: string): Json {
  if (value === undefined)
    throw new NoclobberError("not_found", `Nothing was written: there is no ${quote(name)} to edit.`);
  let found = 0;
  const visit = (part: Json): Json => {
    if (typeof part === "string") {
      found += occurrences(part, oldText);
      return part.replace(oldText, () => newText);
    }
    if (typeof part !== "object" || part === null) return part;
    if (Array.isArray(part)) return part.map(visit);
    return Object.fromEntries(Object.entries(part).map(([field, member]) => [field, visit(member)]));
  };
  const result = visit(value);
  if (found === 1) return result;
  if (found === 0) {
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

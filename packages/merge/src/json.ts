import { withoutBom } from "./encoding.js";

/** A string, and the colon that makes it a key. */
const STRING = /"[^"\\]*(?:\\.[^"\\]*)*"(\s*:)?/g;

/** How many keys a JSON text loses when it is parsed, because an object repeats them. Undefined if it does not parse. */
function countDuplicateKeys(text: string): number | undefined {
  // The reviver is also called for the whole value, which has no key.
  let parsedKeys = -1;
  try {
    JSON.parse(withoutBom(text), function (this: unknown, _key: string, value: unknown): unknown {
      if (!Array.isArray(this)) parsedKeys++;
      return value;
    });
  } catch {
    return undefined;
  }
  let writtenKeys = 0;
  for (const [, colon] of text.matchAll(STRING)) {
    if (colon !== undefined) writtenKeys++;
  }
  return writtenKeys - parsedKeys;
}

/**
 * Whether two good JSON texts were merged into one that does not parse, or in which one side's key hides the other's.
 * A side that is not plain JSON, such as a tsconfig.json with comments, cannot be judged.
 */
export function breaksJson(merged: string, ours: string, theirs: string): boolean {
  const duplicatesInOurs = countDuplicateKeys(ours);
  const duplicatesInTheirs = countDuplicateKeys(theirs);
  if (duplicatesInOurs === undefined || duplicatesInTheirs === undefined) return false;
  const duplicates = countDuplicateKeys(merged);
  return duplicates === undefined || duplicates > Math.max(duplicatesInOurs, duplicatesInTheirs);
}

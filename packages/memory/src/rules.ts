// What options of several calls must be.
import { type OptionRule, wholeNumberBetween } from "@noclobber/errors";

/** The largest `limit`, which stands for none. */
export const NO_LIMIT = 2 ** 31 - 1;

export const LIMIT = wholeNumberBetween(1, NO_LIMIT);
export const VERSION = wholeNumberBetween(0, Number.MAX_SAFE_INTEGER);
/** `checkedPrefix` has the words for one that no key can have. */
export const PREFIX: OptionRule = { expected: "text", accepts: (value) => typeof value === "string" };
export const CURSOR: OptionRule = {
  expected: "a page's next_cursor",
  accepts: (value) => value === null || typeof value === "string",
};

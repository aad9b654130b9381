// The rules for options that several calls share.
import { type OptionRule, STRING, wholeNumberBetween } from "@noclobber/errors";

/** The most that a timer, and an `integer` of PostgreSQL, can hold. */
export const MAX_INT32 = 2 ** 31 - 1;
/** The rule for a count, or for a duration in milliseconds. */
export const POSITIVE_INT32 = wholeNumberBetween(1, MAX_INT32);
/** The largest `limit`, which stands for no limit. */
export const NO_LIMIT = MAX_INT32;
export const LIMIT = wholeNumberBetween(1, NO_LIMIT);
export const VERSION = wholeNumberBetween(0, Number.MAX_SAFE_INTEGER);
/** Any text passes here. `checkPrefix` then gives a better error for a prefix that no key can have. */
export const PREFIX = STRING;
export const CURSOR: OptionRule = {
  expected: "a page's next_cursor",
  accepts: (value) => value === null || typeof value === "string",
};

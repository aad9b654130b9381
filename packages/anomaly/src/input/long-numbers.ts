/**
 * A double holds any 15 digits exactly. The pattern is repeated in full, since V8 scans for that faster than `{16}`.
 */
const SIXTEEN_DIGITS = new RegExp("[\\d.]".repeat(16));

/**
 * Matches an object member whose value is a number of 16 digits or more, unless it is an integer safely below 2^53. A
 * quote that follows a word character closes a string, so this never matches inside one, wherever a chunk was cut.
 */
const LONG_MEMBER = /(\w"\s*:\s*)(?![1-8]\d{15}[\s,}])(\d[\d.]{15,}(?:[eE][+-]?\d+)?)(?=[\s,}])/g;

/** Turns the numbers that `JSON.parse` would round, such as nanosecond times, into strings. */
export function quoteLongNumbers(json: string): string {
  return SIXTEEN_DIGITS.test(json) ? json.replace(LONG_MEMBER, '$1"$2"') : json;
}

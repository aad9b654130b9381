/** A double holds any 15 digits. Spelled out, since V8 skips ahead on a fixed pattern but not on `{16}`. */
const SIXTEEN_DIGITS = new RegExp("[\\d.]".repeat(16));

/**
 * A member's whole value, if it has 16 digits or more and is not an integer safely below 2^53. A quote that follows a
 * word character closes a string, so this never matches inside one, wherever the text was cut.
 */
const LONG_MEMBER = /(\w"\s*:\s*)(?![1-8]\d{15}[\s,}])(\d[\d.]{15,}(?:[eE][+-]?\d+)?)(?=[\s,}])/g;

/** Turns the numbers that `JSON.parse` would round, such as nanosecond times, into strings. */
export function quoteLongNumbers(json: string): string {
  return SIXTEEN_DIGITS.test(json) ? json.replace(LONG_MEMBER, '$1"$2"') : json;
}

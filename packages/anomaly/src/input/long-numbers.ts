/** A double holds any 15 digits. Spelled out, since V8 skips ahead on a fixed pattern but not on `{16}`. */
const SIXTEEN_DIGITS = new RegExp("[\\d.]".repeat(16));

/** A quote that follows a word character closes a string, so with the colon this matches only a member's value. */
const LONG_MEMBER = /(\w"\s*:\s*)(\d[\d.]{15,}(?:[eE][+-]?\d+)?)/g;

export function hasLongNumber(text: string): boolean {
  return SIXTEEN_DIGITS.test(text);
}

/** Turns the numbers that `JSON.parse` would round, such as nanosecond times, into strings. */
export function quoteLongNumbers(json: string): string {
  return json.replace(LONG_MEMBER, '$1"$2"');
}

import { compareCodeUnits } from "./order.js";

/** An exact time: a number, or a plain decimal string where a number would round. Dates are milliseconds since 1970. */
export type Instant = number | string;

/** How a trace writes its times. Two styles cannot be compared. */
export type TimeStyle = "number" | "date" | "date_without_zone";

/** 2^64, the first time that is too large. */
const TIME_LIMIT = "18446744073709551616";
const LONG_INTEGER = /^[1-9]\d{16,18}$/;
const DECIMAL = /^\+?(\d{1,400})(?:\.(\d{1,400}))?(?:e([+-]?\d{1,3}))?$/i;
const ISO_DATE =
  /^(\d{4})-(\d\d)-(\d\d)(?:[t ](\d\d):(\d\d)(?::(\d\d)(?:[.,](\d{1,30}))?)? ?(z|utc|([+-])([01]\d|2[0-3])(?::?([0-5]\d))?)?)?$/i;

/** Splits a decimal into its digits before and after the point, without leading or trailing zeros. */
function splitDecimal(text: string): [whole: string, fraction: string] | undefined {
  const match = DECIMAL.exec(text);
  if (match === null) return undefined;
  const [, whole = "", fraction = "", exponent = "0"] = match;
  const point = whole.length + Number(exponent);
  const digits = "0".repeat(Math.max(0, -point)) + (whole + fraction).padEnd(point, "0");
  const cut = Math.max(0, point);
  return [digits.slice(0, cut).replace(/^0+/, ""), digits.slice(cut).replace(/0+$/, "")];
}

function compareDigits(a: Instant, b: Instant): number {
  const [wholeA = "", fractionA = ""] = splitDecimal(String(a)) ?? [];
  const [wholeB = "", fractionB = ""] = splitDecimal(String(b)) ?? [];
  return wholeA.length - wholeB.length || compareCodeUnits(wholeA + fractionA, wholeB + fractionB);
}

/** Negative if `a` is earlier, positive if it is later, and 0 on an exact tie. */
export function compareTimes(a: Instant, b: Instant): number {
  if (typeof a === "number" && typeof b === "number") return a - b;
  // Two strings with their points in the same column compare as text.
  if (typeof a === "string" && typeof b === "string" && a.length === b.length && a.indexOf(".") === b.indexOf(".")) {
    return compareCodeUnits(a, b);
  }
  // Rounding never reverses the order of two values, so the digits matter only if both round to the same double.
  return Number(a) - Number(b) || compareDigits(a, b);
}

/** Reads a decimal from 0 up to, but not including, 2^64. */
export function parseDecimal(text: string): Instant | undefined {
  if (LONG_INTEGER.test(text)) return text;
  const rounded = Number(text);
  if (rounded >= 0 && rounded <= Number.MAX_SAFE_INTEGER && String(rounded) === text) return rounded;
  const parts = splitDecimal(text);
  if (parts === undefined) return undefined;
  const plain = (parts[0] || "0") + (parts[1] && `.${parts[1]}`);
  if (compareTimes(plain, TIME_LIMIT) >= 0) return undefined;
  return rounded <= Number.MAX_SAFE_INTEGER && String(rounded) === plain ? rounded : plain;
}

/** Reads an ISO 8601 date from 1970 on, keeping the digits below a millisecond that `Date` drops. */
export function parseDate(text: string): { instant: Instant; style: TimeStyle } | undefined {
  const match = ISO_DATE.exec(text);
  if (match === null) return undefined;
  const part = (index: number): number => Number(match[index] ?? 0);
  const year = part(1);
  const month = part(2);
  const day = part(3);
  const hour = part(4);
  const minute = part(5);
  const second = part(6);
  const [secondFraction = "", zone, zoneSign, zoneHours = "0", zoneMinutes = "0"] = match.slice(7);
  const midnight = Date.UTC(year, month - 1, day);
  const isRealDay = month >= 1 && month <= 12 && day >= 1 && midnight < Date.UTC(year, month, 1);
  if (year < 1970 || !isRealDay || hour > 23 || minute > 59 || second > 59) return undefined;

  const offsetMinutes = (Number(zoneHours) * 60 + Number(zoneMinutes)) * (zoneSign === "-" ? -1 : 1);
  const fraction = secondFraction.padEnd(3, "0");
  const milliseconds =
    midnight + ((hour * 60 + minute - offsetMinutes) * 60 + second) * 1000 + Number(fraction.slice(0, 3));
  if (milliseconds < 0) return undefined;
  const subMilliseconds = fraction.slice(3).replace(/0+$/, "");
  return {
    instant: subMilliseconds === "" ? milliseconds : `${milliseconds}.${subMilliseconds}`,
    style: zone === undefined ? "date_without_zone" : "date",
  };
}

/** Formats an instant for a report: as a date if the trace had dates, or else as it is. */
export function formatTime(instant: Instant, style: TimeStyle): number | string {
  if (style === "number" || instant === 0) return instant;
  const [milliseconds, subMilliseconds = ""] = String(instant).split(".");
  return new Date(Number(milliseconds))
    .toISOString()
    .replace("Z", style === "date" ? `${subMilliseconds}Z` : subMilliseconds);
}

/** Orders two times that `formatTime` made. */
export function compareFormattedTimes(a: number | string, b: number | string): number {
  const instantOf = (time: number | string): Instant => parseDate(String(time))?.instant ?? time;
  return compareTimes(instantOf(a), instantOf(b));
}

/** An exact time: a number, or a plain decimal string where a number would round. Dates are milliseconds since 1970. */
export type Instant = number | string;

/** How a trace writes its times. Two styles cannot be compared. */
export type TimeStyle = "number" | "date" | "date_without_zone";

const LIMIT = "18446744073709551616";
const LONG_INTEGER = /^[1-9]\d{16,18}$/;
const DECIMAL = /^\+?(\d{1,400})(?:\.(\d{1,400}))?(?:e([+-]?\d{1,3}))?$/i;
const ISO_DATE =
  /^(\d{4})-(\d\d)-(\d\d)(?:[t ](\d\d):(\d\d)(?::(\d\d)(?:[.,](\d{1,30}))?)? ?(z|utc|([+-])([01]\d|2[0-3])(?::?([0-5]\d))?)?)?$/i;

/** The digits before and after the point, with no padding zeros. */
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
  return wholeA.length - wholeB.length || compareText(wholeA + fractionA, wholeB + fractionB);
}

/** Orders strings by code unit, which is the same on every machine. */
export function compareText(a: string, b: string): number {
  return a < b ? -1 : Number(a > b);
}

/** Negative if `a` is earlier, positive if it is later, and 0 on an exact tie. */
export function compareTimes(a: Instant, b: Instant): number {
  if (typeof a === "number" && typeof b === "number") return a - b;
  if (typeof a === "string" && typeof b === "string" && a.length === b.length && a.indexOf(".") === b.indexOf(".")) {
    return compareText(a, b);
  }
  // Rounding never swaps two values, so the digits matter only where it merges them.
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
  if (compareTimes(plain, LIMIT) >= 0) return undefined;
  return rounded <= Number.MAX_SAFE_INTEGER && String(rounded) === plain ? rounded : plain;
}

/** Reads an ISO 8601 date from 1970 on, keeping the digits below a millisecond that `Date` drops. */
export function parseDate(text: string): { instant: Instant; style: TimeStyle } | undefined {
  const match = ISO_DATE.exec(text);
  if (match === null) return undefined;
  const part = (index: number): number => Number(match[index] ?? 0);
  const [year, month, day, hour, minute, second] = [part(1), part(2), part(3), part(4), part(5), part(6)];
  const midnight = Date.UTC(year, month - 1, day);
  const isRealDay = month >= 1 && month <= 12 && day >= 1 && midnight < Date.UTC(year, month, 1);
  if (year < 1970 || !isRealDay || hour > 23 || minute > 59 || second > 59) return undefined;

  const offset = (part(10) * 60 + part(11)) * (match[9] === "-" ? -1 : 1);
  const fraction = (match[7] ?? "").padEnd(3, "0");
  const milliseconds = midnight + ((hour * 60 + minute - offset) * 60 + second) * 1000 + Number(fraction.slice(0, 3));
  if (milliseconds < 0) return undefined;
  const rest = fraction.slice(3).replace(/0+$/, "");
  return {
    instant: rest === "" ? milliseconds : `${milliseconds}.${rest}`,
    style: match[8] === undefined ? "date_without_zone" : "date",
  };
}

/** An instant as a report shows it: a date again, if the trace had dates. */
export function showTime(instant: Instant, style: TimeStyle): number | string {
  if (style === "number" || instant === 0) return instant;
  const [milliseconds, rest = ""] = String(instant).split(".");
  return new Date(Number(milliseconds)).toISOString().replace("Z", style === "date" ? `${rest}Z` : rest);
}

/** Orders two times that `showTime` made. */
export function compareShownTimes(a: number | string, b: number | string): number {
  const instantOf = (time: number | string): Instant => parseDate(String(time))?.instant ?? time;
  return compareTimes(instantOf(a), instantOf(b));
}

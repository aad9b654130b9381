import { describeValue } from "@noclobber/errors";
import { describeLocation, type InputLocation, inputError } from "../errors.js";
import { compareTimes, type Instant, parseDate, parseDecimal, type TimeStyle } from "../time.js";
import { isAbsent, wrongTypeError } from "./fields.js";
import type { Fields } from "./normalizer.js";

const EXPECTED_TIME = "a number from 0 to 2^64 - 1, or an ISO 8601 date such as 2026-03-14T09:30:00Z";
const STYLE_NAMES: Record<TimeStyle, string> = {
  number: "a number",
  date: "a date with a time zone",
  date_without_zone: "a date with no time zone",
};

/** The style of a trace's first time, and where that is. */
export interface FirstTime {
  readonly style: TimeStyle;
  readonly location: InputLocation;
}

/** Reads a trace's times, and requires all of them to have the same style. */
export class TimeReader {
  first: FirstTime | undefined;

  get style(): TimeStyle {
    return this.first?.style ?? "number";
  }

  /** Reads an op's two times, and refuses an op that commits before it reads. */
  readWindow(
    fields: Fields,
    readField: string,
    commitField: string,
    location: InputLocation,
  ): { readAt: Instant; commitAt: Instant } {
    const readAt = this.#readTime(fields[readField], readField, location);
    const commitAt = this.#readTime(fields[commitField], commitField, location);
    if (compareTimes(readAt, commitAt) <= 0) return { readAt, commitAt };
    const commit = isAbsent(fields[commitField]) ? "absent, so 0" : describeValue(fields[commitField]);
    const problem = `"${readField}" (${describeValue(fields[readField])}) is after "${commitField}" (${commit}). An op reads first, and commits later.`;
    throw inputError("read_after_commit", location, problem, readField);
  }

  #readTime(value: unknown, field: string, location: InputLocation): Instant {
    if (typeof value === "number" && value > 0 && value <= Number.MAX_SAFE_INTEGER) {
      this.#checkStyle("number", field, location);
      return value;
    }
    // The default time is before all others, in any style.
    if (isAbsent(value) || value === 0) return 0;
    const text = timeToText(value);
    const decimal = parseDecimal(text);
    if (decimal !== undefined) {
      this.#checkStyle("number", field, location);
      return decimal;
    }
    const date = parseDate(text);
    if (date === undefined) throw wrongTypeError(field, EXPECTED_TIME, value, location);
    this.#checkStyle(date.style, field, location);
    return date.instant;
  }

  #checkStyle(style: TimeStyle, field: string, location: InputLocation): void {
    this.first ??= { style, location };
    if (style === this.first.style) return;
    const earlier = `${describeLocation(this.first.location)} has ${STYLE_NAMES[this.first.style]}`;
    const problem = `"${field}" is ${STYLE_NAMES[style]}, but ${earlier}, so their order is unknown. Write all times one way.`;
    throw inputError("mixed_times", location, problem, field);
  }
}

function timeToText(value: unknown): string {
  if (typeof value === "string") return value.trim();
  if (typeof value === "number" || typeof value === "bigint") return String(value);
  return value instanceof Date ? (value.toJSON() ?? "") : "";
}

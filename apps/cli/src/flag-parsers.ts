// Parsers for the kinds of flag that several commands have.
import { InvalidArgumentError, Option } from "commander";

/** A flag that takes one of `choices`, in any letter case. */
export function choice(flags: string, description: string, choices: readonly string[]): Option {
  return new Option(flags, description).choices(choices).argParser((value) => {
    if (choices.includes(value.toLowerCase())) return value.toLowerCase();
    throw new InvalidArgumentError(`Use one of ${choices.join(", ")}.`);
  });
}

/** Parses a flag's value as a whole number of `min` or more. */
export function wholeNumber(min: number): (value: string) => number {
  return (value) => {
    if (/^\d{1,15}$/.test(value) && Number(value) >= min) return Number(value);
    throw new InvalidArgumentError(`Use a whole number of ${min} or more.`);
  };
}

/** Collects the values of a flag that can be repeated. */
export function repeatable(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

const UNIT_MS: Readonly<Record<string, number>> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };

/** Parses a duration such as `90s` or `1.5h` into milliseconds. Returns undefined for any other text. */
export function parseDuration(value: string): number | undefined {
  const [, amount, unit = ""] = /^(\d+(?:\.\d+)?) ?([smhdw])$/i.exec(value.trim()) ?? [];
  const unitMs = UNIT_MS[unit.toLowerCase()];
  return unitMs === undefined ? undefined : Number(amount) * unitMs;
}

/** Parses `--since`: a time ago such as `2h`, or an ISO date. It gives milliseconds since 1970. */
export function parseSince(value: string): number {
  const agoMs = parseDuration(value);
  if (agoMs !== undefined) return Date.now() - agoMs;
  if (/^\d{4}-\d\d-\d\d/.test(value) && !Number.isNaN(Date.parse(value))) return Date.parse(value);
  throw new InvalidArgumentError("Use a time ago, such as 30m, 2h or 7d, or a date, such as 2026-03-01.");
}

import { InvalidArgumentError, Option } from "commander";

/** A flag that takes one of `choices`, in any letter case. */
export function choice(flags: string, description: string, choices: readonly string[]): Option {
  return new Option(flags, description).choices(choices).argParser((value) => {
    if (choices.includes(value.toLowerCase())) return value.toLowerCase();
    throw new InvalidArgumentError(`Use one of ${choices.join(", ")}.`);
  });
}

/** Parses a flag's value as a whole number of `least` or more. */
export function wholeNumber(least: number): (value: string) => number {
  return (value) => {
    if (/^\d{1,15}$/.test(value) && Number(value) >= least) return Number(value);
    throw new InvalidArgumentError(`Use a whole number of ${least} or more.`);
  };
}

const UNITS: Readonly<Record<string, number>> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };

/** A duration such as `90s` or `1.5h`, in milliseconds. Undefined for any other text. */
export function durationIn(value: string): number | undefined {
  const [, amount, unit = ""] = /^(\d+(?:\.\d+)?) ?([smhdw])$/i.exec(value.trim()) ?? [];
  return amount === undefined ? undefined : Number(amount) * (UNITS[unit.toLowerCase()] as number);
}

/** Parses `--since`: a time ago such as `2h`, or an ISO date. It gives milliseconds since 1970. */
export function sinceTime(value: string): number {
  const ago = durationIn(value);
  if (ago !== undefined) return Date.now() - ago;
  if (/^\d{4}-\d\d-\d\d/.test(value) && !Number.isNaN(Date.parse(value))) return Date.parse(value);
  throw new InvalidArgumentError("Use a time ago, such as 30m, 2h or 7d, or a date, such as 2026-03-01.");
}

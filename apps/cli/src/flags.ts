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

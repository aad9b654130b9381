import { refusal } from "./errors.js";

/** What an option must be, in words and as a test. */
export type Rule = readonly [expected: string, test: (value: unknown) => boolean];

export const TEXT: Rule = ["some text", (value) => typeof value === "string" && value !== ""];
export const FLAG: Rule = ["true or false", (value) => typeof value === "boolean"];
export const CALLBACK: Rule = ["a function", (value) => typeof value === "function"];
export const SIGNAL: Rule = ["an AbortSignal", (value) => value instanceof AbortSignal];

export function between(least: number, most: number): Rule {
  return [
    `a whole number from ${least} to ${most}`,
    (value) => Number.isInteger(value) && Number(value) >= least && Number(value) <= most,
  ];
}

/** An unknown option is refused too: a misspelled filter would give wrong answers in silence. */
export function checkOptions(owner: string, options: object, rules: Readonly<Record<string, Rule>>): void {
  if (typeof options !== "object" || options === null)
    throw refusal("invalid_option", `The options of ${owner}`, "an object", options);
  for (const [name, value] of Object.entries(options)) {
    const rule = Object.hasOwn(rules, name) ? rules[name] : undefined;
    if (rule === undefined)
      throw refusal("invalid_option", `An option of ${owner}`, `one of ${Object.keys(rules).join(", ")}`, name);
    if (value !== undefined && !rule[1](value)) throw refusal("invalid_option", name, rule[0], value);
  }
}

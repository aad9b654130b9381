import { expect, test } from "vitest";
import { BOOLEAN, checkOptions, checkWholeNumber, SECRET, wholeNumberBetween } from "./index.ts";

const RULES = { dryRun: BOOLEAN, limit: wholeNumberBetween(1, 10), password: SECRET };
const check = (options) => () => checkOptions("open()", options, RULES);

test("a misspelled option is refused, and the right names are listed", () => {
  expect(check({ dryrun: true })).toThrow(
    'An option of open() must be one of dryRun, limit, password, but it is "dryrun".',
  );
  expect(check({ constructor: 1 })).toThrow(expect.objectContaining({ code: "invalid_option" }));
});

test("an option that is undefined counts as absent, and one that is null does not", () => {
  expect(check({ dryRun: undefined, limit: 10 })).not.toThrow();
  expect(check({ dryRun: null })).toThrow("dryRun must be true or false, but it is null.");
});

test("a value that only looks right is shown as what it is", () => {
  expect(check({ limit: "5" })).toThrow('but it is "5".');
  expect(check({ limit: 5n })).toThrow("but it is 5n.");
});

test("a secret is never shown", () => {
  expect(check({ password: 123456 })).toThrow(/^password must be text\.$/);
  expect(check("123456")).toThrow(/^The options of open\(\) must be an object\.$/);
});

test("Infinity is a whole number only where there is no upper bound", () => {
  expect(checkWholeNumber("horizon", Infinity, 1, Infinity)).toBe(Infinity);
  expect(() => checkWholeNumber("k", Infinity, 1)).toThrow(
    "k must be a whole number of 1 or more, but it is Infinity.",
  );
});

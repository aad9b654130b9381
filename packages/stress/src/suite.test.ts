import { BUGS } from "@noclobber-tooling/testing/bugs";
import { expect, test } from "vitest";
import { assertPassed, explore, runSuite } from "./scheduler.js";

const counter = (isFixed) => () => explore((world) => BUGS["a lost update"].play(world.run, isFixed));
const typo = () => explore((world) => world.rnu());
const suiteOf = (modes, mutants) => ({ name: "s", modes, mutants });

test.for([
  ["a mode that passes", { run: counter(true) }, true],
  ["a mode that fails", { run: counter(false) }, false],
  ["a mode that is inconclusive", { run: () => explore(() => {}) }, false],
  ["a mode that throws", { run: () => Promise.reject(new Error("no database")) }, false],
  ["a mode that asserts its own result", { run: () => counter(false)().then(assertPassed) }, false],
  ["a control that fails", { expected: "failed", run: counter(false) }, true],
  ["a control that comes out clean", { expected: "failed", run: counter(true) }, false],
  ["a control that fails by a typo", { expected: "failed", run: typo }, false],
  ["a control that fails by its own oracle", { expected: "failed", caughtBy: /1 !== 2/, run: counter(false) }, true],
  ["a control that fails by another oracle", { expected: "failed", caughtBy: /other/, run: counter(false) }, false],
  ["a control that should race, and only fails", { expected: "race", run: counter(false) }, false],
])("%s is judged rightly", async ([, mode, ok]) => {
  expect(await runSuite(suiteOf({ m: mode }))).toMatchObject({
    ok,
    results: [{ suite: "s", mode: "m", expected: mode.expected ?? "passed", ok }],
  });
});

test("a mutant is ok when it is caught, and one that survives fails the suite", async () => {
  const suite = suiteOf(
    {},
    { broken: { mode: "m", run: counter(false) }, harmless: { mode: "n", run: counter(true) } },
  );
  expect(await runSuite(suite, { mutants: true })).toMatchObject({
    ok: false,
    results: [
      { mode: "m", mutant: "broken", ok: true },
      { mode: "n", mutant: "harmless", ok: false },
    ],
  });
  expect((await runSuite(suite, { mutants: true, mode: "m" })).results).toMatchObject([{ mutant: "broken" }]);
});

test.for([{ mode: "constructor" }, { mutants: true }])(
  "asking for %j, of which there is none, is refused",
  async (options) => {
    await expect(runSuite(suiteOf({ m: { run: counter(true) } }), options)).rejects.toMatchObject({
      code: "unknown_mode",
    });
  },
);

test("a mode, and its mutants, can be chosen by an alias", async () => {
  const suite = suiteOf(
    { safe: { aliases: ["fixed"], run: counter(true) }, other: { run: counter(true) } },
    { broken: { mode: "safe", run: counter(false) } },
  );
  expect((await runSuite(suite, { mode: "fixed" })).results).toMatchObject([{ mode: "safe" }]);
  expect((await runSuite(suite, { mode: "fixed", mutants: true })).results).toMatchObject([{ mutant: "broken" }]);
});

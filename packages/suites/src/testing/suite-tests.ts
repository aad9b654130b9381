import { formatResult, runSuite } from "@noclobber/stress";
import { suites } from "@noclobber/suites";
import { expect, test } from "vitest";

/** The suites that have a test file of their own, so that several cores can share the work. */
export const IN_OWN_FILE = ["memory", "sync", "guard"];

/** Adds a test for each mode and each mutant of a suite. `seeds` has the modes that make fewer runs, unless `LONG_TESTS` is set. */
export function testSuite(name, seeds = {}) {
  const suite = suites.find((candidate) => candidate.name === name);
  const expectOk = async (options) => {
    const { results } = await runSuite(suite, options);
    expect(
      results.map(({ ok }) => ok),
      formatResult(results[0]),
    ).toEqual([true]);
  };
  test.for(Object.keys(suite.modes))("mode %s comes out as expected", (mode) =>
    expectOk({ mode, seeds: process.env.LONG_TESTS ? undefined : seeds[mode] }),
  );
  test.for(Object.keys(suite.mutants))("mutant %s is caught", (mode) => expectOk({ mode, mutants: true }));
}

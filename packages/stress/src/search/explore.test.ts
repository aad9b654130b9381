import assert from "node:assert/strict";
import { runExamples } from "@noclobber-tooling/testing";
import { BUGS } from "@noclobber-tooling/testing/bugs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { assertPassed, explore, formatResult } from "../scheduler.js";

const STRATEGIES = ["exhaustive", "pct", "random"];
const switchesIn = (steps) => steps.filter((step, index) => index > 0 && step.task !== steps[index - 1].task).length;
const scenarioOf =
  ({ play }, isFixed) =>
  (world) =>
    play(world.run, isFixed);
const lostUpdate = scenarioOf(BUGS["a lost update"], false);

/** Tasks with these numbers of points. Each run adds the order of its steps to `seen`. */
const counting = (points, seen) => async (world) => {
  let order = "";
  const taskOf = (count) => async (task) => {
    order += task.name;
    for (let passed = 0; passed < count; passed++) {
      await task.point();
      order += task.name;
    }
  };
  await world.run(Object.fromEntries(points.map((count, index) => ["abcd"[index], taskOf(count)])));
  seen.push(order);
};

describe("exhaustive search", () => {
  test.for([
    [[2, 2], 20],
    [[2, 2, 2], 1680],
  ])("tasks with %j points have %i schedules, and each is run once", async ([points, schedules]) => {
    const seen = [];
    expect(await explore(counting(points, seen), { strategy: "exhaustive" })).toMatchObject({
      verdict: "passed",
      runs: schedules,
    });
    expect([seen.length, new Set(seen).size]).toEqual([schedules, schedules]);
  });

  test("any tasks have as many schedules as the multinomial says", async () => {
    const factorial = (n) => (n < 2 ? 1 : n * factorial(n - 1));
    await fc.assert(
      fc.asyncProperty(fc.array(fc.nat(2), { minLength: 1, maxLength: 3 }), async (points) => {
        const seen = [];
        const { runs } = await explore(counting(points, seen));
        const expected = points.reduce(
          (ways, count) => ways / factorial(count + 1),
          factorial(points.reduce((sum, count) => sum + count + 1, 0)),
        );
        expect([runs, new Set(seen).size]).toEqual([expected, expected]);
      }),
      { numRuns: 40 },
    );
  });

  test("one run short of every schedule is inconclusive", async () => {
    expect(await explore(counting([2, 2], []), { maxRuns: 19 })).toMatchObject({
      verdict: "inconclusive",
      reason: "out_of_runs",
      runs: 19,
    });
    expect(await explore(counting([2, 2], []), { maxRuns: 20 })).toMatchObject({ verdict: "passed", runs: 20 });
  });
});

describe.for(Object.entries(BUGS))("%s", ([, bug]) => {
  test.for(STRATEGIES)("is found by %s search, shrunk to the fewest switches, and replayed", async (strategy) => {
    const result = await explore(scenarioOf(bug, false), { strategy, maxRuns: 50_000 });
    expect(result).toMatchObject({ verdict: "failed", reason: bug.reason ?? "assertion" });
    expect(switchesIn(result.failure.steps)).toBe(bug.switches);
    const { replay, steps, error } = result.failure;
    expect(await explore(scenarioOf(bug, false), { replay })).toMatchObject({
      verdict: "failed",
      runs: 1,
      failure: { replay, steps, error },
    });
  });

  test.for(STRATEGIES)("is not found in its corrected twin by %s search", async (strategy) => {
    assertPassed(await explore(scenarioOf(bug, true), { strategy }));
  });
});

describe.for(["pct", "random"])("%s search", (strategy) => {
  const schedulesOf = async (seed, points = [3, 3, 3], maxRuns = 30) => {
    const seen = [];
    expect(await explore(counting(points, seen), { strategy, seed, maxRuns })).toMatchObject({
      verdict: "passed",
      runs: maxRuns,
    });
    return seen;
  };

  test("repeats with its seed, and differs with another", async () => {
    expect(await schedulesOf(7)).toEqual(await schedulesOf(7));
    expect(await schedulesOf(7)).not.toEqual(await schedulesOf(8));
  });

  test("runs no schedule twice while another is left", async () => {
    const seen = await schedulesOf(1, [2, 2], 50);
    expect(new Set(seen.slice(0, 20)).size).toBe(20);
  });
});

test("pct forces at most one switch fewer than its depth", async () => {
  const seen = [];
  await explore(counting([200, 200], seen), { strategy: "pct", depth: 3, maxRuns: 8 });
  // One more switch comes when the first task to finish does.
  expect(Math.max(...seen.slice(1).map((order) => order.match(/a+|b+/g).length - 1))).toBe(3);
});

test("shrinking takes bystanders out of the way", async () => {
  const idle = async (task) => {
    for (let passed = 0; passed < 10; passed++) await task.point();
  };
  const crowded = (world) => BUGS["a lost update"].play((tasks) => world.run({ c: idle, ...tasks, d: idle }), false);
  expect(switchesIn((await explore(crowded, { strategy: "random" })).failure.steps)).toBe(4);
});

describe("a scenario that is not deterministic says so", () => {
  const changing = (pointsInRun) => {
    let runs = 0;
    return (world) => counting([pointsInRun(runs++), 1], [])(world);
  };

  test.for(STRATEGIES)("under %s search, if its points change", async (strategy) => {
    const result = await explore(
      changing((run) => 1 + (run % 2)),
      { strategy },
    );
    expect(result).toMatchObject({ verdict: "inconclusive", reason: "not_deterministic" });
  });

  test("if it runs no tasks after the first time", async () => {
    let runs = 0;
    expect((await explore((world) => runs++ === 0 && counting([1, 1], [])(world))).reason).toBe("not_deterministic");
  });

  test("and still fails, if its failure does not come again", async () => {
    let runs = 0;
    const once = async (world) => {
      await counting([1, 1], [])(world);
      assert.notEqual(++runs, 3);
    };
    expect(await explore(once)).toMatchObject({
      verdict: "failed",
      explanation: expect.stringContaining("not deterministic"),
    });
  });
});

test.for([
  ["no tasks", () => {}],
  ["one task", counting([3], [])],
  ["tasks with no points", counting([0, 0], [])],
])("a scenario with %s never overlaps, and does not pass", async ([, scenario]) => {
  for (const strategy of STRATEGIES)
    expect(await explore(scenario, { strategy })).toMatchObject({ verdict: "inconclusive", reason: "no_overlap" });
});

describe("replay", () => {
  test("a token of the first format still replays", async () => {
    expect((await explore(lostUpdate, { replay: "s1.0.1x2.0" })).failure.steps.map(({ task }) => task)).toEqual([
      "a",
      "b",
      "b",
      "a",
    ]);
    expect((await explore(lostUpdate, { replay: " s1.0x2.1x2\n" })).verdict).toBe("passed");
  });

  test.for(["s1.0.1", "s1.0x3", "s1.0x2.1x2.0", "s1.7"])(
    "%s, which does not fit the scenario, is inconclusive",
    async (replay) => {
      expect(await explore(lostUpdate, { replay })).toMatchObject({
        verdict: "inconclusive",
        reason: "replay_diverged",
      });
    },
  );

  test.for([
    ["", "invalid_replay"],
    ["c1.4", "invalid_replay"],
    ["s1.0.", "invalid_replay"],
    ["s1.0x999999999", "invalid_replay"],
    ["s2.0", "unsupported_version"],
  ])("%j is refused", async ([replay, code]) => {
    await expect(explore(lostUpdate, { replay })).rejects.toMatchObject({ code });
  });
});

describe("a failure as text", () => {
  test("is a table of steps, and ends with the token", async () => {
    const result = await explore(lostUpdate);
    expect(formatResult(result)).toBe(`failed (assertion): An assertion failed in run 3 (exhaustive).

  AssertionError: Expected values to be strictly equal:

  1 !== 2

  step   a          b
  1      start
  2                 start
  3                 generate
  4      generate

  replay: "s1.0.1x2.0"`);
    expect(() => assertPassed(result)).toThrow(formatResult(result));
    expect(JSON.parse(JSON.stringify(result))).toEqual(result);
  });

  test("is cut short for a long schedule, and holds no control character", async () => {
    const nasty = "\u001b[2J\r\u202e";
    const text = formatResult(
      await explore(async (world) => {
        const long = async (task) => {
          for (let passed = 0; passed < 500; passed++) await task.point(nasty);
          throw nasty;
        };
        await world.run({ [nasty]: long });
      }),
    );
    expect(text).toContain("441 more steps");
    expect(text.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\p{Bidi_Control}]/u);
  });

  test("escapes a line separator, and does not cut a long label inside a character", async () => {
    const text = formatResult(
      await explore((world) =>
        world.run({
          a: async (task) => {
            await task.point("one\u2028two");
            await task.point("😀".repeat(30));
            throw new Error("boom");
          },
        }),
      ),
    );
    expect(text).toContain("one\\u2028two");
    expect(text).toContain(`${"😀".repeat(19)}…`);
  });
});

test("a search reports its progress, and stops when it is aborted", async () => {
  const stop = new AbortController();
  const seen = [];
  const onProgress = (progress) => seen.push(progress) === 2 && stop.abort();
  await expect(explore(counting([9, 9], []), { maxRuns: 50, signal: stop.signal, onProgress })).rejects.toMatchObject({
    name: "AbortError",
  });
  expect(seen).toEqual([1, 2].map((runs) => ({ runs, total: 50 })));
});

test.for([
  { strategy: "dfs" },
  { maxRuns: 0 },
  { seed: 0.5 },
  { fault: {} },
  { faults: true },
  { faults: { kinds: ["during"] } },
  { timeout: -1 },
])("the options %j are refused", async (options) => {
  await expect(explore(lostUpdate, options)).rejects.toMatchObject({ code: "invalid_option" });
});

test("the README's example prints what it says", () => {
  const examples = runExamples("packages/stress/README.md");
  expect(examples).not.toEqual([]);
  for (const { printed, says } of examples) expect(printed).toEqual(says);
});

import assert from "node:assert/strict";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
// The built package, since processes start from its files.
import { runCrashes } from "@noclobber/stress";
import { expect, test } from "vitest";

const module = new URL("../testing/victims.js", import.meta.url);
const setup = (folder) => writeFileSync(join(folder, "list.json"), "[]");

function check({ folder, acknowledged }) {
  const list = JSON.parse(readFileSync(join(folder, "list.json"), "utf8"));
  assert.deepEqual(list.slice(0, acknowledged.length), acknowledged);
}

const crash = (options) => runCrashes({ module, setup, check, data: {}, ...options });

async function acknowledgedInEach(options) {
  const seen = [];
  const result = await crash({ ...options, check: (remains) => seen.push(remains) });
  expect(seen.filter(({ folder }) => existsSync(folder))).toEqual([]);
  return [result, seen.map(({ acknowledged }) => acknowledged.length)];
}

test("a save by rename survives a kill at every point", async () => {
  expect(await crash()).toMatchObject({ verdict: "passed", runs: 7, explanation: "The data was sound after 6 kills." });
  expect((await acknowledgedInEach())[1]).toEqual([3, 0, 0, 1, 1, 2, 2]);
});

test.for([
  ["a save in place", { inPlace: true }, "threw"],
  ["an acknowledgement before the save", { acknowledgesEarly: true }, "assertion"],
])("control: %s is caught, and replayed", async ([, data, reason]) => {
  const expected = { verdict: "failed", reason, failure: { replay: "c1.1", steps: [{ point: "opened" }] } };
  expect(await crash({ data })).toMatchObject({
    ...expected,
    explanation: expect.stringContaining('after SIGKILL at point 1, "opened"'),
  });
  expect(await crash({ data, replay: "c1.1" })).toMatchObject({ ...expected, runs: 1 });
});

test("with fewer runs than points, the seed picks them", async () => {
  const picks = async (seed) => (await acknowledgedInEach({ maxRuns: 2, seed }))[1].join();
  const [first, again, ...others] = await Promise.all([1, 1, 2, 3, 4].map(picks));
  expect(first).toMatch(/^3,\d,\d$/);
  expect(again).toBe(first);
  expect(others.some((other) => other !== first)).toBe(true);
});

test("a kill some time after a point lands inside a call that has no point", async () => {
  const stalling = (folder) => [setup(folder), writeFileSync(join(folder, "stall"), "")];
  expect(await crash({ work: "tear", setup: stalling, replay: "c1.1.1000" })).toMatchObject({
    verdict: "failed",
    explanation: expect.stringContaining("after SIGKILL"),
  });
  expect((await crash({ work: "tear", setup: stalling, replay: "c1.1" })).verdict).toBe("passed");
});

test("with jitter, a save by rename is never found unsound", async () => {
  expect((await crash({ jitter: 2 })).failure).toBeUndefined();
});

test.for([
  ["pointless", "inconclusive", "not_exercised"],
  ["fail", "failed", "threw"],
  ["absent", "failed", "threw"],
])("the work %s is %s", async ([work, verdict, reason]) => {
  expect(await crash({ work })).toMatchObject({ verdict, reason });
});

test("work that never ends is a hang", async () => {
  expect(await crash({ work: "hang", timeout: 300 })).toMatchObject({ verdict: "failed", reason: "hang" });
});

test.for([
  [{ check: undefined }, "invalid_option"],
  [{ replay: "s1.0" }, "invalid_replay"],
  [{ replay: "c1.x" }, "invalid_replay"],
  [{ replay: "c2.1" }, "unsupported_version"],
])("%o is refused", async ([options, code]) => {
  await expect(crash(options)).rejects.toMatchObject({ code });
});

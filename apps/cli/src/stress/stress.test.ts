import { execSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { isRunning, scratchFolder } from "@noclobber-tooling/testing";
import { describe, expect, test } from "vitest";
import { BIN, noclobber, runOnTerminal, saveFile, startCli } from "../testing/cli.js";

const stress = (...args) => noclobber(["stress", ...args]);
const saveScenario = (code, name = "scenario.mjs") =>
  saveFile(`import assert from "node:assert/strict";\n${code}`, name);
const counterScenario = (expected) => `export default async (world) => {
  let n = 0;
  const add = async (task) => { const seen = n; await task.point("generate"); n = seen + 1; };
  await world.run({ a: add, b: add });
  console.log("n is", n);
  assert.ok(n >= ${expected});
};`;

describe("the project's suites", () => {
  test("--json gives a result for each mode, and a control is ok when it fails", () => {
    const { status, json } = stress("anomaly", "--seeds", "50", "--seed", "7", "--json");
    expect([status, json.ok]).toEqual([0, true]);
    expect(json.results).toMatchObject([
      { suite: "anomaly", mode: "lost-update", expected: "passed", verdict: "passed", ok: true, runs: 252 },
      { mode: "crowd", runs: 50, explanation: expect.stringContaining("seed 7") },
      { mode: "turns", verdict: "passed" },
      { mode: "unguarded", expected: "failed", verdict: "failed", ok: true },
      ...Array(9).fill({ verdict: "passed", ok: true }),
    ]);
  });

  test("--mutants names each mutant, and its token replays it", () => {
    const { status, json } = stress("anomaly", "--mutants", "--json");
    expect([status, json.results.map(({ ok }) => ok)]).toEqual([0, Array(18).fill(true)]);
    const [{ mutant, failure }] = json.results;
    expect(stress("anomaly", mutant, "--mutants", "--replay", failure.replay).stdout).toMatch(
      /replayed schedule.*step +ann +bob/s,
    );
  });

  test("--list names suites, modes and mutants, and runs none", () => {
    expect(stress("--list")).toMatchObject({
      status: 0,
      stdout: expect.stringMatching(/^anomaly: .*lost-update +passed.*frozen-clock +mutant/s),
    });
    expect(stress("--list", "--json").json.suites[0]).toMatchObject({
      suite: "anomaly",
      modes: expect.arrayContaining([expect.objectContaining({ mode: "turns" })]),
    });
  });

  test("progress shows on a terminal only", (context) => {
    expect(runOnTerminal(context, ["stress", "anomaly", "crowd"])).toMatch(/% anomaly crowd.*ok/s);
    expect(stress("anomaly", "crowd").stderr).toBe("");
  });
});

describe("--file", () => {
  test("a failure prints its steps, and ends with a command that replays it, whatever the file's name", () => {
    const { status, stdout } = stress("--file", saveScenario(counterScenario(2), "it's $(a) #1.mjs"));
    expect([status, stdout]).toEqual([1, expect.stringMatching(/^NOT OK.*step +a +b.*Thrown at/s)]);
    const command = stdout.match(/Replay: noclobber (.*)\s*$/)[1];
    const replayed = execSync(`"$NODE" "$BIN" ${command} --json || true`, {
      env: { NODE: process.execPath, BIN },
      stdio: "pipe",
    });
    expect(JSON.parse(replayed).results).toMatchObject([{ verdict: "failed", reason: "assertion", runs: 1 }]);
  });

  test("a pass is exit 0, and what the scenario logs stays out of the JSON", () => {
    expect(stress("--file", saveScenario(counterScenario(1)), "--json")).toMatchObject({
      status: 0,
      json: { ok: true, results: [{ runs: 6 }] },
      stderr: expect.stringContaining("n is"),
    });
  });

  test("a file sets its options, and flags come before them", () => {
    const file = saveScenario(`${counterScenario(1)} export const options = { strategy: "pct", maxRuns: 9 };`);
    expect(stress("--file", file).stdout).toContain("9 schedules passed (pct, seed 1)");
    expect(stress("--file", file, "--strategy", "random", "--seeds", "4", "--seed", "3").stdout).toContain(
      "4 schedules passed (random, seed 3)",
    );
  });

  test("a file may be a control, which is not ok if it comes out clean", () => {
    const control = (least) =>
      stress("--file", saveScenario(`${counterScenario(least)} export const expected = "failed";`));
    expect([control(2).status, control(1)]).toMatchObject([
      0,
      { status: 1, stdout: expect.stringContaining("expected failed") },
    ]);
  });

  test("a file may be a suite", () => {
    const file = saveScenario(
      'export default { name: "mine", modes: { one: { run: async () => ({ verdict: "passed", explanation: "Fine.", runs: 1 }) } } };',
    );
    expect(stress("--file", file, "--json").json).toMatchObject({
      ok: true,
      results: [{ suite: "mine", mode: "one" }],
    });
  });

  test.for([
    ["throws", "() => { throw new TypeError('boom'); }", "failed", "threw"],
    ["never overlaps", "(world) => world.run({ a: (task) => task.point() })", "inconclusive", "no_overlap"],
    [
      "waits for ever",
      "(world) => world.run({ a: () => new Promise(() => setInterval(() => {}, 10)) })",
      "failed",
      "hang",
    ],
    ["loops for ever", "() => { for (;;); }", "failed", "hang"],
    ["leaves a rejection unhandled", "() => void Promise.reject(new Error('stray'))", "failed", "threw"],
    ["exits", "() => process.exit(0)", "failed", "threw"],
  ])("a scenario that %s has its verdict, and is exit 1", ([, scenario, verdict, reason]) => {
    const options = reason === "hang" ? "{ timeout: 300 }" : "{}";
    const { status, json } = stress(
      "--file",
      saveScenario(`export default ${scenario}; export const options = ${options};`),
      "--json",
    );
    expect([status, json.ok, json.results.at(-1)]).toMatchObject([1, false, { verdict, reason, ok: false }]);
  });

  test.for([
    ["ends", ""],
    ["is interrupted", "for (;;);"],
  ])("what a scenario started is gone when the command %s", async ([, rest]) => {
    const notes = join(scratchFolder(), "ids");
    const file = saveScenario(`
      import { spawn } from "node:child_process";
      import { renameSync, writeFileSync } from "node:fs";
      const { pid } = spawn(process.execPath, ["-e", "setInterval(() => {}, 1000)"], { stdio: "ignore" });
      writeFileSync(${JSON.stringify(`${notes}.new`)}, JSON.stringify([pid, process.pid]));
      renameSync(${JSON.stringify(`${notes}.new`)}, ${JSON.stringify(notes)});
      export default () => { ${rest} };`);
    const { child, ended } = startCli(["stress", "--file", file]);
    await expect.poll(() => existsSync(notes), { timeout: 60_000 }).toBe(true);
    if (rest !== "") child.kill("SIGINT");
    await ended;
    await expect.poll(() => JSON.parse(readFileSync(notes, "utf8")).filter(isRunning), { timeout: 60_000 }).toEqual([]);
  });
});

test.for([
  ["an unknown suite", () => ["nope"], "unknown_suite", /Choose from: anomaly/],
  ["an unknown mode", () => ["anomaly", "nope"], "unknown_mode", /lost-update, crowd/],
  ["a token for several modes", () => ["anomaly", "--replay", "s1.0"], "invalid_option", /one mode/],
  [
    "a broken token",
    () => ["--file", saveScenario(counterScenario(1)), "--replay", "zz"],
    "invalid_replay",
    /no replay token/,
  ],
  ["no seeds", () => ["--seeds", "0"], "bad_usage", /1 or more/],
  ["a missing file", () => ["--file", "absent.mjs"], "cannot_read", /no such file/],
  ["a file that is no module", () => ["--file", saveScenario("export default {")], "invalid_scenario", /SyntaxError/],
  ["a file with no scenario", () => ["--file", saveScenario("")], "invalid_scenario", /export default async/],
  [
    "a file with a bad option",
    () => ["--file", saveScenario(`${counterScenario(1)} export const options = { timeout: "soon" };`)],
    "invalid_option",
    /timeout/,
  ],
])("%s is exit 2", ([, makeArgs, code, message]) => {
  expect(stress(...makeArgs(), "--json")).toMatchObject({
    status: 2,
    json: { error: { code, message: expect.stringMatching(message) } },
  });
});

test("the bundle carries the vector suite's threads and WASM", () => {
  const { status, json } = stress("vector", "concurrent", "--json");
  expect([status, json.results]).toMatchObject([0, [{ mode: "unsynchronized", expected: "race", verdict: "race" }]]);
});

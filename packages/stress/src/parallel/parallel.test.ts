import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
// The built package, since threads and processes start from its files.
import { runParallel } from "@noclobber/stress";
import { isRunning, scratchFolder } from "@noclobber-tooling/testing";
import { describe, expect, onTestFinished, test } from "vitest";

const module = new URL("../testing/roles.js", import.meta.url);
const PATIENTLY = { timeout: 60_000 };

function fileWith(text) {
  const path = join(scratchFolder(), "file");
  writeFileSync(path, text);
  return path;
}

describe.for(["threads", "processes"])("in %s", (using) => {
  const run = (roles, options) => runParallel({ module, using, roles, ...options });

  test("roles that overlap pass, and the oracle gets what they returned", async () => {
    let values = null;
    const check = (returned) => {
      values = returned;
    };
    expect(await run({ greet: 3 }, { data: "hello", check })).toMatchObject({ verdict: "passed", overlaps: 2 });
    expect(values).toEqual({ greet: [0, 1, 2].map((index) => `greet ${index} got hello`) });
  });

  test("the barrier holds every role, so that the oracle sees a lost update", async () => {
    const data = fileWith("0");
    const result = await run({ addToFile: 3 }, { data, check: () => assert.equal(readFileSync(data, "utf8"), "3") });
    expect(result).toMatchObject({ verdict: "failed", reason: "assertion" });
    expect(readFileSync(data, "utf8")).toBe("1");
  });

  test("roles that take turns are inconclusive, though each overlaps itself", async () => {
    expect(await run({ takeTurns: 2 })).toMatchObject({ verdict: "inconclusive", reason: "no_overlap", overlaps: 0 });
    expect((await run({ greet: 2 }, { minOverlaps: 2 })).reason).toBe("no_overlap");
  });

  test.for([
    ["fail", /^fail: RangeError: boom/],
    ["failLater", /^failLater: SyntaxError/],
    ["exit", /^exit: It exited early, with code 3/],
    ["unsendable", /could not be cloned/],
    ["absent", /does not export a function as "absent"/],
  ])("the role %s fails the run at once, and ends the others", async ([role, error]) => {
    expect(await run({ [role]: 1, loop: 1 }, { timeout: 1e9 })).toMatchObject({
      verdict: "failed",
      reason: "threw",
      failure: { error: expect.stringMatching(error) },
    });
  });

  test("a role that never ends is a hang, and nothing keeps the process alive", () => {
    const script = `
      import { runParallel } from "@noclobber/stress";
      const { reason, failure } = await runParallel({ module: "${module}", using: "${using}", roles: { loop: 1, wait: 1 }, timeout: 500 });
      console.log(reason, failure.error);`;
    const printed = execFileSync(process.execPath, ["--input-type=module"], {
      input: script,
      cwd: import.meta.dirname,
      encoding: "utf8",
    });
    expect(printed).toMatch(/^hang After 500 ms, loop was still .*, and wait was still/);
  });
});

describe("no process is left behind", () => {
  const idsIn = async (path) => {
    const read = () => readFileSync(path, "utf8").split(" ").filter(Boolean).map(Number);
    await expect.poll(read, PATIENTLY).toHaveLength(2);
    expect(read().map(isRunning)).toEqual([true, true]);
    return read();
  };

  test("after an abort, nor one that a role started", async () => {
    const [data, stop] = [fileWith(""), new AbortController()];
    const running = runParallel({
      module,
      using: "processes",
      roles: { breed: 1 },
      data,
      signal: stop.signal,
      timeout: 1e9,
    });
    const ids = await idsIn(data);
    stop.abort();
    await expect(running).rejects.toMatchObject({ name: "AbortError" });
    await expect.poll(() => ids.filter(isRunning), PATIENTLY).toEqual([]);
  });

  test("after the harness itself is killed", async () => {
    const data = fileWith("");
    const script = `import("@noclobber/stress").then(({ runParallel }) => runParallel(${JSON.stringify({ module, using: "processes", roles: { breed: 1 }, data, timeout: 1e9 })}))`;
    const harness = spawn(process.execPath, ["-e", script], {
      cwd: import.meta.dirname,
      stdio: "ignore",
      env: { ...process.env, TMPDIR: scratchFolder() },
    });
    onTestFinished(() => harness.kill());
    const ids = await idsIn(data);
    harness.kill("SIGKILL");
    await expect.poll(() => ids.filter(isRunning), PATIENTLY).toEqual([]);
  });
});

const shared = new Int32Array(new SharedArrayBuffer(8));

test.for([
  ["no roles", { roles: {} }],
  ["too many roles", { roles: { greet: 1000 } }],
  ["a misspelled oracle", { chekc() {} }],
  ["no module", { module: undefined }],
  ["watching in processes", { using: "processes", watch: { shared } }],
  ["watching memory that is not shared", { watch: { own: new Int32Array(1) } }],
  ["watching the same bytes twice", { watch: { shared, part: shared.subarray(1) } }],
])("%s is refused", async ([, options]) => {
  await expect(runParallel({ module, roles: { greet: 2 }, ...options })).rejects.toMatchObject({
    code: "invalid_option",
  });
});

test("an oracle that never ends is a hang", async () => {
  const check = () => new Promise(() => {});
  const { reason, failure } = await runParallel({ module, roles: { greet: 1 }, check, timeout: 5000 });
  expect([reason, failure.error]).toEqual(["hang", "The oracle was still running after 5000 ms."]);
});

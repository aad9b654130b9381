import { formatResult } from "@noclobber/stress";
import { newStoreName } from "@noclobber-tooling/testing/stores";
import { expect, inject, test } from "vitest";
import { runCrash } from "../../dist/memory/crash.js";
import { runGenerated } from "../../dist/memory/generated/run.js";
import { runInProcesses } from "../../dist/memory/processes.js";
import { WORKLOADS } from "../../dist/memory/workloads.js";

test.for(Object.keys(WORKLOADS))("the workload %s holds in processes on PostgreSQL", async (name) => {
  const result = await runInProcesses(name, "none", {}, newStoreName());
  expect(result.verdict, formatResult(result)).toBe("passed");
});

test("control: with no validation, the counter loses writes there too", async () => {
  expect((await runInProcesses("counter", "no-read-validation", {}, newStoreName())).failure.error).toMatch(
    /write was lost/,
  );
});

test("a client that is killed leaves each commit whole or absent", async () => {
  const result = await runCrash("none", { seeds: process.env.LONG_TESTS ? 200 : 50 }, inject("postgres").url);
  expect(result.verdict, formatResult(result)).toBe("passed");
});

test("a serial replay explains every answer to generated calls on PostgreSQL", async () => {
  const result = await runGenerated("none", { seed: 3, seeds: process.env.LONG_TESTS ? 400 : 40 }, newStoreName);
  expect(result.verdict, formatResult(result)).toBe("passed");
});

// These three break what is decided without the lock.
test.for([
  ["dependent-batch", /In a serial replay|ifVersion did not hold/],
  ["no-expiry-validation", /In a serial replay/],
  ["no-cursor-validation", /In a serial replay.*(more|last) page/],
])("control: the generated calls find the mutant %s there too", async ([flaw, caughtBy]) => {
  expect((await runGenerated(flaw, {}, newStoreName)).failure.error).toMatch(caughtBy);
});

import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { expect, test } from "vitest";
import { analyze, createMonitor } from "../index.js";
import { referenceReport, shortestCycle, signatures } from "../testing/reference.js";
import { anyTrace, LOST_UPDATE, op, paperOp, thrownBy, WRITE_SKEW } from "../testing/traces.js";

const maxFindings = Number.POSITIVE_INFINITY;

function watch(ops, options) {
  const monitor = createMonitor({ maxFindings, ...options });
  const pushed = ops.map((one) => monitor.push(one));
  return { pushed, report: monitor.report() };
}

const filler = (from, length) =>
  Array.from({ length }, (_, index) =>
    op(`f${from + index}`, ["f"], ["f"], 10 * (from + index), 10 * (from + index) + 1),
  );

test("inside its horizon, a monitor finds what the all-pairs reference does, in any order of input", () => {
  fc.assert(
    fc.property(anyTrace(), (ops) => {
      const { report } = watch(ops, { horizon: ops.length });
      expect(signatures(report.anomalies)).toEqual(signatures(referenceReport(ops).anomalies));
      expect(report).toEqual({ ...analyze(ops, { maxFindings }), past_horizon: 0 });
    }),
  );
});

test("a report can be taken at any time, and is that of the ops so far", () => {
  fc.assert(
    fc.property(anyTrace(), (ops) => {
      const monitor = createMonitor({ maxFindings });
      for (const [index, one] of ops.slice(0, 10).entries()) {
        monitor.push(one);
        expect(signatures(monitor.report().anomalies)).toEqual(
          signatures(referenceReport(ops.slice(0, index + 1)).anomalies),
        );
      }
    }),
  );
});

test("push gives each finding once, and none that a later op takes back, other than a suspicion", () => {
  fc.assert(
    fc.property(anyTrace(), (trace) => {
      const known = (id) => trace.some((one) => one.id === id);
      const ops = trace.map((one) => (one.depends_on ? { ...one, depends_on: one.depends_on.filter(known) } : one));
      const certain = (findings) => signatures(findings.filter(({ cause }) => cause !== null));
      expect(certain(watch(ops).pushed.flat())).toEqual(certain(analyze(ops, { maxFindings }).anomalies));
    }),
  );
});

test("with a small horizon, a monitor is exact or says that it is not", () => {
  const step = fc.record({
    reads: fc.subarray([..."abcdefgh"], { maxLength: 2 }),
    writes: fc.subarray([..."abcdefgh"], { maxLength: 1 }),
    length: fc.nat(7),
    cause: fc.option(fc.integer({ min: -2, max: 3 }), { freq: 2 }),
    value: fc.constantFrom("NULL", "NULL", "v"),
  });
  const streams = fc
    .tuple(fc.array(step, { minLength: 12, maxLength: 30 }), fc.boolean(), fc.boolean())
    .map(([steps, isPaper, hasCauses]) =>
      steps.map(({ reads, writes, length, cause, value }, index) => {
        const [id, commit] = [`op${index}`, 2 * index + 10];
        const causes = hasCauses && cause !== null && steps[index - cause] ? [index - cause] : [];
        if (!isPaper)
          return op(id, reads, writes, commit - length, commit, { depends_on: causes.map((other) => `op${other}`) });
        const valued = (cells, held) => Object.fromEntries(cells.map((cell) => [cell, held]));
        return paperOp("a", valued(reads, value), valued(writes, "v"), commit - length, commit, {
          id,
          txn: index,
          preds: causes,
          aborted: length === 0,
        });
      }),
    );
  const outcomes = { exact: 0, flagged: 0 };
  fc.assert(
    fc.property(fc.oneof(streams, streams, anyTrace()), fc.integer({ min: 1, max: 5 }), (ops, horizon) => {
      const { report } = watch(ops, { horizon });
      if (ops.length > 2 * horizon) outcomes[report.past_horizon > 0 ? "flagged" : "exact"]++;
      expect(report.warnings.some((warning) => warning.includes("past the horizon"))).toBe(report.past_horizon > 0);
      if (report.past_horizon > 0) return;
      expect(signatures(report.anomalies)).toEqual(signatures(referenceReport(ops).anomalies));
      expect(report.cycle !== null).toBe(Number.isFinite(shortestCycle(ops)));
    }),
  );
  expect(Math.min(outcomes.exact, outcomes.flagged)).toBeGreaterThan(50);
});

test("a lost update is announced by the push that completes it", () => {
  const { pushed } = watch(LOST_UPDATE);
  expect(pushed).toEqual([[], analyze(LOST_UPDATE).anomalies]);
});

test("findings and cycles outlive the ops that made them", () => {
  expect(watch([...LOST_UPDATE, ...filler(1, 100)], { horizon: 5 }).report).toMatchObject({
    level: "l1",
    op_count: 102,
    past_horizon: 0,
  });
  expect(watch([...WRITE_SKEW, ...filler(1, 100)], { horizon: 5 }).report).toMatchObject({
    level: "l4",
    serializable: false,
    past_horizon: 0,
  });
});

test.for([
  ["began before a forgotten op committed", op("late", ["f"], ["f"], 5, 5000)],
  ["depends on a forgotten op", op("late", [], [], 5000, 5001, { depends_on: ["f1"] })],
])("the report says when an op %s", ([, late]) => {
  const { report } = watch([...filler(1, 100), late], { horizon: 5 });
  expect(report).toMatchObject({
    past_horizon: 1,
    warnings: [expect.stringContaining("1 op reached past the horizon of 5 ops")],
  });
});

test("the report says when a cycle may be longer than the horizon, though each op is short", () => {
  const ops = Array.from({ length: 30 }, (_, index) =>
    op(`op${index}`, [`k${(index + 29) % 30}`], [`k${index}`], 2 * index, 2 * index + 3),
  );
  Object.assign(ops[0], { read_set: [], write_set: ["k0", "closing"] });
  ops[29].read_set.push("closing");
  expect(analyze(ops).cycle.edges).toHaveLength(30);
  const { report } = watch(ops, { horizon: 5 });
  expect(report.cycle).toBeNull();
  expect(report.past_horizon).toBeGreaterThan(0);
});

test("a read whose write may be forgotten is not called unexplained", () => {
  const others = Array.from({ length: 20 }, (_, index) => paperOp("b", {}, {}, 10 + index, 10 + index));
  const { report } = watch([paperOp("a", {}, { x: "1" }, 0, 1), ...others, paperOp("c", { x: "1" }, {}, 50, 51)], {
    horizon: 3,
  });
  expect(report).toMatchObject({ anomalies: [], past_horizon: 1 });
});

test("a monitor goes on announcing after its report is full", () => {
  const pairs = [0, 10, 20].flatMap((at) =>
    LOST_UPDATE.map((one) => ({ ...one, id: one.id + at, read_at: one.read_at + at, commit_at: one.commit_at + at })),
  );
  const { pushed, report } = watch(pairs, { maxFindings: 2 });
  expect(pushed.map(({ length }) => length)).toEqual([0, 2, 0, 2, 0, 2]);
  expect([report.anomalies.length, report.truncated]).toEqual([2, true]);
});

test("a refused op changes nothing, and a caller may reuse its objects", () => {
  const monitor = createMonitor();
  expect(thrownBy(() => monitor.push({ read_time: 1 })).code).toBe("missing_field");
  const reused = structuredClone(LOST_UPDATE[0]);
  monitor.push(reused);
  reused.write_set.pop();
  expect(thrownBy(() => monitor.push(LOST_UPDATE[0])).code).toBe("duplicate_id");
  monitor.push(LOST_UPDATE[1]);
  expect(monitor.report()).toEqual({ ...analyze(LOST_UPDATE), past_horizon: 0 });
});

test.for([0, -1, 1.5, "9"])("a horizon of %j is refused", (horizon) => {
  expect(thrownBy(() => createMonitor({ horizon })).code).toBe("invalid_option");
});

test("a long run fits in a heap that an unbounded monitor overflows", () => {
  const run = (horizon) => {
    const script = `
      import { createMonitor } from "@noclobber/anomaly";
      const monitor = createMonitor({ horizon: ${horizon} });
      for (let i = 0; i < 100000; i++) {
        const keys = ["hot", "key" + i];
        monitor.push({ id: "op" + i, read_set: keys, write_set: keys, depends_on: ["op" + (i - 1), "ghost" + i], read_at: 2 * i, commit_at: 2 * i + 5 });
      }
      console.log(monitor.report().op_count);`;
    const options = { input: script, cwd: import.meta.dirname, encoding: "utf8", stdio: "pipe" };
    return execFileSync(process.execPath, ["--max-old-space-size=32", "--input-type=module"], options);
  };
  expect(run(50)).toBe("100000\n");
  expect(() => run(Number.POSITIVE_INFINITY)).toThrow(/heap/);
});

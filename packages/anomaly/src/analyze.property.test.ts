import fc from "fast-check";
import { expect, test } from "vitest";
import { analyze, gate } from "./index.js";
import {
  conflicts,
  hasSerialOrder,
  referenceHotKeys,
  referenceReport,
  shortestCycle,
  signatures,
} from "./testing/reference.js";
import { anyTrace, paperTraces, schedules, shuffled, tangles } from "./testing/traces.js";

const ALL = { maxFindings: Number.POSITIVE_INFINITY };
const kindsOf = ({ anomalies }) => [...new Set(anomalies.map(({ anomaly }) => anomaly))].sort();

test.for([
  ["schedule", schedules(12)],
  ["paper", paperTraces()],
])("the %s model's findings are those of the all-pairs reference", ([, traces]) => {
  const levels = new Set();
  fc.assert(
    fc.property(shuffled(traces), (ops) => {
      const [report, expected] = [analyze(ops, ALL), referenceReport(ops)];
      expect(signatures(report.anomalies)).toEqual(signatures(expected.anomalies));
      expect(report).toMatchObject({ level: expected.level, truncated: false, hot_keys: referenceHotKeys(ops) });
      levels.add(report.level);
    }),
  );
  expect([...levels].sort()).toEqual(["l0", "l1", "l2", "l3", "l4"]);
});

test("unordered writers are found exactly, in a tangle of dependencies with cycles", () => {
  fc.assert(
    fc.property(shuffled(tangles()), (ops) => {
      expect(signatures(analyze(ops, ALL).anomalies)).toEqual(signatures(referenceReport(ops).anomalies));
    }),
  );
});

test("shuffled traces of hundreds of ops, which are sorted by radix, match the reference too", () => {
  fc.assert(
    fc.property(shuffled(schedules(400)), fc.constantFrom(1, 0.1, 2 ** 40 + 1), (ops, scale) => {
      const scaled = ops.map((op) => ({ ...op, read_at: op.read_at * scale, commit_at: op.commit_at * scale }));
      expect(signatures(analyze(scaled, ALL).anomalies)).toEqual(signatures(referenceReport(ops).anomalies));
    }),
    { numRuns: 20 },
  );
});

test("there is a cycle exactly when no serial order exists", () => {
  const answers = new Set();
  fc.assert(
    fc.property(shuffled(fc.oneof(schedules(7), paperTraces(7))), (ops) => {
      const { cycle, level, serializable } = analyze(ops);
      expect(cycle === null).toBe(hasSerialOrder(ops));
      expect(serializable).toBe(level === "l4" && cycle === null);
      answers.add(cycle === null);
    }),
  );
  expect(answers.size).toBe(2);
});

test("a reported cycle is closed, made of real conflicts, and as short as any", () => {
  const lengths = new Set();
  fc.assert(
    fc.property(anyTrace(), (ops) => {
      const edges = analyze(ops).cycle?.edges ?? [];
      expect(edges.length || Number.POSITIVE_INFINITY).toBe(shortestCycle(ops));
      for (const [index, { from, to, kind, key }] of edges.entries()) {
        expect(to).toBe(edges[(index + 1) % edges.length].from);
        expect(
          conflicts(
            ops.find(({ id }) => id === from),
            ops.find(({ id }) => id === to),
          ),
        ).toContain(`${kind} ${key}`);
      }
      lengths.add(edges.length);
    }),
  );
  expect([...lengths]).toEqual(expect.arrayContaining([0, 2, 3, 6]));
});

test("the order of the input does not change the findings, nor their order", () => {
  const listed = (ops) =>
    analyze(ops, ALL).anomalies.map(({ anomaly, key, ops }) => [
      anomaly,
      key,
      anomaly === "tool_effect_reorder" ? ops.toSorted() : ops,
    ]);
  fc.assert(
    fc.property(anyTrace(), (ops) => {
      expect(listed(ops.toReversed())).toEqual(listed(ops));
    }),
  );
});

test("times above 2^53 give the report of the small times that they are offset from", () => {
  const offsets = fc.constantFrom(
    2n ** 53n - 3n,
    1_700_000_000_000_000_000n,
    4_600_000_000_000_000_000n - 5n,
    2n ** 64n - 400n,
  );
  fc.assert(
    fc.property(shuffled(schedules(12)), offsets, (ops, offset) => {
      const moved = ops.map((op) => ({
        ...op,
        read_at: offset + BigInt(op.read_at),
        commit_at: String(offset + BigInt(op.commit_at)),
      }));
      const [{ cited_ops: _, ...expected }, report] = [analyze(ops), analyze(moved)];
      expect(report).toMatchObject(expected);
      for (const { id, read_at } of report.cited_ops)
        expect(BigInt(read_at)).toBe(moved.find((op) => op.id === id).read_at);
    }),
  );
});

test("a truncated report keeps the level, every kind, and the gate's abort", () => {
  fc.assert(
    fc.property(
      anyTrace(),
      fc.nat(8),
      fc.constantFrom("l0", "l1", "l2", "l3"),
      (ops, maxFindings, abort_at_or_below) => {
        const [whole, cut] = [analyze(ops, ALL), analyze(ops, { maxFindings })];
        expect(cut.level).toBe(whole.level);
        expect(kindsOf(cut)).toEqual(kindsOf(whole));
        expect(cut.anomalies).toHaveLength(
          Math.min(whole.anomalies.length, Math.max(maxFindings, kindsOf(whole).length)),
        );
        expect(cut.truncated).toBe(cut.anomalies.length < whole.anomalies.length);
        expect(signatures(whole.anomalies)).toEqual(expect.arrayContaining(signatures(cut.anomalies)));
        expect(gate(cut, { abort_at_or_below }).abort).toBe(gate(whole, { abort_at_or_below }).abort);
      },
    ),
  );
});

import { readFileSync } from "node:fs";
import { outsideData, runExamples } from "@noclobber-tooling/testing";
import { describe, expect, test } from "vitest";
import { analyze, gate } from "./index.js";
import { signatures } from "./testing/reference.js";
import { LOST_UPDATE, op, paperOp, thrownBy, WRITE_SKEW } from "./testing/traces.js";

const found = (ops) => signatures(analyze(ops).anomalies);

test("all 300 schedules of the corpus give their level, findings, remediations and cycle", (context) => {
  const cases = readFileSync(outsideData(context, "schedules.jsonl"), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const sorted = (findings) => findings.toSorted((a, b) => signatures([a])[0].localeCompare(signatures([b])[0]));
  expect(cases).toHaveLength(300);
  for (const { ops, policy, level, abort, findings, has_cycle } of cases) {
    const report = analyze(ops);
    const decision = gate(report, policy);
    const ours = report.anomalies.map(({ key, ops }, index) => ({ key, ops, ...decision.remediations[index] }));
    expect([report.level, decision.abort, sorted(ours)]).toEqual([level, abort, sorted(findings)]);
    if (has_cycle !== null) expect(report.cycle !== null).toBe(has_cycle);
  }
});

test("the README's example prints what it says", () => {
  const examples = runExamples("packages/anomaly/README.md");
  expect(examples).not.toEqual([]);
  for (const { printed, says } of examples) expect(printed).toEqual(says);
});

describe("the schedule model", () => {
  test("a lost update says whose write was lost, and to whom", () => {
    const report = analyze(LOST_UPDATE);
    expect(report).toMatchObject({ model: "schedule", op_count: 2, level: "l1", serializable: false, warnings: [] });
    expect(report.anomalies[0].explanation).toMatch(/^The write to "n" by bob \(b\) was lost to alice \(a\)/);
    expect(report.cited_ops).toContainEqual({ id: "b", agent: "bob", read_at: 2, commit_at: 3 });
  });

  test("write skew is l4, and is not called safe", () => {
    const report = analyze(WRITE_SKEW);
    expect(report).toMatchObject({ level: "l4", anomalies: [], serializable: false });
    expect(report.cycle.edges).toEqual([
      { from: "a", to: "b", kind: "rw", key: "y" },
      { from: "b", to: "a", kind: "rw", key: "x" },
    ]);
  });

  test("ops that all read a key at 0 and write it at 1 form a cycle, and the tie is warned of", () => {
    const report = analyze(["a", "b", "c"].map((id) => op(id, ["k"], ["k"], 0, 1)));
    expect(report.cycle.edges).toHaveLength(2);
    expect(report.warnings).toEqual([expect.stringContaining('Equal times hide the order of a and b on "k"')]);
  });

  test("a read at the time of another's commit is warned of, but not one at the time of the op's own", () => {
    expect(analyze([op("a", ["k"], ["k"], 1, 2), op("b", ["k"], [], 2, 3)]).warnings).toEqual([
      expect.stringContaining("Equal times"),
    ]);
    expect(analyze([op("a", ["k"], ["k"], 2, 2)]).warnings).toEqual([]);
  });

  test("names that objects inherit are ordinary names", () => {
    const ops = [op("__proto__", ["constructor"], ["constructor"], 1, 4), op("toString", [], ["constructor"], 2, 3)];
    expect(found(ops)).toContain("stale_generation constructor __proto__ toString");
  });

  test("long keys that differ only at the end stay apart", () => {
    const [one, two] = ["1", "2"].map((end) => "k".repeat(40_000) + end);
    expect(analyze([op("a", [one], [one], 1, 4), op("b", [two], [two], 2, 3)]).level).toBe("l4");
    expect(analyze([op("a", [one], [one], 1, 4), op("b", [one], [one], 2, 3)]).level).toBe("l1");
  });
});

describe("the paper model", () => {
  test("levels follow the paper's order", () => {
    const swapped = {
      io: [
        ["x", "1"],
        ["y", "2"],
      ],
      co: [
        ["y", "2"],
        ["x", "1"],
      ],
    };
    const unused = { planned_tool: "search", tools_visible_at_read: ["search"] };
    const levelOf = (...ops) => analyze(ops).level;
    expect(levelOf(paperOp("a", { x: "NULL" }, {}, 0, 2), paperOp("b", {}, { x: "1" }, 0, 1))).toBe("l0");
    expect(levelOf(paperOp("a", { x: "seeded" }, {}, 0, 1, { ...swapped, ...unused }))).toBe("l1");
    expect(levelOf(paperOp("a", {}, {}, 0, 1, { ...swapped, ...unused }))).toBe("l2");
    expect(levelOf(paperOp("a", {}, {}, 0, 1, unused))).toBe("l3");
    expect(levelOf(paperOp("a", {}, {}, 0, 1, { io: swapped.io, co: [["y", "2"]] }))).toBe("l4");
  });

  test("an unexplained read is only a suspicion, with no cause", () => {
    const report = analyze([paperOp("a", { x: "seeded" }, {}, 0, 1)]);
    expect(report.anomalies).toMatchObject([
      { key: "x", cause: null, explanation: expect.stringContaining("only a suspicion") },
    ]);
    expect(gate(report).remediations[0].remediation).toEqual({
      kind: "enforce_causal_order",
      dependent: "op 1",
      cause: null,
    });
  });

  test("preds name a txn, not an id", () => {
    const ops = [
      paperOp("a", {}, { x: "1" }, 0, 1, { id: "7", txn: 0, aborted: true }),
      paperOp("b", {}, {}, 1, 2, { txn: 1, preds: [0] }),
      paperOp("c", {}, {}, 1, 2, { txn: 2, preds: [7] }),
    ];
    expect(found(ops)).toEqual(["causal_cascade 7 1 7"]);
  });

  test("a cell named like an inherited property has no value", () => {
    expect(found([{ ...paperOp("a", {}, {}, 0, 1), read_set: ["constructor", "__proto__"] }])).toEqual([]);
  });

  test("seed records that come again at time 0 are warned of as several runs", () => {
    const run = [
      paperOp("seed", {}, { x: "0" }, 0, 0, { seed: true }),
      paperOp("seed", {}, { y: "0" }, 0, 0, { seed: true }),
      paperOp("a", { x: "0" }, { x: "1" }, 1, 2),
    ];
    expect(analyze(run).warnings).toEqual([]);
    expect(analyze([...run, ...run]).warnings).toContainEqual(expect.stringMatching(/several runs.*op 4/));
  });
});

describe("a trace that can show nothing does not pass quietly", () => {
  test.for([
    ["empty", [], /is empty/],
    ["with no keys", [{ id: "a" }, { id: "b" }], /No op has a key/],
    ["logged call by call", [op("r", ["k"], [], 1, 1), op("w", [], ["k"], 2, 2)], /No op both reads and writes/],
    ["with an unknown dependency", [op("a", ["k"], ["k"], 1, 2, { depends_on: ["ghost"] })], /"a" depends on "ghost"/],
    ["with a failed write", [op("a", ["k"], ["k"], 1, 2, { failed_writes: ["j"] })], /1 failed write.*"j"/],
  ])("%s", ([, ops, warning]) => {
    expect(analyze(ops).warnings).toEqual([expect.stringMatching(warning)]);
  });
});

describe("large traces of hard shapes", () => {
  const SIZE = 100_000;
  const many = (make) => Array.from({ length: SIZE }, (_, index) => make(index));
  const link = (index) =>
    op(`op${index}`, [], ["k"], 0, index + 1, { depends_on: index > 0 ? [`op${index - 1}`] : [] });

  test("a chain whose windows all overlap is l4, in either direction, with no stack overflow", () => {
    expect(analyze(many(link)).serializable).toBe(true);
    expect(analyze(many(link).reverse()).serializable).toBe(true);
  });

  test("the one unordered pair in such a chain is found", () => {
    const ops = many(link);
    ops[50_001].depends_on = ["op49999"];
    ops[50_002].depends_on = ["op50000", "op50001"];
    expect(found(ops)).toEqual(["tool_effect_reorder k op50000 op50001"]);
  });

  test("billions of findings are truncated, not enumerated", () => {
    const report = analyze(many((index) => op(`op${index}`, ["k"], ["k"], 0, index + 1)));
    expect(report).toMatchObject({
      level: "l1",
      truncated: true,
      hot_keys: [{ key: "k", contended_ops: SIZE - 1, writes: SIZE }],
    });
    expect(report.anomalies).toHaveLength(1000);
    expect(report.cycle.edges).toHaveLength(2);
  });

  test("a cycle through every op is reported whole, and explained in brief", () => {
    const { cycle } = analyze(many((index) => op(`op${index}`, [`k${(index + 1) % SIZE}`], [`k${index}`], 0, 1)));
    expect(cycle.edges).toHaveLength(SIZE);
    expect(cycle.explanation.length).toBeLessThan(1000);
  });
});

test.for([
  ["text in place of ops", () => analyze("{}")],
  ["a parsed trace in place of its ops", () => analyze({ ops: [] })],
  ["an unknown model", () => analyze([], { model: "other" })],
  ["a negative maxFindings", () => analyze([], { maxFindings: -1 })],
  ["NaN for maxFindings", () => analyze([], { maxFindings: Number.NaN })],
])("%s is refused", ([, call]) => {
  expect(thrownBy(call).code).toBe("invalid_option");
});

import { describe, expect, test } from "vitest";
import { analyze, analyzeStream, createMonitor, createRecorder, gate, parseTrace } from "./index.js";
import { Analysis, renderPage } from "./internal.js";
import { LOST_UPDATE, op, paperOp } from "./testing/traces.js";

function monitorReport(ops, options) {
  const monitor = createMonitor(options);
  for (const traceOp of ops) monitor.push(traceOp);
  return monitor.report();
}

async function renderOps(ops) {
  const analysis = new Analysis({});
  await analysis.read([{ chunks: [JSON.stringify(ops)] }], {});
  const outcome = analysis.finish();
  return renderPage(outcome, gate(outcome.report));
}

describe("a run in which nothing was checked is never safe", () => {
  test.for([
    ["no ops", []],
    ["another tool's export", [{ id: "a", name: "span", inputs: ["k"] }, { id: "b" }]],
    ["empty sets", [op("a", [], [], 1, 2)]],
    ["empty sets in the paper model", [paperOp("a", {}, {}, 1, 2)]],
    ["only failed writes", [op("a", [], [], 1, 2, { failed_writes: ["k"] })]],
    ["dependencies with no times", [{ id: "a", depends_on: ["b"] }, { id: "b" }]],
    ["dependencies on unknown ops", [op("a", [], [], 1, 2, { depends_on: ["ghost"] })]],
  ])("%s", async ([, ops]) => {
    for (const report of [analyze(ops), monitorReport(ops)]) {
      expect(gate(JSON.parse(JSON.stringify(report))).safe).toBe(false);
      expect(report.nothing_checked).toBe(true);
      expect(report.warnings).not.toEqual([]);
    }
    expect(await renderOps(ops)).toContain('<h1 class="bad">Nothing was checked');
  });

  test("an op that the monitor refused does not count", () => {
    const monitor = createMonitor();
    monitor.push({ id: "a" });
    expect(() => monitor.push(op("a", ["k"], ["k"], 1, 2))).toThrow(/repeated/);
    expect(gate(monitor.report()).safe).toBe(false);
  });

  test("but dependencies with times are something to check, in either order", () => {
    const ops = [op("a", [], [], 1, 2), op("b", [], [], 3, 4, { depends_on: ["a"] })];
    for (const report of [analyze(ops), monitorReport(ops), monitorReport(ops.toReversed())])
      expect(gate(report).safe).toBe(true);
  });
});

test("a file with nothing to check is named, though the others have keys", async () => {
  const file = (name, ...ops) => ({ name, chunks: [JSON.stringify(ops)] });
  const ours = file("ours.jsonl", { id: "idle" }, op("a", ["k"], ["k"], 1, 2), { id: "idle too" });
  const { warnings } = await analyzeStream([ours, file("spans.jsonl", { id: "span" })]);
  expect(warnings).toEqual([expect.stringMatching(/^No op in "spans.jsonl" has a key/)]);
});

test("a run that reached past a monitor's horizon is not safe", () => {
  const turns = Array.from({ length: 9 }, (_, index) => op(`op${index}`, ["k"], ["k"], 2 * index + 1, 2 * index + 2));
  expect(gate(monitorReport(turns, { horizon: 2 })).safe).toBe(true);
  expect(gate(monitorReport([...turns, op("slow", ["j"], [], 0, 99)], { horizon: 2 })).safe).toBe(false);
});

describe("a field that is null is the same as an absent one", () => {
  const stale = [paperOp("a", { x: "NULL" }, {}, 0, 2, { id: "a" }), paperOp("b", {}, { x: "1" }, 0, 1, { id: "b" })];
  const fields = ["read_time", "writeValues", "read_at", "depends_on", "readSet", "wirte_set", "failed_writes", "ops"];

  test.for(fields)("%s", (field) => {
    for (const ops of [LOST_UPDATE, stale]) {
      for (const padded of [
        ops.map((traceOp) => ({ [field]: null, ...traceOp })),
        ops.map((traceOp) => ({ ...traceOp, [field]: traceOp[field] ?? null })),
      ]) {
        const text = padded.map((traceOp) => JSON.stringify(traceOp)).join("\n");
        expect(analyze(padded)).toEqual(analyze(ops));
        expect(analyze(parseTrace(text).ops)).toEqual(analyze(ops));
      }
    }
  });

  test("so it does not excuse a misspelling beside it, nor hide a mixture on a later line", () => {
    expect(analyze([{ id: "a", write_set: null, writes: ["k"] }]).warnings[0]).toMatch(/did you mean "write_set"/);
    const mixed = [
      { id: "a", read_time: null },
      { id: "b", read_time: 1 },
    ];
    expect(() => analyze(mixed)).toThrow(/field of the paper model/);
  });
});

test("a write that failed and was tried again counts as written, with no warning", async () => {
  let tries = 0;
  const store = { get: () => 0, set: async () => (tries++ === 0 ? Promise.reject(new Error("busy")) : undefined) };
  const recorder = createRecorder();
  await recorder.op({ id: "slow" }, async (slow) => {
    const shared = slow.wrap(store);
    shared.get("k");
    await shared.set("k").catch(() => recorder.op({ id: "quick" }, (quick) => quick.wrap(store).set("k")));
    await shared.set("k");
  });
  expect(recorder.ops()[1]).toMatchObject({ write_set: ["k"], failed_writes: ["k"] });
  expect(analyze(recorder.ops())).toMatchObject({ level: "l1", warnings: [] });
});

describe("the page stays small", () => {
  test("for one cycle through every op", async () => {
    const size = 5000;
    const ring = Array.from({ length: size }, (_, index) =>
      op(`op${index}`, [`k${index}`], [`k${(index + 1) % size}`], 0, index + 1),
    );
    const page = await renderOps(ring);
    expect(page).toContain("these 5000 ops");
    expect(page.length).toBeLessThan(50_000);
  });

  test("for very long names", async () => {
    const long = "1".repeat(100_000);
    const ops = LOST_UPDATE.map((traceOp) =>
      op(traceOp.id + long, [long], [long], traceOp.read_at, traceOp.commit_at, { agent: long }),
    );
    expect((await renderOps(ops)).length).toBeLessThan(50_000);
  });
});

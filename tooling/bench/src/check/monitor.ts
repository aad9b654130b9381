// The online monitor, beside one `analyze` of the whole trace.
import assert from "node:assert/strict";
import { analyze, createMonitor, type Report } from "@noclobber/anomaly";
import { type Benchmark, printHeader, printRow, select } from "../report.js";
import { sized } from "../size.js";
import { SHAPES } from "./shapes.js";

const OPS = sized(50_000, 200_000);
/** The shapes whose ops are short and in order, as a monitor's input is. */
const LIVE_SHAPES = ["mixed", "clean", "hot-key", "chain", "paper"];

function timed(check: () => Report): { seconds: number; report: Report } {
  const start = performance.now();
  const report = check();
  return { seconds: (performance.now() - start) / 1000, report };
}

export const run: Benchmark = async (cases) => {
  printHeader(["Trace", "Monitor, ops a second", "Time beside `analyze`"]);
  for (const [name, shape] of select(SHAPES, cases.length > 0 ? cases : LIVE_SHAPES)) {
    const ops = Array.from({ length: OPS }, (_, index) => shape.op(index, OPS));
    const batch = timed(() => analyze(ops));
    const online = timed(() => {
      const monitor = createMonitor();
      for (const op of ops) monitor.push(op);
      return monitor.report();
    });
    assert.equal(online.report.level, batch.report.level);
    printRow([
      name,
      (Math.round(OPS / online.seconds / 1000) * 1000).toLocaleString("en-US"),
      `${(online.seconds / batch.seconds).toFixed(0)}×`,
    ]);
  }
  return [];
};

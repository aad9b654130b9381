// `noclobber check` on large traces, beside a process that only parses them.

import assert from "node:assert/strict";
import { appendFileSync, mkdtempSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { CLI, measureNode } from "../processes.js";
import { type Benchmark, median, printHeader, printRow, select } from "../report.js";
import { sized } from "../size.js";
import { SHAPES, type Shape } from "./shapes.js";

const LARGE_OPS = sized(300_000, 1_000_000);
const SMALL_OPS = LARGE_OPS / 10;
const ROUNDS = sized(1, 5);
const OPS_PER_WRITE = 10_000;
/** The most time over that of parsing alone, the most growth for ten times the ops, and the most memory. */
const TARGETS = { overParse: 1.6, growth: 13, megabytes: 500 };

const PARSE_ONLY = fileURLToPath(import.meta.resolve("./parse-only.js"));

function writeTrace(path: string, shape: Shape, size: number): void {
  // JSON.stringify refuses a bigint, so each is written as a marked string, whose quotes are then taken off.
  const marked = (_: string, value: unknown): unknown => (typeof value === "bigint" ? `#${value}` : value);
  writeFileSync(path, "");
  for (let from = 0; from < size; from += OPS_PER_WRITE) {
    const lines = Array.from({ length: OPS_PER_WRITE }, (_, index) =>
      JSON.stringify(shape.op(from + index, size), marked),
    );
    appendFileSync(path, `${lines.join("\n").replace(/"#(\d+)"/g, "$1")}\n`);
  }
}

/** Times a whole process, and checks what it printed. */
function measure(args: readonly string[], expected: Record<string, unknown>): { seconds: number; megabytes: number } {
  const { seconds, peakBytes, stdout } = measureNode(args);
  const printed = JSON.parse(stdout);
  for (const [field, value] of Object.entries(expected)) assert.equal(printed[field], value);
  return { seconds, megabytes: peakBytes / 1e6 };
}

function measureShape(name: string, shape: Shape, folder: string): string[] {
  const small = join(folder, "small.jsonl");
  const large = join(folder, "large.jsonl");
  writeTrace(small, shape, SMALL_OPS);
  writeTrace(large, shape, LARGE_OPS);
  // The three alternate, so that a busy moment on the machine weighs on all of them.
  const rounds = Array.from({ length: ROUNDS }, () => ({
    parse: measure([PARSE_ONLY, large], { op_count: LARGE_OPS }),
    large: measure([CLI, "check", "--json", large], { op_count: LARGE_OPS, level: shape.level }),
    small: measure([CLI, "check", "--json", small], { op_count: SMALL_OPS, level: shape.level }),
  }));
  const seconds = (run: "parse" | "large" | "small"): number => median(rounds.map((round) => round[run].seconds));
  const figures = {
    overParse: seconds("large") / seconds("parse"),
    growth: seconds("large") / seconds("small"),
    megabytes: Math.max(...rounds.map((round) => round.large.megabytes)),
  };
  printRow([
    name,
    Math.round(statSync(large).size / 1e6),
    seconds("parse").toFixed(2),
    seconds("large").toFixed(2),
    figures.overParse.toFixed(2),
    figures.growth.toFixed(1),
    Math.round(figures.megabytes),
  ]);
  return (["overParse", "growth", "megabytes"] as const)
    .filter((figure) => !(figures[figure] <= TARGETS[figure]))
    .map((figure) => `${name}: ${figure} is ${figures[figure].toFixed(2)}, above ${TARGETS[figure]}`);
}

export const run: Benchmark = async (cases) => {
  const folder = mkdtempSync(join(tmpdir(), "noclobber-bench-"));
  try {
    printHeader([
      "Trace",
      "File, MB",
      "Parse only, s",
      "`check`, s",
      "Ratio",
      "Time for 10× the ops",
      "Peak memory, MB",
    ]);
    return select(SHAPES, cases).flatMap(([name, shape]) => measureShape(name, shape, folder));
  } finally {
    rmSync(folder, { recursive: true });
  }
};

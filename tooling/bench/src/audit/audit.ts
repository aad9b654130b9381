// `noclobber audit` on made-up transcripts, beside a process that only parses them.

import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { CLI, measureNode, type ProcessRun } from "../processes.js";
import { type Benchmark, median, printHeader, printRow, select } from "../report.js";
import { sized } from "../size.js";
import { writeTranscripts } from "./transcripts.js";

const SIZES = sized<Record<string, number>>({ "10MB": 1e7, "100MB": 1e8 }, { "100MB": 1e8, "1GB": 1e9 });
const ROUNDS = 3;
/** The most CPU time over that of parsing alone, the most growth for ten times the input, and the most memory. */
const TARGETS = { overParse: 2, growth: 13, megabytes: 300 };

const PARSE_ONLY = fileURLToPath(import.meta.resolve("./parse-only.js"));

function measure(args: readonly string[], home: string): ProcessRun {
  return measureNode(args, { PATH: process.env.PATH, HOME: home });
}

function measureSize(name: string, bytes: number): { cpuSeconds: number; overParse: number; megabytes: number } {
  const folder = mkdtempSync(join(tmpdir(), "noclobber-bench-"));
  try {
    const home = join(folder, "home");
    const project = join(folder, "project");
    mkdirSync(project);
    const written = writeTranscripts(home, project, bytes);
    // The two alternate, so that a busy moment on the machine weighs on both.
    const rounds = Array.from({ length: ROUNDS }, () => ({
      parse: measure([PARSE_ONLY, home], home),
      audit: measure([CLI, "audit", project, "--json"], home),
    }));
    for (const { parse, audit } of rounds) {
      const { losses, suspects, coverage } = JSON.parse(audit.stdout);
      assert.deepEqual(
        [losses.length, suspects.length, coverage.transcripts],
        [written.losses, 0, written.paths.length],
      );
      assert.equal(JSON.parse(parse.stdout).transcripts, written.paths.length);
    }
    const medianOf = (run: "parse" | "audit", kind: "seconds" | "cpuSeconds"): number =>
      median(rounds.map((round) => round[run][kind]));
    const cpuSeconds = medianOf("audit", "cpuSeconds");
    const overParse = cpuSeconds / medianOf("parse", "cpuSeconds");
    const megabytes = Math.max(...rounds.map(({ audit }) => audit.peakBytes / 1e6));
    const times = [
      medianOf("parse", "cpuSeconds"),
      cpuSeconds,
      overParse,
      medianOf("audit", "seconds") / medianOf("parse", "seconds"),
    ];
    printRow([
      name,
      written.paths.length,
      written.losses,
      ...times.map((time) => time.toFixed(2)),
      Math.round(megabytes),
    ]);
    return { cpuSeconds, overParse, megabytes };
  } finally {
    rmSync(folder, { recursive: true });
  }
}

export const run: Benchmark = async (cases) => {
  printHeader([
    "Size",
    "Transcripts",
    "Losses found",
    "Parse only, CPU s",
    "`audit`, CPU s",
    "Ratio",
    "Ratio by the clock",
    "Peak memory, MB",
  ]);
  const results = new Map(select(SIZES, cases).map(([name, bytes]) => [name, measureSize(name, bytes)]));
  const [small, large] = Object.keys(SIZES).map((name) => results.get(name));
  if (large === undefined) return [];
  const figures = { ...large, growth: small && large.cpuSeconds / small.cpuSeconds };
  if (figures.growth !== undefined)
    console.log(`\nTen times the transcripts take ${figures.growth.toFixed(1)} times the CPU time.`);
  return (["overParse", "growth", "megabytes"] as const)
    .filter((figure) => (figures[figure] ?? 0) > TARGETS[figure])
    .map((figure) => `${figure} is ${figures[figure]?.toFixed(2)}, above ${TARGETS[figure]}`);
};

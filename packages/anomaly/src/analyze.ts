import { invalidOption } from "@noclobber/errors";
import { Analysis } from "./analysis.js";
import { listItemLocation } from "./errors.js";
import type { ReadOptions, TraceSource } from "./input/sources.js";
import type { AnalyzeOptions } from "./options.js";
import type { Report } from "./report/report.js";
import type { TraceOp } from "./trace.js";

function checkIterable(name: string, expected: string, value: Iterable<unknown>): void {
  if (typeof value !== "object" || value?.[Symbol.iterator] === undefined) throw invalidOption(name, expected, value);
}

/** Finds the anomalies in a run's ops, which may come in any order. */
export function analyze(ops: Iterable<TraceOp>, options: AnalyzeOptions = {}): Report {
  checkIterable("ops", "a list of ops, such as parseTrace(text).ops", ops);
  const analysis = new Analysis(options);
  let item = 0;
  for (const op of ops) analysis.intake.take(op, listItemLocation(++item));
  return analysis.finish().report;
}

/** Analyses trace files as they stream in, without holding their text or their ops. Several files are one run. */
export async function analyzeStream(
  sources: Iterable<TraceSource>,
  options: AnalyzeOptions & ReadOptions = {},
): Promise<Report> {
  checkIterable("sources", "a list such as [{ name, chunks }]", sources);
  const analysis = new Analysis(options);
  await analysis.read(sources, options);
  return analysis.finish().report;
}

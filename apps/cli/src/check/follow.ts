// `noclobber check --follow`: checks a trace while it is still being written.
import type { Finding } from "@noclobber/anomaly";
import { type AnalysisResult, isSpanRecord, OnlineDetector, readSource } from "@noclobber/anomaly/internal";
import { NoclobberError } from "@noclobber/errors";
import { paragraph } from "../terminal/layout.js";
import { colors, printLines } from "../terminal/output.js";
import { STOP_SIGNALS } from "../terminal/signals.js";
import type { CheckFlags } from "./flags.js";
import { growingSource, type Input } from "./inputs.js";

/** Finding a cycle takes a pass over every op in the horizon, so it is done on a timer, and not after each op. */
const CYCLE_CHECK_MS = 1000;

function printFinding({ anomaly, explanation }: Pick<Finding, "explanation"> & { anomaly: string }): void {
  printLines([`${colors.red(anomaly)}\n${paragraph(explanation, 2)}`]);
}

function cannotFollowSpans(): NoclobberError {
  const reason = "an agent's span is exported only when it ends, after its tool calls";
  return new NoclobberError("bad_usage", `--follow cannot check spans: ${reason}. Check them without --follow.`);
}

/** Feeds a monitor until the inputs end or the user stops it, and prints each finding as it comes. */
export async function follow(inputs: readonly Input[], flags: CheckFlags): Promise<AnalysisResult> {
  if (flags.read !== undefined || flags.write !== undefined) throw cannotFollowSpans();
  const detector = new OnlineDetector(flags);
  const stop = new AbortController();
  const requestStop = (): void => stop.abort();
  for (const signal of STOP_SIGNALS) process.once(signal, requestStop);
  if (process.stderr.isTTY) process.stderr.write("Following. Press Ctrl-C for the report.\n");

  let hasNewOps = false;
  const cycleTimer = setInterval(() => {
    if (!hasNewOps) return;
    hasNewOps = false;
    const { cycle } = detector.report();
    if (!cycle) return;
    printFinding({ anomaly: "serialization_cycle", explanation: cycle.explanation });
    clearInterval(cycleTimer);
  }, CYCLE_CHECK_MS);

  const startedSources = new Set<string | undefined>();
  const onRecord: Parameters<typeof readSource>[1] = (record, location) => {
    if (!startedSources.has(location.source) && isSpanRecord(record)) throw cannotFollowSpans();
    startedSources.add(location.source);
    const findings = detector.take(record, location);
    if (flags.json) return;
    hasNewOps = true;
    findings.forEach(printFinding);
  };
  const read = (input: Input): Promise<void> =>
    readSource(growingSource(input, stop.signal), onRecord, { isComplete: () => !stop.signal.aborted }).catch(
      (error) => {
        if (error.name !== "AbortError") throw error;
      },
    );
  try {
    await Promise.all(inputs.map(read));
  } finally {
    requestStop();
    clearInterval(cycleTimer);
    for (const signal of STOP_SIGNALS) process.off(signal, requestStop);
  }
  const report = detector.report();
  return { report, windows: report.cited_ops };
}

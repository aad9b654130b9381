import type { Finding } from "@noclobber/anomaly";
import { Detector, type Outcome, readSource, startsSpans } from "@noclobber/anomaly/internal";
import { NoclobberError } from "@noclobber/errors";
import { paragraph } from "../terminal/layout.js";
import { colors, printLines } from "../terminal/output.js";
import { STOP_SIGNALS } from "../terminal/signals.js";
import type { CheckFlags } from "./flags.js";
import { type Input, readGrowing } from "./inputs.js";

/** A cycle takes a pass over all held ops, so it is looked for on a timer, not after every op. */
const CYCLE_CHECK_MS = 1000;

function announce({ anomaly, explanation }: Pick<Finding, "explanation"> & { anomaly: string }): void {
  printLines([`${colors.red(anomaly)}\n${paragraph(explanation, 2)}`]);
}

function cannotFollowSpans(): NoclobberError {
  const reason = "an agent's span is exported only when it ends, after its tool calls";
  return new NoclobberError("bad_usage", `--follow cannot check spans: ${reason}. Check them without --follow.`);
}

/** Feeds a monitor until the inputs end or the user stops it, and prints each finding as it comes. */
export async function follow(inputs: readonly Input[], flags: CheckFlags): Promise<Outcome> {
  if (flags.read !== undefined || flags.write !== undefined) throw cannotFollowSpans();
  const detector = new Detector(flags);
  const stop = new AbortController();
  const requestStop = (): void => stop.abort();
  for (const signal of STOP_SIGNALS) process.once(signal, requestStop);
  if (process.stderr.isTTY) process.stderr.write("Following. Press Ctrl-C for the report.\n");

  let hasNews = false;
  const cycleTimer = setInterval(() => {
    const cycle = hasNews && detector.report().cycle;
    hasNews = false;
    if (!cycle) return;
    announce({ anomaly: "serialization_cycle", explanation: cycle.explanation });
    clearInterval(cycleTimer);
  }, CYCLE_CHECK_MS);

  const startedSources = new Set<string | undefined>();
  const take: Parameters<typeof readSource>[1] = (record, place) => {
    if (!startedSources.has(place.source) && startsSpans(record)) throw cannotFollowSpans();
    startedSources.add(place.source);
    const findings = detector.take(record, place);
    if (flags.json) return;
    hasNews = true;
    findings.forEach(announce);
  };
  const read = (input: Input): Promise<void> =>
    readSource(readGrowing(input, stop.signal), take, { isComplete: () => !stop.signal.aborted }).catch((error) => {
      if (error.name !== "AbortError") throw error;
    });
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

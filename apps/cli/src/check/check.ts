import { stat, writeFile } from "node:fs/promises";
import { gate, type MonitorReport, type Report } from "@noclobber/anomaly";
import { Analysis, checkTraceSize, type Outcome, renderPage } from "@noclobber/anomaly/internal";
import { NoclobberError } from "@noclobber/errors";
import { EXIT, type ExitCode, fileError } from "../errors.js";
import { printJson, printLines } from "../terminal/output.js";
import { startProgress } from "../terminal/progress.js";
import type { CheckFlags } from "./flags.js";
import { findInputs, type Input, isSameFile } from "./inputs.js";
import { sourcesOf } from "./split.js";

/** A smaller trace is done before a bar could be read. */
const PROGRESS_FROM_BYTES = 8 * 2 ** 20;
/** The cases that fit a screen or two. */
const SHOWN_CASES = 10;

async function analyzeInputs(inputs: readonly Input[], flags: CheckFlags): Promise<Outcome> {
  const total = inputs.reduce((sum, { stats }) => sum + stats.size, 0);
  checkTraceSize(total);
  const progress = total >= PROGRESS_FROM_BYTES ? startProgress(total, "reading") : undefined;
  try {
    const analysis = new Analysis(flags);
    await analysis.read(sourcesOf(inputs, flags.model), { onProgress: ({ bytes }) => progress?.update(bytes) });
    progress?.update(total, "checking");
    return analysis.finish();
  } finally {
    progress?.stop();
  }
}

async function refuseToOverwrite(page: string, inputs: readonly Input[]): Promise<void> {
  const existing = await stat(page).catch(() => undefined);
  if (existing === undefined) return;
  // `check --html *.jsonl` takes the first trace for the page's name.
  if (/\.(nd)?jsonl?$/i.test(page) || inputs.some(({ stats }) => isSameFile(stats, existing))) {
    throw new NoclobberError(
      "bad_usage",
      `--html would overwrite the trace ${page}. Name another file, such as report.html.`,
    );
  }
}

function meets(report: Report | MonitorReport, required: CheckFlags["require"]): boolean {
  // A monitor that could not see everything has shown nothing to be safe.
  if ("past_horizon" in report && report.past_horizon > 0) return required === "l0";
  return required === "serializable" ? report.serializable : report.level >= required;
}

function nothingCheckedError({ op_count, warnings }: Report, inputs: readonly Input[]): NoclobberError {
  const names = inputs.map(({ name }) => name).join(", ");
  if (op_count === 0) {
    return new NoclobberError(
      "empty_trace",
      `The trace (${names}) is empty, so there is nothing to check. Was the run recorded?`,
    );
  }
  // The warnings name the cause, such as a misspelt field.
  return new NoclobberError("nothing_checked", `The trace (${names}) cannot be judged. ${warnings.join(" ")}`);
}

/** `noclobber check`. */
export async function check(files: readonly string[], flags: CheckFlags): Promise<ExitCode> {
  if (flags.horizon !== undefined && !flags.follow)
    throw new NoclobberError("bad_usage", "--horizon needs --follow. Without it, the whole trace is checked.");
  const inputs = await findInputs(files);
  const { html } = flags;
  if (html !== undefined) await refuseToOverwrite(html, inputs);

  const outcome = await (flags.follow
    ? (await import("./follow.js")).follow(inputs, flags)
    : analyzeInputs(inputs, flags));
  const { report } = outcome;
  const decision = gate(report, {
    abort_at_or_below: flags.abortAtOrBelow,
    require_approval_at_or_below: flags.requireApprovalAtOrBelow,
  });

  const failsStrict = flags.strict === true && report.warnings.length > 0;

  // The verdict of a long run is printed even if the page cannot be written. JSON must stay one document.
  if (!flags.json && !report.nothing_checked) {
    // Loaded late: its tables of character widths take longer than a small check.
    const { renderText } = await import("./text.js");
    printLines([...(flags.follow ? [""] : []), ...renderText(report, decision, flags.maxFindings ?? SHOWN_CASES)]);
    if (failsStrict) printLines(["", "The check fails, because --strict allows no warning."]);
  }
  // The page is written even if nothing was checked, or one from an earlier run would go on saying "Safe".
  if (html !== undefined)
    await writeFile(html, renderPage(outcome, decision)).catch((error) =>
      Promise.reject(fileError(error, "write", html)),
    );
  if (outcome.spans?.refusal !== undefined) {
    if (!flags.json && outcome.spans.refusal.code === "mapping_needed")
      printLines((await import("./text.js")).renderTools(outcome.spans));
    throw outcome.spans.refusal;
  }
  if (report.nothing_checked) throw nothingCheckedError(report, inputs);
  if (flags.json) printJson({ ...report, gate: decision });
  return meets(report, flags.require) && !failsStrict ? EXIT.good : EXIT.bad;
}

import { stat, writeFile } from "node:fs/promises";
import { gate, type MonitorReport, type Report } from "@noclobber/anomaly";
import { Analysis, type AnalysisResult, checkTraceSize, renderPage } from "@noclobber/anomaly/internal";
import { NoclobberError } from "@noclobber/errors";
import { EXIT, type ExitCode, fileError } from "../errors.js";
import { printJson, printLines } from "../terminal/output.js";
import { startProgress } from "../terminal/progress.js";
import type { CheckFlags } from "./flags.js";
import { type Input, isSameFile, statInputs } from "./inputs.js";
import { openSources } from "./split.js";

/** A smaller trace is checked before anyone could read a progress bar. */
const MIN_BYTES_FOR_PROGRESS = 8 * 2 ** 20;
/** By default the terminal shows this many findings, which fit on a screen or two. */
const DEFAULT_CASES_SHOWN = 10;

async function analyzeInputs(inputs: readonly Input[], flags: CheckFlags): Promise<AnalysisResult> {
  const totalBytes = inputs.reduce((sum, { stats }) => sum + stats.size, 0);
  checkTraceSize(totalBytes);
  const progress = totalBytes >= MIN_BYTES_FOR_PROGRESS ? startProgress(totalBytes, "reading") : undefined;
  try {
    const analysis = new Analysis(flags);
    await analysis.read(openSources(inputs, flags.model), { onProgress: ({ bytes }) => progress?.update(bytes) });
    progress?.update(totalBytes, "checking");
    return analysis.finish();
  } finally {
    progress?.stop();
  }
}

async function followInputs(inputs: readonly Input[], flags: CheckFlags): Promise<AnalysisResult> {
  const { follow } = await import("./follow.js");
  return follow(inputs, flags);
}

async function refuseToOverwrite(page: string, inputs: readonly Input[]): Promise<void> {
  const existing = await stat(page).catch(() => undefined);
  if (existing === undefined) return;
  // `check --html *.jsonl` would take the first trace as the name of the page.
  if (/\.(nd)?jsonl?$/i.test(page) || inputs.some(({ stats }) => isSameFile(stats, existing))) {
    throw new NoclobberError(
      "bad_usage",
      `--html would overwrite the trace ${page}. Name another file, such as report.html.`,
    );
  }
}

function meetsRequiredLevel(report: Report | MonitorReport, required: CheckFlags["require"]): boolean {
  // With --follow, ops may have needed others that were past the horizon. The report then proves no level above l0.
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

export async function runCheck(files: readonly string[], flags: CheckFlags): Promise<ExitCode> {
  if (flags.horizon !== undefined && !flags.follow)
    throw new NoclobberError("bad_usage", "--horizon needs --follow. Without it, the whole trace is checked.");
  const inputs = await statInputs(files);
  const { html } = flags;
  if (html !== undefined) await refuseToOverwrite(html, inputs);

  const outcome = flags.follow ? await followInputs(inputs, flags) : await analyzeInputs(inputs, flags);
  const { report } = outcome;
  const decision = gate(report, {
    abort_at_or_below: flags.abortAtOrBelow,
    require_approval_at_or_below: flags.requireApprovalAtOrBelow,
  });

  const failsStrict = flags.strict === true && report.warnings.length > 0;

  // The text comes before the page, so that a long run shows its verdict even if the page cannot be written.
  // The JSON comes last, because an error after it would print a second document.
  if (!flags.json && !report.nothing_checked) {
    // Loading the layout code takes longer than a small check, so --json does without it.
    const { renderReport } = await import("./text.js");
    printLines([
      ...(flags.follow ? [""] : []),
      ...renderReport(report, decision, flags.maxFindings ?? DEFAULT_CASES_SHOWN),
    ]);
    if (failsStrict) printLines(["", "The check fails, because --strict allows no warning."]);
  }
  // The page is written even if nothing was checked, or one from an earlier run would go on saying "Safe".
  if (html !== undefined)
    await writeFile(html, renderPage(outcome, decision)).catch((error) =>
      Promise.reject(fileError(error, "write", html)),
    );
  const { spans } = outcome;
  if (spans?.refusal !== undefined) {
    if (!flags.json && spans.refusal.code === "mapping_needed") {
      const { renderTools } = await import("./text.js");
      printLines(renderTools(spans));
    }
    throw spans.refusal;
  }
  if (report.nothing_checked) throw nothingCheckedError(report, inputs);
  if (flags.json) printJson({ ...report, gate: decision });
  return meetsRequiredLevel(report, flags.require) && !failsStrict ? EXIT.good : EXIT.bad;
}

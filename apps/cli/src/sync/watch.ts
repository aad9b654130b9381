import { errorCode, errorMessage } from "@noclobber/errors";
import type { Report, Sync } from "@noclobber/sync";
import { formatLocalTime } from "../terminal/format.js";
import { printLines, printWarning } from "../terminal/output.js";
import { untilStopped } from "../terminal/signals.js";
import type { SyncFlags } from "./flags.js";
import { renderReport } from "./text.js";

/** The report that `--json` prints at the end has this many of the latest warnings. */
const MAX_WARNINGS = 1000;

export function printWithTime(lines: readonly string[]): void {
  const time = formatLocalTime(Date.now());
  printLines(lines.map((line) => `${time} ${line}`));
}

/** Prints what is new in each pass. Once it is stopped, it returns the last pass's report with every pass's warnings. */
export async function watch(pair: Sync, first: Report, { interval, json }: SyncFlags): Promise<Report> {
  const stopped = untilStopped();
  let last = first;
  let allWarnings = first.warnings;
  const warn = (message: string): void => printWarning(`${formatLocalTime(Date.now())} ${message}`);
  const haveErrorsChanged = ({ errors }: Report): boolean => JSON.stringify(errors) !== JSON.stringify(last.errors);

  pair.watch({
    interval,
    onPass(report) {
      const warnings = report.warnings.filter((warning) => !last.warnings.includes(warning));
      allWarnings = [...new Set([...allWarnings, ...warnings])].slice(-MAX_WARNINGS);
      if (json) warnings.forEach(warn);
      else if (haveErrorsChanged(report) || report.actions.length + warnings.length > 0)
        printWithTime(renderReport({ ...report, warnings }, false));
      last = report;
    },
    onError(error) {
      const code = errorCode(error) || "internal_error";
      const message = errorMessage(error);
      const report = { ...last, errors: [{ path: "", code, message }] };
      if (haveErrorsChanged(report)) warn(message);
      last = report;
    },
  });
  if (!json) printWithTime(["Watching for changes. Press Ctrl-C to stop."]);
  await stopped;
  return { ...last, warnings: allWarnings };
}

import { isNoclobberError, NoclobberError } from "@noclobber/errors";
import { openSync } from "@noclobber/sync";
import { EXIT, type ExitCode } from "../errors.js";
import { printError, printJson, printLines } from "../terminal/output.js";
import { checkLocal, parseRemote } from "./address.js";
import type { SyncFlags } from "./flags.js";
import { renderReport } from "./text.js";
import { printWithTime, watch } from "./watch.js";

/** These errors exit 2. Any other error of a pass exits 1, as a sync that could not finish. */
const USAGE_ERROR_CODES = ["invalid_option", "remote_program_missing", "root_missing", "unsupported_version"];

export async function runSync(local: string, address: string, flags: SyncFlags): Promise<ExitCode> {
  const {
    dryRun = false,
    allowMassDelete,
    reset,
    exclude,
    gitignore,
    merge,
    allowUnsafe,
    keepDays,
    json = false,
  } = flags;
  if (flags.interval !== undefined && !flags.watch) throw new NoclobberError("bad_usage", "--interval needs --watch.");
  const pair = await openSync({
    local: checkLocal(local),
    remote: parseRemote(address, flags),
    exclude,
    gitignore,
    merge,
    allowUnsafe,
    keepDays,
  });
  // Only a terminal shows a bar, so its library is not loaded otherwise.
  const progress = process.stderr.isTTY ? await import("./progress.js") : undefined;
  const bar = progress?.createProgressBar();
  try {
    let report = await pair.once({ dryRun, allowMassDelete, reset, onProgress: bar?.onProgress }).finally(bar?.stop);
    const print = flags.watch ? printWithTime : printLines;
    if (!json) print(renderReport(report, dryRun));
    if (flags.watch) report = await watch(pair, report, flags);
    if (json) printJson(report);
    return report.errors.length + report.conflicts.length === 0 ? EXIT.good : EXIT.bad;
  } catch (error) {
    if (!isNoclobberError(error) || USAGE_ERROR_CODES.includes(error.code)) throw error;
    printError(error.code, error.message, json);
    return EXIT.bad;
  } finally {
    await pair.close();
  }
}

import { isNoclobberError, NoclobberError } from "@noclobber/errors";
import { openSync } from "@noclobber/sync";
import { EXIT, type ExitCode } from "../errors.js";
import { printError, printJson, printLines } from "../terminal/output.js";
import { localOf, remoteOf } from "./address.js";
import type { SyncFlags } from "./flags.js";
import { renderReport } from "./text.js";
import { printTimed, watch } from "./watch.js";

const BAD_USAGE = ["invalid_option", "remote_program_missing", "root_missing", "unsupported_version"];

export async function sync(local: string, address: string, flags: SyncFlags): Promise<ExitCode> {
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
    local: localOf(local),
    remote: remoteOf(address, flags),
    exclude,
    gitignore,
    merge,
    allowUnsafe,
    keepDays,
  });
  const bar = process.stderr.isTTY ? (await import("./progress.js")).progressBar() : undefined;
  try {
    let report = await pair.once({ dryRun, allowMassDelete, reset, onProgress: bar?.onProgress }).finally(bar?.stop);
    if (!json) (flags.watch ? printTimed : printLines)(renderReport(report, dryRun));
    if (flags.watch) report = await watch(pair, report, flags);
    if (json) printJson(report);
    return report.errors.length + report.conflicts.length === 0 ? EXIT.good : EXIT.bad;
  } catch (error) {
    if (!isNoclobberError(error) || BAD_USAGE.includes(error.code)) throw error;
    printError(error.code, error.message, json);
    return EXIT.bad;
  } finally {
    await pair.close();
  }
}

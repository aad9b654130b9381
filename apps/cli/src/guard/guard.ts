import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import {
  defaultParts,
  HOOK_FILE_NAME,
  install,
  projectOf,
  readLog,
  restoreCopy,
  status,
  uninstall,
} from "@noclobber/guard/internal";
import { EXIT, type ExitCode } from "../errors.js";
import { printJson, printLines } from "../terminal/output.js";
import type { InstallFlags, LogFlags } from "./flags.js";
import { renderInstall, renderLog, renderRestore, renderStatus, renderUninstall } from "./text.js";

const here = () => ({ cwd: process.cwd(), env: process.env });

function print<T>(result: T, json: boolean | undefined, render: (result: T) => string[]): ExitCode {
  if (json) printJson(result);
  else printLines(render(result));
  return EXIT.good;
}

export function installGuard({ agent, global, merge = true, json }: InstallFlags): ExitCode {
  // The build puts the hook beside the bundle.
  const hook = fileURLToPath(new URL(HOOK_FILE_NAME, import.meta.url));
  return print({ clients: install({ ...here(), clients: agent, global, merge, hook }) }, json, renderInstall);
}

export function uninstallGuard({ agent, global, json }: InstallFlags): ExitCode {
  return print({ clients: uninstall({ ...here(), clients: agent, global }) }, json, renderUninstall);
}

/** Exits 1 if a hook is installed and cannot work. */
export function showStatus({ json }: { json?: boolean }): ExitCode {
  const report = status(here());
  print(report, json, renderStatus);
  return report.clients.some(({ problem }) => problem !== null) ? EXIT.bad : EXIT.good;
}

export function showLog(path: string | undefined, { since, limit, json }: LogFlags): ExitCode {
  const within = path === undefined ? projectOf(process.cwd()) : resolve(path);
  return print(readLog({ path: within, since, limit }, defaultParts()), json, renderLog);
}

export async function restore(id: string, { json }: { json?: boolean }): Promise<ExitCode> {
  return print(await restoreCopy(id, defaultParts()), json, renderRestore);
}

import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import {
  defaultParts,
  findProjectRoot,
  HOOK_FILE_NAME,
  install,
  readGuardStatus,
  readLog,
  restoreCopy,
  uninstall,
} from "@noclobber/guard/internal";
import { EXIT, type ExitCode } from "../errors.js";
import { printJson, printLines } from "../terminal/output.js";
import type { InstallFlags, LogFlags } from "./flags.js";
import { renderInstall, renderLog, renderRestore, renderStatus, renderUninstall } from "./text.js";

function processContext(): { cwd: string; env: NodeJS.ProcessEnv } {
  return { cwd: process.cwd(), env: process.env };
}

function printResult<T>(result: T, json: boolean | undefined, render: (result: T) => string[]): ExitCode {
  if (json) printJson(result);
  else printLines(render(result));
  return EXIT.good;
}

export function runInstall({ agent, global, merge = true, json }: InstallFlags): ExitCode {
  // The build puts the hook beside the bundle.
  const hook = fileURLToPath(new URL(HOOK_FILE_NAME, import.meta.url));
  return printResult(
    { clients: install({ ...processContext(), clients: agent, global, merge, hook }) },
    json,
    renderInstall,
  );
}

export function runUninstall({ agent, global, json }: InstallFlags): ExitCode {
  return printResult({ clients: uninstall({ ...processContext(), clients: agent, global }) }, json, renderUninstall);
}

/** Exits 1 if a hook is installed and cannot work. */
export function runStatus({ json }: { json?: boolean }): ExitCode {
  const report = readGuardStatus(processContext());
  printResult(report, json, renderStatus);
  return report.clients.some(({ problem }) => problem !== null) ? EXIT.bad : EXIT.good;
}

export function runLog(path: string | undefined, { since, limit, json }: LogFlags): ExitCode {
  const within = path === undefined ? findProjectRoot(process.cwd()) : resolve(path);
  return printResult(readLog({ path: within, since, limit }, defaultParts()), json, renderLog);
}

export async function runRestore(id: string, { json }: { json?: boolean }): Promise<ExitCode> {
  return printResult(await restoreCopy(id, defaultParts()), json, renderRestore);
}

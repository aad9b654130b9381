// Times whole processes, and reads how much processor time and memory they used.
import { type SpawnSyncOptions, spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";

/** The built `noclobber` command. */
export const CLI = fileURLToPath(import.meta.resolve("noclobber/dist/bin.js"));

/** A module that makes a process print its resource usage on stderr as it exits. */
const REPORT_USAGE =
  "data:text/javascript,process.on('exit', () => console.error(JSON.stringify(process.resourceUsage())))";
const MAX_OUTPUT_BYTES = 2 ** 28;

export interface ProcessRun {
  readonly seconds: number;
  readonly cpuSeconds: number;
  readonly peakBytes: number;
  readonly stdout: string;
}

/** Runs Node with these arguments, to its end. It throws if the process prints anything of its own on stderr. */
export function measureNode(args: readonly string[], env?: SpawnSyncOptions["env"]): ProcessRun {
  const options = { encoding: "utf8", maxBuffer: MAX_OUTPUT_BYTES, env } as const;
  const start = performance.now();
  const { stdout, stderr } = spawnSync(process.execPath, ["--import", REPORT_USAGE, ...args], options);
  const seconds = (performance.now() - start) / 1000;
  if (!stderr.startsWith("{")) throw new Error(`The measured process failed: ${stderr}`);
  const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(stderr);
  return { seconds, cpuSeconds: (userCPUTime + systemCPUTime) / 1e6, peakBytes: maxRSS * 1024, stdout };
}

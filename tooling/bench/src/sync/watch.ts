import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { withTempFolder } from "@noclobber/stress/internal";
import { CLI } from "../processes.js";
import { median, printHeader, printRow, timeSeconds } from "../report.js";
import { sized } from "../size.js";
import { FILES, notePath, SETTLE_MS, writeNotes } from "./tree.js";

const EDITS = sized(4, 10);
/** With --full, the idle time is long enough to include one of the passes that the watcher makes on a timer. */
const IDLE_MS = sized(5000, 60_000);
const MAX_DELAY_SECONDS = 1;
const MAX_IDLE_PERCENT = 2;
const GIVE_UP_MS = 30_000;

/** The processor time that a process has had, from Linux's own count. */
function readCpuSeconds(pid: number): number {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1]?.split(" ") ?? [];
  // These are utime and stime, in hundredths of a second.
  return (Number(fields[11]) + Number(fields[12])) / 100;
}

async function waitForLine(file: string, line: string): Promise<void> {
  const deadline = performance.now() + GIVE_UP_MS;
  while (!(existsSync(file) && readFileSync(file, "utf8").endsWith(line))) {
    if (performance.now() > deadline) throw new Error(`An edit never reached ${file}.`);
    await setTimeout(5);
  }
}

/** How long an edit takes to reach the other folder under `--watch --merge`, and what the watcher costs when idle. */
export function measureWatch(): Promise<string[]> {
  return withTempFolder(async (scratch) => {
    const local = join(scratch, "local");
    const remote = join(scratch, "remote");
    writeNotes(local, FILES);
    await setTimeout(SETTLE_MS);
    const args = [CLI, "sync", local, remote, "--merge"];
    execFileSync(process.execPath, args, { stdio: "ignore" });
    const watcher = spawn(process.execPath, [...args, "--watch"], { stdio: ["ignore", "pipe", "inherit"] });
    try {
      await once(watcher.stdout, "data");
      const delays: number[] = [];
      for (let edit = 0; edit < EDITS; edit++) {
        await setTimeout(SETTLE_MS);
        const [from, to] = edit % 2 === 0 ? [local, remote] : [remote, local];
        const name = notePath(Math.floor((edit * FILES) / EDITS));
        appendFileSync(join(from, name), "more\n");
        delays.push(await timeSeconds(() => waitForLine(join(to, name), "more\n")));
      }
      await setTimeout(SETTLE_MS);
      const before = readCpuSeconds(watcher.pid as number);
      await setTimeout(IDLE_MS);
      const idlePercent = (100 * (readCpuSeconds(watcher.pid as number) - before)) / (IDLE_MS / 1000);
      const slowest = Math.max(...delays);
      printHeader(["An edit arrives, median", "Slowest", "Processor time when idle"]);
      printRow([`${median(delays).toFixed(2)} s`, `${slowest.toFixed(2)} s`, `${idlePercent.toFixed(1)}%`]);
      return [
        ...(slowest > MAX_DELAY_SECONDS ? [`a watched edit took ${slowest.toFixed(2)} s`] : []),
        ...(idlePercent > MAX_IDLE_PERCENT ? [`an idle watcher used ${idlePercent.toFixed(1)}%`] : []),
      ];
    } finally {
      watcher.kill();
      await once(watcher, "exit");
    }
  });
}

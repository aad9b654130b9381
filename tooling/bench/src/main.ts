// Runs the benchmark that the command line names, or each of them in turn.
import { spawnSync } from "node:child_process";
import { availableParallelism, cpus, totalmem } from "node:os";
import type { Benchmark } from "./report.js";
import { IS_FULL } from "./size.js";

const BENCHMARKS: Record<string, () => Promise<{ run: Benchmark }>> = {
  audit: () => import("./audit/audit.js"),
  check: () => import("./check/check.js"),
  guard: () => import("./guard/guard.js"),
  index: () => import("./search/search.js"),
  mcp: () => import("./memory/mcp.js"),
  memory: () => import("./memory/memory.js"),
  monitor: () => import("./check/monitor.js"),
  queue: () => import("./memory/queue.js"),
  stress: () => import("./stress/stress.js"),
  sync: () => import("./sync/sync.js"),
  vector: () => import("./vector/vector.js"),
  "vector-threads": () => import("./vector/threads.js"),
};

const [name, ...cases] = process.argv.slice(2).filter((word) => word !== "--full");
const load = Object.entries(BENCHMARKS).find(([key]) => key === name)?.[1];
if (name === undefined) {
  // Each in a process of its own, so that none inherits another's heap or hooks.
  for (const key of Object.keys(BENCHMARKS)) {
    const { status } = spawnSync(process.execPath, [...process.argv.slice(1), key], { stdio: "inherit" });
    if (status !== 0) process.exitCode = 1;
  }
} else if (load === undefined) {
  console.error(`Usage: npm run bench -- [${Object.keys(BENCHMARKS).join("|")}] [case...] [--full]`);
  process.exitCode = 2;
} else {
  const machine = `${cpus()[0]?.model}, ${availableParallelism()} cores, ${Math.round(totalmem() / 2 ** 30)} GiB`;
  console.log(`\n## ${name}\n\n${machine}, Node ${process.version}\n`);
  const { run } = await load();
  const misses = await run(cases);
  for (const miss of misses) console.log(`${IS_FULL ? "MISSED" : "Below the target that is set for --full"}: ${miss}`);
  if (IS_FULL && misses.length > 0) process.exitCode = 1;
}

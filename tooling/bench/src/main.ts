import { availableParallelism, cpus, totalmem } from "node:os";
import type { Benchmark } from "./report.js";

const BENCHMARKS: Record<string, () => Promise<{ run: Benchmark }>> = {
  check: () => import("./check/check.js"),
  index: () => import("./search/search.js"),
  mcp: () => import("./memory/mcp.js"),
  memory: () => import("./memory/memory.js"),
  monitor: () => import("./check/monitor.js"),
  stress: () => import("./stress/stress.js"),
  sync: () => import("./sync/sync.js"),
  vector: () => import("./vector/vector.js"),
  "vector-threads": () => import("./vector/sharing.js"),
};

const [name, ...cases] = process.argv.slice(2);
const chosen = Object.entries(BENCHMARKS).filter(([key]) => name === undefined || key === name);
if (chosen.length === 0) {
  console.error(`Usage: npm run bench -- [${Object.keys(BENCHMARKS).join("|")}] [case...]`);
  process.exit(2);
}

console.log(
  `${cpus()[0]?.model}, ${availableParallelism()} cores, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}`,
);
for (const [key, load] of chosen) {
  console.log(`\n## ${key}\n`);
  const misses = await (await load()).run(cases);
  for (const miss of misses) console.log(`MISSED: ${miss}`);
  if (misses.length > 0) process.exitCode = 1;
}

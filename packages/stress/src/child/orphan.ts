import { Worker } from "node:worker_threads";

const WATCH = `
  const parent = require("node:worker_threads").workerData;
  setInterval(() => process.ppid === parent || process.kill(-process.pid, "SIGKILL"), 100);`;

/** Kills this process's group once its parent is gone. A thread does it, so a process stuck in a loop ends too. */
export function dieWithParent(parent: number): void {
  new Worker(WATCH, { eval: true, execArgv: [], workerData: parent });
}

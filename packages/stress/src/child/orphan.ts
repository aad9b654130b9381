import { Worker } from "node:worker_threads";

const POLL_MS = 100;
const WATCHER_SOURCE = `
  const parent = require("node:worker_threads").workerData;
  setInterval(() => process.ppid === parent || process.kill(-process.pid, "SIGKILL"), ${POLL_MS});`;

/**
 * Kills this process's group once its parent is gone. A worker thread watches, so this works even in an endless loop.
 */
export function dieWithParent(parentPid: number): void {
  new Worker(WATCHER_SOURCE, { eval: true, execArgv: [], workerData: parentPid });
}

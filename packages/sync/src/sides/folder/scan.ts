// Scans a folder, on this thread or on a worker. Looking at every file takes most of a pass, so two large sides are
// scanned at once.
import { once } from "node:events";
import { Worker } from "node:worker_threads";
import type { Scan } from "../../side.js";
import { fileEntry, listFolder } from "./list.js";
import { decodeToken } from "./token.js";
import { type Walk, walk } from "./walk.js";

/** A worker cannot call `enters`. So it enters only the given folders, and returns any others among its leftovers. */
export async function walkInWorker(root: string, folders: ReadonlySet<string>): Promise<Walk> {
  const worker = new Worker(new URL("./walk-main.js", import.meta.url), {
    workerData: { root, folders },
    execArgv: [],
  });
  const [found] = await once(worker, "message");
  return found;
}

/** Given `knownFolders`, the folders that the root is expected to have, the scan runs on a worker. */
export async function scanFolder(
  root: string,
  enters: (name: string) => boolean,
  knownFolders?: readonly string[],
): Promise<Scan> {
  const startedAt = Date.now();
  // If the worker fails, this thread walks instead. A bundler may have left out the worker's file, and if the folder is
  // at fault, this thread's error says how.
  const inWorker =
    knownFolders && (await walkInWorker(root, new Set(knownFolders.filter(enters))).catch(() => undefined));
  const { manifest, folders, leftovers } = inWorker ?? walk(root, enters);
  return {
    manifest,
    fileAt: (name, { token, mode = 0 }) => fileEntry(name, { ...decodeToken(token), mode }, startedAt),
    others: [...folders, ...listFolder(root, enters, leftovers)],
  };
}

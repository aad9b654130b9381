// The start of a round: scans both sides, and narrows them and the base to the paths that may need an action.

import { availableParallelism } from "node:os";
import { shouldEnter } from "../exclude-patterns.js";
import { diffManifests, formatRecord } from "../manifest.js";
import type { SideName } from "../plan/trees.js";
import type { Entry, FileEntry, Scan } from "../side.js";
import { type ComparedScan, type Narrowed, narrow } from "./narrow.js";
import type { PassSetup } from "./setup.js";
import type { WorkPool } from "./work-pool.js";

/** From this many files on, a second thread saves more time than it takes to start. */
const MIN_FILES_FOR_WORKER = 5000;

function listingToScan(entries: readonly Entry[]): Scan {
  const files = new Map<string, FileEntry>();
  const others: Entry[] = [];
  for (const entry of entries) {
    // A server can list a name twice, or one that no manifest can hold.
    if (entry.kind !== "file" || files.has(entry.name) || `${entry.name}${entry.token}`.includes("\0"))
      others.push(entry);
    else files.set(entry.name, entry);
  }
  const records = [...files.values()].map(({ name, token, size, mode }) => formatRecord(name, token, size, mode));
  return { manifest: records.sort().join(""), fileAt: (name) => files.get(name) as FileEntry, others };
}

/** The paths in `wanted` are included even if they are unchanged. */
export async function scanSides(setup: PassSetup, wanted: readonly string[], pool: WorkPool): Promise<Narrowed> {
  const { sides, capabilities, excludes, baseReader } = setup;
  const enters = (name: string): boolean => shouldEnter(excludes, name);
  const scan = (side: SideName, knownFolders?: readonly string[]): Promise<Scan> =>
    pool.retry(
      async () => (await sides[side].scan?.(enters, knownFolders)) ?? listingToScan(await sides[side].list(enters)),
    );

  const { folders, fileCount } = baseReader.outline();
  const isParallel = fileCount >= MIN_FILES_FOR_WORKER && availableParallelism() > 1 && sides.remote.scan !== undefined;
  const remoteScan = isParallel ? scan("remote", folders) : undefined;
  // If the local scan throws, the remote one is still waited for, and its own failure must not go unhandled.
  const remoteEnded = remoteScan?.catch(() => {});
  try {
    const { manifests, alwaysRelevant } = baseReader.manifests();
    const compareWithBase = (side: SideName, sideScan: Scan): ComparedScan => ({
      ...sideScan,
      ...diffManifests(manifests[side], sideScan.manifest),
    });
    const local = compareWithBase("local", await scan("local"));
    const remote = compareWithBase("remote", await (remoteScan ?? scan("remote")));
    return narrow(baseReader, { local, remote }, capabilities, folders, [...wanted, ...alwaysRelevant]);
  } finally {
    await remoteEnded;
  }
}

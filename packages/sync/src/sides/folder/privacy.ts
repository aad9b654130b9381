// Sync's own folders hold copies of private files and lists of their names, so they are for their owner alone.

import { chmodSync, lstatSync, rmSync } from "node:fs";
import { failedWith } from "@noclobber/errors";
import { PRIVATE_FOLDER_MODE } from "../../modes.js";
import { UNSUPPORTED_CODES } from "./probe.js";

/**
 * Makes a folder private if it is not. Another user's folder, or one on a drive with no permissions, stays as it is.
 */
export function makePrivate(folder: string): void {
  const stats = lstatSync(folder, { throwIfNoEntry: false });
  if (!stats?.isDirectory() || (stats.mode & 0o077) === 0) return;
  try {
    chmodSync(folder, PRIVATE_FOLDER_MODE);
  } catch (error) {
    if (!failedWith(error, ...UNSUPPORTED_CODES)) throw error;
  }
}

/** On a shared drive, another user's private folder is left for that user's next pass to remove. */
export function removeIfAllowed(folder: string): void {
  try {
    rmSync(folder, { recursive: true, force: true });
  } catch (error) {
    if (!failedWith(error, "EACCES", "EPERM", "ENOTEMPTY")) throw error;
  }
}

// The store and an export hold the text of the user's file, so nobody may read them who cannot read that file.
import { chmodSync, existsSync, realpathSync, statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { errorMessage } from "@noclobber/errors";
import { log } from "./log.js";

/** Who can use a file: its permission bits, and the id of its group. */
export interface Access {
  readonly mode: number;
  readonly gid: number;
}

const OWNER_READ_WRITE = 0o600;
const GROUP_BITS = 0o070;
const GROUP_READ = 0o040;
const GROUP_EXECUTE = 0o010;
const OTHERS_BITS = 0o007;
const OTHERS_READ = 0o004;
const OTHERS_EXECUTE = 0o001;
const ALL_READ = 0o444;
const ALL_READ_WRITE = 0o666;
/** A mode without the file's type. */
const PERMISSION_BITS = 0o7777;

/** A file's own permissions, less those of anyone who cannot enter a folder above it. The file need not exist. */
export function effectiveAccess(file: string): Access {
  let existing = resolve(file);
  while (!existsSync(existing) && existing !== dirname(existing)) existing = dirname(existing);
  const path = realpathSync(existing);
  const stats = statSync(path);
  // Windows has access lists in place of these bits.
  if (process.platform === "win32") return { mode: ALL_READ_WRITE, gid: stats.gid };
  let mode = stats.isDirectory() ? ALL_READ_WRITE : stats.mode & ALL_READ_WRITE;
  for (let folder = stats.isDirectory() ? path : dirname(path); ; folder = dirname(folder)) {
    const { mode: folderMode, gid } = statSync(folder);
    const canOthersEnter = (folderMode & OTHERS_EXECUTE) !== 0;
    const canGroupEnter = (folderMode & GROUP_EXECUTE) !== 0 && gid === stats.gid;
    if (!canOthersEnter) mode &= canGroupEnter ? ~OTHERS_BITS : ~(GROUP_BITS | OTHERS_BITS);
    if (folder === dirname(folder)) return { mode: mode | OWNER_READ_WRITE, gid: stats.gid };
  }
}

/** The mode for a new file that holds data from all of the originals. */
export function fileModeFor(originals: readonly Access[]): number {
  return originals.reduce((shared, { mode }) => shared & mode, ALL_READ_WRITE);
}

/** The mode for a new folder of such files. Whoever may read them may enter it. */
export function folderModeFor(originals: readonly Access[]): number {
  const mode = fileModeFor(originals);
  // Each read bit, moved two places down, is the execute bit of the same users.
  return mode | ((mode & ALL_READ) >> 2);
}

/** Takes all access to a file or folder from those who cannot read the originals. It never gives any. */
export function restrictAccess(path: string, originals: readonly Access[]): void {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (stats === undefined) return;
  let mode = stats.mode & PERMISSION_BITS;
  for (const original of originals) {
    if (original.mode & OTHERS_READ) continue;
    const canGroupRead = (original.mode & GROUP_READ) !== 0 && original.gid === stats.gid;
    mode &= canGroupRead ? ~OTHERS_BITS : ~(GROUP_BITS | OTHERS_BITS);
  }
  if (mode === (stats.mode & PERMISSION_BITS)) return;
  try {
    chmodSync(path, mode);
    if (stats.size > 0) log(`${path} now has the mode ${mode.toString(8)}, since the memory's file is private.`);
  } catch (error) {
    log(`${path} is more open than the memory's file, and could not be closed: ${errorMessage(error)}`);
  }
}

// An index holds the text of every document, so its files are made for their owner alone.

import { chmodSync, lstatSync, mkdirSync, readdirSync, realpathSync, statSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { failedWith } from "@noclobber/errors";

export const PRIVATE_FILE_MODE = 0o600;

/** What follows the database's name in the name of each file of an index, the database itself included. */
export const INDEX_FILE_SUFFIX = /^$|^-(wal|shm|journal|damaged-\d+.*|(\w+-)?(build|settings(-new)?))$/;

/** How a file system says that a file is gone, is not ours to change, or has no permissions. */
const CANNOT_CHMOD_CODES = ["ENOENT", "EPERM", "EROFS", "ENOTSUP", "ENOSYS"];

/** Makes an empty file, and its folder. A file that is there already is not even opened, which would drop locks on it. */
export function createEmpty(path: string, mode: number): void {
  mkdirSync(dirname(path), { recursive: true });
  try {
    writeFileSync(path, "", { flag: "wx", mode });
  } catch (error) {
    if (!failedWith(error, "EEXIST")) throw error;
  }
}

/** The mode for a sidecar, which is a file that the index keeps beside its database. It is as open as the database. */
export function sidecarMode(database: string | null): number {
  const stats = database === null ? undefined : statSync(database, { throwIfNoEntry: false });
  return stats === undefined ? PRIVATE_FILE_MODE : stats.mode & 0o666;
}

/** Takes the group's and others' access away from a database and its sidecars. */
export function makePrivate(database: string): void {
  const path = realpathSync(database);
  const prefix = basename(path);
  for (const name of readdirSync(dirname(path))) {
    if (!name.startsWith(prefix) || !INDEX_FILE_SUFFIX.test(name.slice(prefix.length))) continue;
    try {
      const file = join(dirname(path), name);
      const stats = lstatSync(file);
      if (stats.isFile() && (stats.mode & 0o077) !== 0) chmodSync(file, stats.mode & 0o700);
    } catch (error) {
      if (!failedWith(error, ...CANNOT_CHMOD_CODES)) throw error;
    }
  }
}

import { randomUUID } from "node:crypto";
import { chmodSync, existsSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { failedWith } from "@noclobber/errors";
import { PERMISSION_BITS } from "../../modes.js";
import type { Capabilities } from "../../side.js";
import type { Disk } from "./disk.js";

/** How file systems say that they cannot do something at all. */
export const UNSUPPORTED_CODES = ["EPERM", "ENOTSUP", "ENOSYS", "EISDIR"];

/** Finds out what a file system can do, by trying it in a folder that the caller will remove. */
export function probeFileSystem(folder: string, disk: Disk): Capabilities {
  const path = join(folder, `probe-${randomUUID()}`);
  writeFileSync(path, "");
  const works = (action: () => unknown): boolean => {
    try {
      return action() !== false;
    } catch (error) {
      if (failedWith(error, ...UNSUPPORTED_CODES)) return false;
      throw error;
    }
  };
  const keepsMode = (mode: number): boolean =>
    works(() => chmodSync(path, mode)) && (statSync(path).mode & PERMISSION_BITS) === mode;
  return {
    hazard: works(() => disk.link(path, `${path}-link`)) ? null : "is on a file system with no hard links",
    canMove: true,
    hasFolders: true,
    hasModes: keepsMode(0o700) && keepsMode(0o600),
    ignoresCase: existsSync(path.replace(/probe(?=[^/\\]*$)/, "PROBE")),
  };
}

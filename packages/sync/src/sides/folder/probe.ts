import { randomUUID } from "node:crypto";
import { chmodSync, existsSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { systemCode } from "../../errors.js";
import type { Abilities } from "../../side.js";
import type { Disk } from "./disk.js";

/** How file systems say that they cannot do something at all. */
export const UNSUPPORTED = ["EPERM", "ENOTSUP", "ENOSYS", "EISDIR"];

/** Tries out a file system, in a folder that the caller will remove. */
export function probeIn(folder: string, disk: Disk): Abilities {
  const path = join(folder, `probe-${randomUUID()}`);
  writeFileSync(path, "");
  const works = (action: () => unknown): boolean => {
    try {
      return action() !== false;
    } catch (error) {
      if (UNSUPPORTED.includes(systemCode(error))) return false;
      throw error;
    }
  };
  const holds = (mode: number): boolean => works(() => chmodSync(path, mode)) && (statSync(path).mode & 0o777) === mode;
  return {
    hazard: works(() => disk.link(path, `${path}-link`)) ? null : "is on a file system with no hard links",
    canMove: true,
    hasFolders: true,
    hasModes: holds(0o700) && holds(0o600),
    ignoresCase: existsSync(path.replace(/probe(?=[^/\\]*$)/, "PROBE")),
  };
}

// File permissions. A backup, an export or a checkpoint holds a store's text, so nobody may read it who cannot read the
// store.
import { chmodSync, realpathSync, statSync } from "node:fs";
import { open } from "node:fs/promises";
import { dirname } from "node:path";

// The bits to read and write, for each class of user.
const OWNER = 0o600;
const GROUP = 0o060;
const OTHERS = 0o006;
const GROUP_MAY_ENTER = 0o010;
const OTHERS_MAY_ENTER = 0o001;

/** Who can read or write a file, as a mode. A folder above it that others cannot enter keeps them out too. */
function effectiveAccess(file: string): { mode: number; gid: number } {
  const path = realpathSync(file);
  const { mode, gid } = statSync(path);
  let access = OWNER | (mode & (GROUP | OTHERS));
  for (let folder = dirname(path); folder !== dirname(folder); folder = dirname(folder)) {
    const folderStats = statSync(folder);
    if (folderStats.mode & OTHERS_MAY_ENTER) continue;
    const admitsGroup = folderStats.gid === gid && (folderStats.mode & GROUP_MAY_ENTER) !== 0;
    access &= admitsGroup ? OWNER | GROUP : OWNER;
  }
  return { mode: access, gid };
}

/** Creates an empty file with no wider permissions than `original`. With no original, only the owner may use it. */
export async function createWithPermissionsOf(original: string | null, path: string): Promise<void> {
  const access = original === null ? null : effectiveAccess(original);
  const handle = await open(path, "wx", access?.mode ?? OWNER);
  try {
    const { mode, gid } = await handle.stat();
    // The new file has another group, whose members count as "others" for the original. So they get no more than others
    // do.
    if (access !== null && gid !== access.gid) await handle.chmod(mode & (OWNER | OTHERS | ((mode & OTHERS) << 3)));
  } finally {
    await handle.close();
  }
}

/** Takes from existing files the permissions that `original` has lost since they were created. */
export function restrictPermissionsTo(original: string, companions: readonly string[]): void {
  const allowed = OWNER | statSync(original).mode;
  for (const companion of companions) {
    try {
      const { mode } = statSync(companion);
      if (mode & ~allowed) chmodSync(companion, mode & allowed);
    } catch {
      // The file is absent, or belongs to another user, whose own process restricts it.
    }
  }
}

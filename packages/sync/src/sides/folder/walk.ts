// The tuned loop of a scan. It takes only plain files and the folders that it may enter, and leaves the rest to
// `listFolder`, which is also the plain reference that tests compare it with.

import { lstatSync, readdirSync } from "node:fs";
import { sep } from "node:path";
import { formatRecord, type Manifest } from "../../manifest.js";
import { PERMISSION_BITS } from "../../modes.js";
import type { FolderEntry } from "../../side.js";
import { encodeToken } from "./token.js";

export interface Walk {
  readonly manifest: Manifest;
  readonly folders: FolderEntry[];
  /** The names of links, of folders that were not entered, and of what could not be looked at. */
  readonly leftovers: string[];
}

export function walk(root: string, enters: (name: string) => boolean): Walk {
  const folders: FolderEntry[] = [];
  const leftovers: string[] = [];

  /**
   * Each folder's records are joined straight away, so that they are short-lived and cheap for the garbage collector.
   */
  function manifestOf(prefix: string): Manifest {
    const folderPath = root + sep + prefix;
    const records: string[] = [];
    let hasFolders = false;
    for (const child of readdirSync(folderPath)) {
      const name = prefix + child;
      try {
        const stats = lstatSync(folderPath + child);
        if (stats.isFile()) {
          records.push(formatRecord(name, encodeToken(stats), stats.size, stats.mode & PERMISSION_BITS));
        } else if (stats.isDirectory() && enters(name)) {
          records.push(manifestOf(`${name}/`));
          folders.push({ kind: "folder", name, mode: stats.mode & PERMISSION_BITS });
          hasFolders = true;
        } else {
          leftovers.push(name);
        }
      } catch {
        leftovers.push(name);
      }
    }
    // `readdirSync` sorts names, except on Windows. But `a/b` has to follow `a.md`, although the folder `a` comes
    // before it.
    return (hasFolders || sep !== "/" ? records.sort() : records).join("");
  }

  return { manifest: manifestOf(""), folders, leftovers };
}

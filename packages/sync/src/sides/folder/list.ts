import { lstatSync, readdirSync } from "node:fs";
import { sep } from "node:path";
import { isMissingFile } from "@noclobber/files";
import { changedError } from "../../errors.js";
import { PERMISSION_BITS } from "../../modes.js";
import type { Entry, FileEntry } from "../../side.js";
import { encodeToken, type TokenFields } from "./token.js";

/** The coarsest clock of a common file system. A file this new can change again and keep its times. */
export const CLOCK_TICK_MS = 2000;

export function fileEntry(name: string, stats: TokenFields & { mode: number }, now = Date.now()): FileEntry {
  const { size, mtimeMs, ctimeMs, mode } = stats;
  return {
    kind: "file",
    name,
    size,
    token: encodeToken(stats),
    isSettled: Math.abs(now - ctimeMs) > CLOCK_TICK_MS,
    mtimeMs,
    mode: mode & PERMISSION_BITS,
  };
}

/**
 * Lists the whole root, or just the given names in it. Links are not followed. An entry that cannot be read is listed
 * as unreadable, and never left out.
 */
export function listFolder(root: string, enters: (name: string) => boolean, names = readdirSync(root)): Entry[] {
  const entries: Entry[] = [];
  const now = Date.now();

  function visit(name: string, path: string): void {
    const stats = lstatSync(path);
    if (stats.isFile()) {
      entries.push(fileEntry(name, stats, now));
    } else if (stats.isDirectory()) {
      const children = enters(name) ? readdirSync(path) : [];
      entries.push({ kind: "folder", name, mode: stats.mode & PERMISSION_BITS });
      visitAll(`${name}/`, path, children);
    } else {
      entries.push({ kind: "other", name, reason: stats.isSymbolicLink() ? "symlink" : "not_a_file" });
    }
  }

  function visitAll(prefix: string, folder: string, children: readonly string[]): void {
    for (const child of children) {
      const name = prefix + child;
      try {
        visit(name, folder + sep + child);
      } catch (error) {
        // A name that is not UTF-8 is listed with U+FFFD in it, and cannot be found by that.
        if (isMissingFile(error) && child.includes("\ufffd"))
          entries.push({ kind: "other", name, reason: "name_not_utf8" });
        else
          entries.push({
            kind: "other",
            name,
            reason: "unreadable",
            error: isMissingFile(error) ? changedError(name) : error,
          });
      }
    }
  }

  visitAll("", root, names);
  return entries;
}

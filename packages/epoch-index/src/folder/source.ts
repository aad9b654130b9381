import { isUtf8 } from "node:buffer";
import { existsSync, lstatSync, readFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { BOOLEAN, checkOptions, wholeNumberBetween } from "@noclobber/errors";
import { invalidValue } from "../errors.js";
import { type Content, type Entry, MAX_TEXT_LENGTH, type Source } from "../source.js";
import { OUR_ENDING } from "../store/files.js";
import { categoryOf, languageOf } from "./languages.js";
import { isGone, walk } from "./walk.js";
import { watchFolders } from "./watch.js";

/** Options of `folderSource`. They apply to a build, and its generation remembers them. */
export interface FolderOptions {
  /** Whether `.gitignore` files are obeyed. Default true. */
  ignore?: boolean | undefined;
  /** A larger file is skipped. Default 8 MiB. */
  maxFileBytes?: number | undefined;
}

/** The coarsest clock of a common file system. A file this new can change again with the same times. */
const CLOCK_TICK_MS = 2000;
const WAL_COMPANION = /-(wal|shm)$/;
const SQLITE_FILE = /\.(db|sqlite3?)(-(wal|shm|journal|(\w+-)?build))?$/i;
const decoder = new TextDecoder();

function versionOf(path: string): string {
  try {
    const { size, mtimeMs, ctimeMs, ino } = lstatSync(path);
    const isSettled = Math.abs(Date.now() - ctimeMs) > CLOCK_TICK_MS;
    return isSettled ? `${size}:${mtimeMs}:${ctimeMs}:${ino}` : unknownVersion();
  } catch {
    return unknownVersion();
  }
}

/** Equal to no other, so that the file is read. */
function unknownVersion(): string {
  return `?${Math.random()}`;
}

/**
 * Opening and closing a file drops all of this process's locks on it, which SQLite cannot survive. So a database is told
 * without opening it: by its name, or by the `-wal` and `-shm` files that stand beside it while it is in use.
 */
function isDatabase(path: string): boolean {
  if (SQLITE_FILE.test(path) || existsSync(`${path}-wal`)) return true;
  if (!WAL_COMPANION.test(path)) return false;
  return ["", "-wal", "-shm"].filter((ending) => existsSync(path.replace(WAL_COMPANION, ending))).length > 1;
}

function contentOf(path: string, maxFileBytes: number): Content | undefined {
  try {
    const stats = lstatSync(path);
    if (!stats.isFile())
      return { skipped: stats.isSymbolicLink() ? "symlink" : stats.isDirectory() ? "unreadable" : "not_a_file" };
    if (stats.size > maxFileBytes) return { skipped: "too_large" };
    if (isDatabase(path)) return { skipped: "binary" };
    // An empty file may be a lock that this process holds.
    const bytes = stats.size === 0 ? Buffer.alloc(0) : readFileSync(path);
    if (bytes.includes(0)) return { skipped: "binary" };
    const text = decoder.decode(bytes);
    return { text, warning: !isUtf8(bytes) ? "not_utf8" : text.normalize("NFC") === text ? undefined : "not_nfc" };
  } catch (error) {
    // A name that is not UTF-8 is listed with U+FFFD in it, and cannot be opened by that.
    return isGone(error) && !path.includes("\ufffd") ? undefined : { skipped: "unreadable" };
  }
}

function sourceOf(
  root: string,
  { ignore = true, maxFileBytes = 2 ** 23 }: FolderOptions,
  indexFile: string | null,
): Source {
  const isOurs = (path: string): boolean =>
    indexFile !== null && path.startsWith(indexFile) && OUR_ENDING.test(path.slice(indexFile.length));
  return {
    name: basename(root),
    mayBePrivate: true,
    settings: { ignore, maxFileBytes },
    using: (settings, file) => sourceOf(root, (settings ?? {}) as FolderOptions, file),
    list() {
      const entries: Entry[] = [];
      walk(root, ignore, {
        file(key, path) {
          if (!isOurs(path))
            entries.push({
              key,
              version: versionOf(path),
              lang: languageOf(key),
              kind: "file",
              category: categoryOf(key),
            });
        },
      });
      return entries;
    },
    read: (key) => contentOf(join(root, key), maxFileBytes),
    watch: (onChange, onError) =>
      watchFolders({ eachFolder: (folder) => walk(root, ignore, { folder }), isOurs, onChange, onError }),
  };
}

/** The text files under a folder. Each one's key is its path from there, with slashes. */
export function folderSource(folder: string, options: FolderOptions = {}): Source {
  if (typeof folder !== "string" || folder === "") throw invalidValue("invalid_option", "The folder", "a path", folder);
  checkOptions("folderSource()", options, { ignore: BOOLEAN, maxFileBytes: wholeNumberBetween(0, MAX_TEXT_LENGTH) });
  return sourceOf(resolve(folder), options, null);
}

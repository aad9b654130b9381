import { isUtf8 } from "node:buffer";
import { existsSync, lstatSync, readFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { BOOLEAN, checkOptions, wholeNumberBetween } from "@noclobber/errors";
import { isMissingFile } from "@noclobber/files";
import { invalidValue } from "../errors.js";
import { type Content, type Entry, MAX_TEXT_LENGTH, type Source } from "../source.js";
import { INDEX_FILE_SUFFIX } from "../store/files.js";
import { categoryOf, languageOf } from "./languages.js";
import { walk } from "./walk.js";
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
const WAL_SIDECAR = /-(wal|shm)$/;
const SQLITE_FILE = /\.(db|sqlite3?)(-(wal|shm|journal|(\w+-)?build))?$/i;
const decoder = new TextDecoder();

const DEFAULT_MAX_FILE_BYTES = 2 ** 23;

function fileVersion(path: string): string {
  try {
    const { size, mtimeMs, ctimeMs, ino } = lstatSync(path);
    const isSettled = Math.abs(Date.now() - ctimeMs) > CLOCK_TICK_MS;
    return isSettled ? `${size}:${mtimeMs}:${ctimeMs}:${ino}` : unknownVersion();
  } catch {
    return unknownVersion();
  }
}

/** A version that equals no other, so that the file is read. */
function unknownVersion(): string {
  return `?${Math.random()}`;
}

/**
 * Opening and closing a file drops all of this process's locks on it, which can corrupt a SQLite database. So a
 * database is recognised without opening it: by its name, or by the `-wal` and `-shm` files beside it while it is in
 * use.
 */
function isDatabase(path: string): boolean {
  if (SQLITE_FILE.test(path) || existsSync(`${path}-wal`)) return true;
  if (!WAL_SIDECAR.test(path)) return false;
  return ["", "-wal", "-shm"].filter((ending) => existsSync(path.replace(WAL_SIDECAR, ending))).length > 1;
}

function readFileContent(path: string, maxFileBytes: number): Content | undefined {
  try {
    const stats = lstatSync(path);
    if (stats.isSymbolicLink()) return { skipped: "symlink" };
    // The walk lists a folder as a file only if it could not read it.
    if (stats.isDirectory()) return { skipped: "unreadable" };
    if (!stats.isFile()) return { skipped: "not_a_file" };
    if (stats.size > maxFileBytes) return { skipped: "too_large" };
    if (isDatabase(path)) return { skipped: "binary" };
    // An empty file is not opened: it may be a lock that this process holds, which closing it would drop.
    const bytes = stats.size === 0 ? Buffer.alloc(0) : readFileSync(path);
    if (bytes.includes(0)) return { skipped: "binary" };
    const text = decoder.decode(bytes);
    if (!isUtf8(bytes)) return { text, warning: "not_utf8" };
    return { text, warning: text.normalize("NFC") === text ? undefined : "not_nfc" };
  } catch (error) {
    // A name that is not UTF-8 is listed with U+FFFD in it, and cannot be opened by that.
    return isMissingFile(error) && !path.includes("\ufffd") ? undefined : { skipped: "unreadable" };
  }
}

function createFolderSource(
  root: string,
  { ignore = true, maxFileBytes = DEFAULT_MAX_FILE_BYTES }: FolderOptions,
  indexFile: string | null,
): Source {
  const isIndexFile = (path: string): boolean =>
    indexFile !== null && path.startsWith(indexFile) && INDEX_FILE_SUFFIX.test(path.slice(indexFile.length));
  return {
    name: basename(root),
    mayBePrivate: true,
    settings: { ignore, maxFileBytes },
    using: (settings, file) => createFolderSource(root, (settings ?? {}) as FolderOptions, file),
    list() {
      const entries: Entry[] = [];
      walk(root, ignore, {
        file(key, path) {
          if (!isIndexFile(path))
            entries.push({
              key,
              version: fileVersion(path),
              lang: languageOf(key),
              kind: "file",
              category: categoryOf(key),
            });
        },
      });
      return entries;
    },
    read: (key) => readFileContent(join(root, key), maxFileBytes),
    watch: (onChange, onError) =>
      watchFolders({ eachFolder: (folder) => walk(root, ignore, { folder }), isIndexFile, onChange, onError }),
  };
}

/** The text files under a folder. Each one's key is its path from there, with slashes. */
export function folderSource(folder: string, options: FolderOptions = {}): Source {
  if (typeof folder !== "string" || folder === "") throw invalidValue("invalid_option", "The folder", "a path", folder);
  checkOptions("folderSource()", options, { ignore: BOOLEAN, maxFileBytes: wholeNumberBetween(0, MAX_TEXT_LENGTH) });
  return createFolderSource(resolve(folder), options, null);
}

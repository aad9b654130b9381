// The guard's store is a folder of small files. It needs no native module, so any Node can run the hook, and it has
// no lock that a killed hook could leave behind: a record is replaced in one step, or appended to.
import {
  appendFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  unlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { homedir } from "node:os";
import { dirname, isAbsolute, join } from "node:path";
import { failedWith } from "@noclobber/errors";
import { unlessMissing } from "@noclobber/files";
import { digest, lstatIfExists } from "../disk.js";
import { NoclobberError } from "../errors.js";

const STORE_VERSION = 1;
export const MAX_AGE_MS = 14 * 24 * 60 * 60_000;
const MAX_BYTES = 2 ** 30;
/** Records are spread over this many folders by their hash, so that one hook sweeps only a part of the store. */
const SHARDS = [..."0123456789abcdef"];
const SWEEP_INTERVAL_MS = 5 * 60_000;
/** A temporary file or a lease that is this old was left by a killed hook. */
const MAX_LEFTOVER_MS = 60 * 60_000;
/** The unit in which `stat` counts a file's blocks. */
const BLOCK_BYTES = 512;

/** Text records, by table and key. */
export interface Store {
  /** Creates the store if need be, and refuses one from a newer version. */
  open(): void;
  read(table: string, key: string): string | undefined;
  readAll(table: string): string[];
  write(table: string, key: string, text: string): void;
  /** Adds to the end of a record, and returns its size in bytes. */
  append(table: string, key: string, text: string): number;
  /** Sets a record's time to now, so that it does not age out. Returns whether it exists. */
  touch(table: string, key: string): boolean;
  /** Returns whether this call was the one that removed it. */
  remove(table: string, key: string): boolean;
  /** Does a small part of the work of keeping the store within its age and size. */
  sweep(): void;
}

/** Where the store is, unless another folder is named: one for each user. */
export function defaultStoreFolder(env: NodeJS.ProcessEnv = process.env): string {
  const state = env.XDG_STATE_HOME;
  return join(
    state && isAbsolute(state) ? state : join(env.HOME || homedir(), ".local", "state"),
    "noclobber",
    "guard",
  );
}

/** Runs an operation that creates `path`, making its folder first if that turns out to be missing. */
export function withParentFolder<T>(path: string, operation: () => T): T {
  try {
    return operation();
  } catch (error) {
    if (!failedWith(error, "ENOENT")) throw error;
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    return operation();
  }
}

export function temporaryPath(folder: string): string {
  return join(folder, "tmp", `${process.pid}-${Math.random().toString(36).slice(2)}`);
}

/** The names in a folder. A missing folder has none. */
export function listFolder(folder: string): string[] {
  return existsSync(folder) ? (unlessMissing(() => readdirSync(folder)) ?? []) : [];
}

export function recordPath(folder: string, table: string, key: string): string {
  const name = digest(key);
  return join(folder, "records", name.charAt(0), table, name);
}

/** The file that holds the store's version. A folder without it is not a store yet. */
export function versionPath(folder: string): string {
  return join(folder, "version");
}

export function folderStore(folder: string, maxBytes: number = MAX_BYTES): Store {
  const pathOf = (table: string, key: string): string => recordPath(folder, table, key);
  const read = (path: string): string | undefined => unlessMissing(() => readFileSync(path, "utf8"));
  const didFindFile = (operation: () => void): boolean =>
    unlessMissing(() => {
      operation();
      return true;
    }) ?? false;
  const replace = (path: string, text: string): void => {
    const temporary = temporaryPath(folder);
    try {
      withParentFolder(temporary, () => writeFileSync(temporary, text, { mode: 0o600 }));
      withParentFolder(path, () => renameSync(temporary, path));
    } catch (error) {
      unlessMissing(() => unlinkSync(temporary));
      throw error;
    }
  };
  return {
    open() {
      const marker = versionPath(folder);
      const version = Number.parseInt(read(marker) ?? "", 10);
      if (version > STORE_VERSION) {
        const message = `The guard's store in ${folder} has version ${version}, and this noclobber reads version ${STORE_VERSION}. Upgrade noclobber, and run noclobber guard install again.`;
        throw new NoclobberError("unsupported_version", message);
      }
      if (version !== STORE_VERSION) replace(marker, `${STORE_VERSION}\n`);
    },
    read: (table, key) => read(pathOf(table, key)),
    readAll: (table) =>
      SHARDS.map((shard) => join(folder, "records", shard, table)).flatMap((shard) =>
        listFolder(shard).flatMap((name) => read(join(shard, name)) ?? []),
      ),
    write: (table, key, text) => replace(pathOf(table, key), text),
    append(table, key, text) {
      const path = pathOf(table, key);
      withParentFolder(path, () => appendFileSync(path, text, { mode: 0o600 }));
      return lstatIfExists(path)?.size ?? 0;
    },
    touch: (table, key) => didFindFile(() => utimesSync(pathOf(table, key), new Date(), new Date())),
    remove: (table, key) => didFindFile(() => unlinkSync(pathOf(table, key))),
    sweep() {
      const shard = SHARDS[Math.floor(Math.random() * SHARDS.length)] as string;
      const stamp = join(folder, "swept", shard);
      if (Math.abs(Date.now() - (lstatIfExists(stamp)?.mtimeMs ?? 0)) < SWEEP_INTERVAL_MS) return;
      withParentFolder(stamp, () => writeFileSync(stamp, "", { mode: 0o600 }));
      sweepShard(join(folder, "records", shard), maxBytes / SHARDS.length);
      for (const { path, ageMs } of [...statEntries(join(folder, "tmp")), ...statEntries(join(folder, "leases"))])
        if (ageMs > MAX_LEFTOVER_MS) rmSync(path, { recursive: true, force: true });
    },
  };
}

function statEntries(folder: string): { path: string; ageMs: number; bytes: number }[] {
  return listFolder(folder).flatMap((name) => {
    const path = join(folder, name);
    const stats = lstatIfExists(path);
    if (stats === undefined) return [];
    return { path, ageMs: Date.now() - stats.mtimeMs, bytes: Math.max(stats.size, stats.blocks * BLOCK_BYTES) };
  });
}

/** Keeps the youngest records that fit. */
function sweepShard(shard: string, maxBytes: number): void {
  const files = listFolder(shard).flatMap((table) => statEntries(join(shard, table)));
  let total = 0;
  for (const { path, ageMs, bytes } of files.sort((left, right) => left.ageMs - right.ageMs)) {
    total += bytes;
    if (ageMs > MAX_AGE_MS || total > maxBytes) rmSync(path, { recursive: true, force: true });
  }
}

// Where a file goes when it is replaced or deleted: first to `.noclobber/aside` while it is checked, then to
// `.noclobber/versions`. Both hold batches, which are folders named after the time at which they were begun. In a batch
// each file has its own path, so the aside folder also serves as the journal from which a killed pass is undone.

import { randomBytes } from "node:crypto";
import { existsSync, lstatSync, mkdirSync, readdirSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import { failedWith } from "@noclobber/errors";
import { shortHash } from "../../bytes.js";
import { PERMISSION_BITS, PRIVATE_FOLDER_MODE } from "../../modes.js";
import { parentOf } from "../../plan/trees.js";
import { type Entry, METADATA_FOLDER } from "../../side.js";
import type { Disk } from "./disk.js";
import { listFolder } from "./list.js";
import { makePrivate, removeIfAllowed } from "./privacy.js";

export const VERSIONS = `${METADATA_FOLDER}/versions`;
const ASIDE = `${METADATA_FOLDER}/aside`;
const DAY_MS = 86_400_000;

/** The time at which a batch was begun, or null if the name is not that of a batch. */
export function batchTime(batch: string): number | null {
  const time = /^v1-(\d{1,15})-/.exec(batch)?.[1];
  return time === undefined ? null : Number(time);
}

/** The id that users know a version by. `keptName` is its path under the versions folder. */
export function versionId(keptName: string): string {
  return shortHash(keptName).slice(0, 12);
}

export class VersionStore {
  /** For each name of which this pass has kept a version, the batch that holds the latest. */
  readonly latestBatchByName = new Map<string, string>();
  readonly #root: string;
  readonly #disk: Disk;
  readonly #markUnflushed: (path: string) => void;
  #batch = "";

  constructor(root: string, disk: Disk, markUnflushed: (path: string) => void) {
    this.#root = root;
    this.#disk = disk;
    this.#markUnflushed = markUnflushed;
    this.startBatch();
  }

  startBatch(): void {
    const time = Math.max(Date.now(), (batchTime(this.#batch) ?? 0) + 1);
    this.#batch = `v1-${time}-${randomBytes(4).toString("hex")}`;
  }

  /** Moves whatever is at a name into the aside folder, and returns its path there. */
  moveAside(name: string): string {
    const aside = join(this.#root, ASIDE, this.#batch, name);
    this.#makeFolderAside(parentOf(name));
    this.#disk.rename(join(this.#root, name), aside);
    return aside;
  }

  /** Each folder is as open as the one that it stands for, so whoever could reach the file can put it back after a kill. */
  #makeFolderAside(name: string): void {
    const path = join(this.#root, ASIDE, this.#batch, name);
    if (existsSync(path)) return;
    if (name !== "") this.#makeFolderAside(parentOf(name));
    const mode = name === "" ? 0o777 : lstatSync(join(this.#root, name)).mode & PERMISSION_BITS;
    mkdirSync(path, { recursive: true, mode: mode | PRIVATE_FOLDER_MODE });
  }

  /**
   * Moves the file at `path` among the versions of `name`. Versions are private, since the user may make the file or
   * its folder private at any later time.
   */
  keep(path: string, name: string): void {
    const keptPath = (): string => join(this.#root, VERSIONS, this.#batch, name);
    if (existsSync(keptPath())) this.startBatch();
    // The versions folder itself is not private: on a shared drive, other users add their own batches to it.
    mkdirSync(join(this.#root, VERSIONS), { recursive: true });
    // Removing a folder is slow. So a folder that was made only to hold this file aside moves with it, if the batch
    // needs one.
    const movesFolder = name.includes("/") && !existsSync(dirname(keptPath())) && this.#isAloneAside(path);
    const from = movesFolder ? dirname(path) : path;
    const to = movesFolder ? dirname(keptPath()) : keptPath();
    mkdirSync(dirname(to), { recursive: true, mode: PRIVATE_FOLDER_MODE });
    this.#disk.rename(from, to);
    this.#markUnflushed(keptPath());
    this.latestBatchByName.set(name, this.#batch);
  }

  #isAloneAside(path: string): boolean {
    return path.startsWith(join(this.#root, ASIDE, this.#batch, sep)) && readdirSync(dirname(path)).length === 1;
  }

  /** The files that are aside, as a killed pass leaves them, each with the name that it came from. */
  listFilesAside(): { name: string; path: string }[] {
    const folder = join(this.#root, ASIDE);
    const listed = existsSync(folder) ? listFolder(folder, () => true) : [];
    // Another user's private folder cannot be read here, just as it cannot in the root, so it is passed over.
    const isUnreadable = (entry: Entry): boolean => entry.kind === "other" && failedWith(entry.error, "EACCES");
    const entries = listed.filter((entry) => entry.kind !== "folder" && !isUnreadable(entry));
    return entries.map(({ name }) => ({ name: name.slice(name.indexOf("/") + 1), path: join(folder, name) }));
  }

  /** Removes the aside folder, unless a file is still in it. */
  removeAsideFolder(): void {
    if (this.listFilesAside().length === 0) removeIfAllowed(join(this.#root, ASIDE));
  }

  /** Removes the batches that are too old, and makes sure that the others are private. */
  expire(keepDays: number): void {
    const folder = join(this.#root, VERSIONS);
    if (!lstatSync(folder, { throwIfNoEntry: false })?.isDirectory()) return;
    for (const batch of readdirSync(folder)) {
      if (Date.now() - (batchTime(batch) ?? Infinity) > keepDays * DAY_MS) removeIfAllowed(join(folder, batch));
      else makePrivate(join(folder, batch));
    }
  }
}

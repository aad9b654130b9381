// Watches a folder for changes. Each subfolder is watched by itself, from just before a listing reads it, so nothing
// made in a new one is missed. Node's recursive watch would follow excluded folders too, and on Linux every single
// file.

import { type FSWatcher, statfsSync, statSync, watch } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { isMissingFile } from "@noclobber/files";
import { shortHash } from "../../bytes.js";
import type { ChangeListener, Entry } from "../../side.js";
import { listFolder } from "./list.js";

/** ext4, XFS, Btrfs, overlayfs, tmpfs, ZFS and F2FS, by their numbers in `statfs`. Only this machine writes to these. */
const LOCAL_FILE_SYSTEMS = [0xef53, 0x58465342, 0x9123683e, 0x794c7630, 0x01021994, 0x2fc12fc1, 0xf2f52010];
/** These systems watch a whole tree with one handle. On Windows, a handle on each folder would also block renames. */
const WATCHES_TREES = process.platform === "darwin" || process.platform === "win32";
const POLL_MS = 1000;
/**
 * After each poll, the pause is at least this many times as long as the poll took, so a large folder does not take a
 * whole core.
 */
const POLL_PAUSE_FACTOR = 10;

/** The system calls, which tests replace to lose events or to run out of watches. */
export interface EventSource {
  watch(
    folder: string,
    options: { recursive: boolean },
    listener: (event: string, name: string | null) => void,
  ): FSWatcher;
  /** False for a network drive, which says nothing of what other machines do. */
  reportsAllChanges(root: string): boolean;
}

export const SYSTEM_EVENTS: EventSource = {
  watch,
  reportsAllChanges: (root) =>
    process.platform === "linux"
      ? LOCAL_FILE_SYSTEMS.includes(statfsSync(root).type)
      : statSync(root).dev === statSync(homedir()).dev,
};

/** A line that changes whenever an entry does. */
function describeEntry(entry: Entry): string {
  if (entry.kind === "file") return `${entry.name}\0${entry.token}`;
  return `${entry.name}\0${entry.kind === "folder" ? entry.mode : entry.kind}`;
}

export class FolderEvents {
  readonly #root: string;
  readonly #source: EventSource;
  readonly #listeners = new Set<ChangeListener>();
  readonly #watchers = new Map<string, FSWatcher>();
  /** The folders that have been entered since the latest listing began. */
  #entered = new Set<string>();
  #pollTimer: NodeJS.Timeout | undefined;

  constructor(root: string, source: EventSource = SYSTEM_EVENTS) {
    this.#root = root;
    this.#source = source;
  }

  get isActive(): boolean {
    return this.#listeners.size > 0;
  }

  listen(listener: ChangeListener): () => void {
    this.#listeners.add(listener);
    return () => {
      this.#listeners.delete(listener);
      if (this.isActive) return;
      for (const folder of this.#watchers.keys()) this.#unwatch(folder);
      clearTimeout(this.#pollTimer);
      this.#pollTimer = undefined;
    };
  }

  /** Stops watching the folders that the last listing did not enter. */
  startListing(): void {
    if (!this.isActive) return;
    for (const folder of this.#watchers.keys()) if (!this.#entered.has(folder)) this.#unwatch(folder);
    this.#entered = new Set();
    // The root has no parent to say that it was replaced, so it is watched anew before the old watch ends.
    const old = this.#watchers.get("");
    this.#watchers.delete("");
    this.#watchFolder("");
    old?.close();
  }

  /** Wraps a listing's `enters`, so that each folder is watched before it is read. */
  watchWhenEntered(enters: (name: string) => boolean): (name: string) => boolean {
    if (!this.isActive) return enters;
    return (name) => {
      const isEntered = enters(name);
      if (isEntered) this.#watchFolder(name);
      return isEntered;
    };
  }

  #watchFolder(folder: string): void {
    this.#entered.add(folder);
    if (this.#watchers.has(folder) || (WATCHES_TREES && folder !== "")) return;
    const path = join(this.#root, folder);
    try {
      if (!this.#source.reportsAllChanges(path)) this.#startPolling();
      const watcher = this.#source.watch(path, { recursive: WATCHES_TREES }, (event, name) =>
        this.#onEvent(folder, event, name),
      );
      this.#watchers.set(folder, watcher);
      watcher.on("error", () => {
        this.#unwatch(folder);
        this.#notify("");
      });
    } catch (error) {
      // Most often, the system's limit on watches has been reached.
      if (!isMissingFile(error)) this.#startPolling();
    }
  }

  #onEvent(folder: string, event: string, child: string | null): void {
    const inFolder = process.platform === "win32" ? child?.replaceAll("\\", "/") : child;
    const name = inFolder ? `${folder}${folder && "/"}${inFolder}` : "";
    // A watch follows its folder through a rename, and another folder may take the name.
    if (event === "rename" && name !== "" && this.#watchers.has(name)) {
      for (const watched of this.#watchers.keys()) if (`${watched}/`.startsWith(`${name}/`)) this.#unwatch(watched);
    }
    this.#notify(name);
  }

  #unwatch(folder: string): void {
    this.#watchers.get(folder)?.close();
    this.#watchers.delete(folder);
  }

  #notify(name: string): void {
    for (const listener of this.#listeners) listener(name);
  }

  #startPolling(): void {
    // The first poll has nothing to compare with, and so reports a change.
    this.#pollTimer ??= setTimeout(() => this.#poll(null), POLL_MS);
  }

  #poll(lastFingerprint: string | null): void {
    const startedAt = performance.now();
    const fingerprint = this.#fingerprint();
    const pauseMs = Math.max(POLL_MS, POLL_PAUSE_FACTOR * (performance.now() - startedAt));
    this.#pollTimer = setTimeout(() => this.#poll(fingerprint), pauseMs);
    if (fingerprint !== lastFingerprint) this.#notify("");
  }

  #fingerprint(): string {
    try {
      const entries = listFolder(this.#root, (name) => this.#entered.has(name));
      const lines = entries.map(describeEntry);
      return shortHash(lines.join("\0"));
    } catch {
      return "unreadable";
    }
  }
}

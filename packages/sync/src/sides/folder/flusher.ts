import { execFile } from "node:child_process";
import { statfsSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { promisify } from "node:util";
import { forEachConcurrently } from "../../concurrency.js";
import type { Disk } from "./disk.js";

/** From this many paths on, one `syncfs` of the whole file system is quicker than an `fsync` for each. */
const MIN_PATHS_FOR_SYNCFS = 64;
const CONCURRENT_FLUSHES = 32;
/**
 * ext4, XFS, Btrfs and overlayfs, by their numbers in `statfs`. On a network or FUSE file system, `syncfs` may do
 * nothing.
 */
const SYNCFS_FILE_SYSTEMS = [0xef53, 0x58465342, 0x9123683e, 0x794c7630];

/** Makes paths on one file system durable, many at a time where it can. */
export class Flusher {
  readonly #root: string;
  readonly #disk: Disk;
  #group: { paths: string[]; isFlushed: Promise<boolean> } | undefined;

  constructor(root: string, disk: Disk) {
    this.#root = root;
    this.#disk = disk;
  }

  /** Flushes a path, together with the others that are asked for in the same turn of the event loop. */
  async flushOne(path: string): Promise<void> {
    if (this.#group === undefined) {
      const paths: string[] = [];
      const isFlushed = setImmediate().then(() => {
        this.#group = undefined;
        return this.#trySyncfs(paths.length);
      });
      this.#group = { paths, isFlushed };
    }
    this.#group.paths.push(path);
    if (!(await this.#group.isFlushed)) await this.#disk.flush(path);
  }

  async flushAll(paths: readonly string[], onError: (error: unknown) => void): Promise<void> {
    if (!(await this.#trySyncfs(paths.length)))
      await forEachConcurrently(paths, CONCURRENT_FLUSHES, (path) => this.#disk.flush(path).catch(onError));
  }

  /**
   * Returns whether it flushed the whole file system. Node has no `syncfs`, so this runs `sync -f`. If that fails, each
   * file's own flush says why.
   */
  async #trySyncfs(count: number): Promise<boolean> {
    if (count < MIN_PATHS_FOR_SYNCFS || process.platform !== "linux") return false;
    try {
      if (!SYNCFS_FILE_SYSTEMS.includes(statfsSync(this.#root).type)) return false;
      await promisify(execFile)("sync", ["-f", this.#root]);
      return true;
    } catch {
      return false;
    }
  }
}

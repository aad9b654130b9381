import { execFile } from "node:child_process";
import { statfsSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { promisify } from "node:util";
import { inLanes } from "../../pace.js";
import type { Disk } from "./disk.js";

/** From this many on, one flush of the whole file system is quicker than one for each. */
const MANY = 64;
const LANES = 32;
/** ext4, XFS, Btrfs and overlayfs, by their numbers in `statfs`. On a network or FUSE one, that flush may do nothing. */
const FLUSHES_WHOLE = [0xef53, 0x58465342, 0x9123683e, 0x794c7630];

/** Flushes paths on one file system in groups. */
export class Flusher {
  readonly #root: string;
  readonly #disk: Disk;
  #group: { paths: string[]; isFlushed: Promise<boolean> } | undefined;

  constructor(root: string, disk: Disk) {
    this.#root = root;
    this.#disk = disk;
  }

  async one(path: string): Promise<void> {
    if (this.#group === undefined) {
      const paths: string[] = [];
      const isFlushed = setImmediate().then(() => {
        this.#group = undefined;
        return this.#whole(paths.length);
      });
      this.#group = { paths, isFlushed };
    }
    this.#group.paths.push(path);
    if (!(await this.#group.isFlushed)) await this.#disk.flush(path);
  }

  async all(paths: readonly string[], onError: (error: unknown) => void): Promise<void> {
    if (!(await this.#whole(paths.length)))
      await inLanes(paths, LANES, (path) => this.#disk.flush(path).catch(onError));
  }

  /** Node has no `syncfs`, but coreutils does. If this fails, each file's own flush says why. */
  async #whole(count: number): Promise<boolean> {
    if (count < MANY || process.platform !== "linux") return false;
    try {
      if (!FLUSHES_WHOLE.includes(statfsSync(this.#root).type)) return false;
      await promisify(execFile)("sync", ["-f", this.#root]);
      return true;
    } catch {
      return false;
    }
  }
}

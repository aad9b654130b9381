// Where a file goes when it is replaced or deleted: first aside, while it is checked, then among the kept versions.
// A file that is aside lies under its own name, so that folder is also the journal that repairs a kill.
import { randomBytes } from "node:crypto";
import { existsSync, lstatSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { OURS } from "../../side.js";
import type { Disk } from "./disk.js";
import { listFolder } from "./list.js";

export const VERSIONS = `${OURS}/versions`;
const ASIDE = `${OURS}/aside`;
const DAY_MS = 86_400_000;

/** When a folder of versions was begun, by its name. */
export function keptAt(shelf: string): number | null {
  const time = /^v1-(\d{1,15})-/.exec(shelf)?.[1];
  return time === undefined ? null : Number(time);
}

export class Shelf {
  readonly #root: string;
  readonly #disk: Disk;
  readonly #onTouch: (path: string) => void;
  #current = "";

  constructor(root: string, disk: Disk, onTouch: (path: string) => void) {
    this.#root = root;
    this.#disk = disk;
    this.#onTouch = onTouch;
    this.startAnother();
  }

  startAnother(): void {
    const time = Math.max(Date.now(), (keptAt(this.#current) ?? 0) + 1);
    this.#current = `v1-${time}-${randomBytes(4).toString("hex")}`;
  }

  /** Takes whatever is at a name out of everyone's way, and returns where it is now. */
  takeAside(name: string): string {
    const aside = join(this.#root, ASIDE, this.#current, name);
    mkdirSync(dirname(aside), { recursive: true });
    this.#disk.rename(join(this.#root, name), aside);
    return aside;
  }

  keep(path: string, name: string): void {
    const kept = (): string => join(this.#root, VERSIONS, this.#current, name);
    if (existsSync(kept())) this.startAnother();
    mkdirSync(dirname(kept()), { recursive: true });
    this.#disk.rename(path, kept());
    this.#onTouch(kept());
  }

  /** The files that a killed pass left aside, by name. */
  leftAside(): [name: string, path: string][] {
    const folder = join(this.#root, ASIDE);
    const entries = existsSync(folder) ? listFolder(folder, () => true).filter(({ kind }) => kind !== "folder") : [];
    return entries.map(({ name }) => [name.slice(name.indexOf("/") + 1), join(folder, name)]);
  }

  /** Removes the folders of the journal, unless a file is still in it. */
  tidy(): void {
    if (this.leftAside().length === 0) rmSync(join(this.#root, ASIDE), { recursive: true, force: true });
  }

  expire(keepDays: number): void {
    const folder = join(this.#root, VERSIONS);
    if (!lstatSync(folder, { throwIfNoEntry: false })?.isDirectory()) return;
    for (const shelf of readdirSync(folder)) {
      if (Date.now() - (keptAt(shelf) ?? Infinity) > keepDays * DAY_MS)
        rmSync(join(folder, shelf), { recursive: true });
    }
  }
}

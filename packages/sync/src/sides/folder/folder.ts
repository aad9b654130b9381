import { randomUUID } from "node:crypto";
import { chmodSync, existsSync, lstatSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { hashOf } from "../../bytes.js";
import { changed, invalidOption, NoclobberError, systemCode } from "../../errors.js";
import { byteLength, reservedOnWindows, tooLong } from "../../plan/names.js";
import { parentOf } from "../../plan/trees.js";
import { type Abilities, type Bytes, type Entry, type FileEntry, OURS, type Seen, type Side } from "../../side.js";
import { DISK, type Disk } from "./disk.js";
import { writeDraft } from "./draft.js";
import { Flusher } from "./flusher.js";
import { fileEntry, isGone, listFolder, tokenOf } from "./list.js";
import { takeLock } from "./lock.js";
import { probeIn, UNSUPPORTED } from "./probe.js";
import { readFile } from "./read.js";
import { isTaken, Shelf } from "./shelf.js";

const MARKERS = `${OURS}/markers`;
const DRAFTS = `${OURS}/drafts`;
/** The system's limit on a path, less what a kept version's adds. */
const MAX_PATH_BYTES = (process.platform === "darwin" ? 1024 : 4096) - 64;

export function existingFolder(path: string): string {
  if (typeof path !== "string" || path === "") throw invalidOption("The local folder", "a path", path);
  if (existsSync(path) && statSync(path).isDirectory()) return resolve(path);
  throw new NoclobberError("root_missing", `There is no folder ${path}. Check the path, or create it.`);
}

/**
 * POSIX has no conditional rename. So new bytes are flushed to a draft, the old file is moved aside and checked there,
 * and the draft is published with a link, which cannot replace. A save at any moment is then kept.
 */
export class FolderSide implements Side {
  readonly location: string;
  readonly concurrency = 1024;
  readonly interval = 2000;
  readonly #disk: Disk;
  readonly #hasWindowsNames: boolean;
  readonly #flusher: Flusher;
  readonly #shelf: Shelf;
  /** Folders whose names have changed since the last flush. */
  readonly #unflushed = new Set<string>();
  #isHeld = false;

  constructor(root: string, options: { windowsNames?: boolean | undefined; disk?: Disk } = {}) {
    this.location = root;
    this.#disk = options.disk ?? DISK;
    this.#hasWindowsNames = options.windowsNames ?? process.platform === "win32";
    this.#flusher = new Flusher(root, this.#disk);
    this.#shelf = new Shelf(root, this.#disk, (path) => this.#touch(path));
  }

  refuses(name: string): string | null {
    if (3 * (this.location.length + name.length) > MAX_PATH_BYTES && byteLength(this.location + name) > MAX_PATH_BYTES)
      return "name_too_long";
    return tooLong(name) ?? (this.#hasWindowsNames ? reservedOnWindows(name) : null);
  }

  async markers(): Promise<string[]> {
    try {
      return readdirSync(this.#path(MARKERS));
    } catch (error) {
      if (isGone(error)) return [];
      throw error;
    }
  }

  async addMarker(marker: string): Promise<void> {
    this.#makeFolders(MARKERS);
    writeFileSync(this.#path(`${MARKERS}/${marker}`), "");
    this.#touch(this.#path(`${MARKERS}/${marker}`));
    await this.flush();
  }

  async probe(): Promise<Abilities> {
    return probeIn(this.#path(DRAFTS), this.#disk);
  }

  async begin({ timeout, keepDays, signal }: Parameters<Side["begin"]>[0]): Promise<() => void> {
    existingFolder(dirname(this.location));
    if (!existsSync(this.location)) this.#makeFolder(this.location);
    existingFolder(this.location);
    this.#makeFolders(OURS);
    const release = await takeLock(this.#path(`${OURS}/sync.lock`), this.location, timeout, signal);
    const end = (): void => {
      this.#isHeld = false;
      try {
        rmSync(this.#path(DRAFTS), { recursive: true, force: true });
        this.#shelf.tidy();
      } finally {
        release();
      }
    };
    try {
      this.#isHeld = true;
      this.#shelf.startAnother();
      rmSync(this.#path(DRAFTS), { recursive: true, force: true });
      this.#makeFolders(DRAFTS);
      for (const [name, aside] of this.#shelf.leftAside()) this.#putBack(aside, name);
      this.#shelf.expire(keepDays);
      return end;
    } catch (error) {
      end();
      throw error;
    }
  }

  async list(enters: (name: string) => boolean): Promise<Entry[]> {
    if (!this.#isHeld && !existsSync(this.location)) return [];
    this.#shelf.startAnother();
    // The gap that a file leaves while it is aside is no delete.
    const gaps = this.#shelf
      .leftAside()
      .map(([name]): Entry => ({ kind: "other", name, reason: "busy", error: changed(name) }));
    return listFolder(this.location, enters).concat(gaps);
  }

  read(file: FileEntry): Bytes {
    return readFile(this.location, file);
  }

  async write(name: string, bytes: Bytes, like: FileEntry, old: Seen | null): Promise<null> {
    await this.#withDraft(bytes, like, async (draft) => {
      if (old === null) return this.#publish(draft, name);
      const aside = await this.#takeVerified(old);
      if (aside === null) throw changed(name);
      this.#orPutBack(aside, name, () => this.#publish(draft, name));
      this.#shelf.keep(aside, name);
    });
    return null;
  }

  async keep(name: string, bytes: Bytes, like: FileEntry): Promise<void> {
    await this.#withDraft(bytes, like, async (draft) => this.#shelf.keep(draft, name));
  }

  async remove(file: Seen): Promise<void> {
    const aside = await this.#takeVerified(file);
    if (aside !== null) this.#orPutBack(aside, file.name, () => this.#shelf.keep(aside, file.name));
  }

  /** A save at the last moment moves with the file, and the next scan finds it there. */
  async move(file: FileEntry, to: string): Promise<null> {
    const aside = this.#take(file);
    if (aside === null) throw changed(file.name);
    this.#orPutBack(aside, file.name, () => this.#publish(aside, to));
    return null;
  }

  async makeFolder(name: string): Promise<void> {
    this.#makeFolders(name);
  }

  async removeFolder(name: string): Promise<void> {
    try {
      this.#checkParents(name);
      this.#disk.rmdir(this.#path(name));
      this.#touch(this.#path(name));
    } catch (error) {
      if (!isGone(error)) throw ["ENOTEMPTY", "EEXIST"].includes(systemCode(error)) ? changed(name) : error;
    }
  }

  async setExecutable(file: FileEntry, executable: boolean): Promise<void> {
    if (!this.#isAsListed(file)) throw changed(file.name);
    const { mode = 0o644 } = file;
    chmodSync(this.#path(file.name), executable ? mode | 0o100 | ((mode & 0o044) >> 2) : mode & ~0o111);
  }

  async flush(): Promise<void> {
    const folders = [...this.#unflushed];
    this.#unflushed.clear();
    // Windows cannot flush a folder, nor can some network drives.
    await this.#flusher.all(process.platform === "win32" ? [] : folders, (error) => {
      if (!isGone(error) && !["EINVAL", "ENOTSUP"].includes(systemCode(error))) throw error;
    });
  }

  #path(name: string): string {
    return join(this.location, name);
  }

  /** Notes that a path has appeared or gone. The folders above it may be new too. */
  #touch(path: string): void {
    for (let folder = dirname(path); !this.#unflushed.has(folder); folder = dirname(folder)) {
      this.#unflushed.add(folder);
      if (folder.length <= this.location.length) return;
    }
  }

  /** A link in a folder's place would lead out of the root. */
  #checkParents(name: string): void {
    for (let folder = parentOf(name); folder !== ""; folder = parentOf(folder)) {
      if (lstatSync(this.#path(folder)).isSymbolicLink()) throw changed(folder);
    }
  }

  #makeFolder(path: string): void {
    try {
      this.#disk.mkdir(path);
      this.#touch(path);
    } catch (error) {
      if (!isTaken(error)) throw error;
    }
  }

  #makeFolders(name: string): void {
    if (name === "") return;
    this.#makeFolders(parentOf(name));
    const path = this.#path(name);
    if (lstatSync(path, { throwIfNoEntry: false })?.isDirectory()) return;
    this.#makeFolder(path);
    if (!lstatSync(path).isDirectory()) throw changed(name);
  }

  async #withDraft(bytes: Bytes, like: FileEntry, use: (draft: string) => Promise<void>): Promise<void> {
    const draft = this.#path(`${DRAFTS}/${randomUUID()}`);
    try {
      await writeDraft(draft, bytes, like, this.#disk);
      await this.#flusher.one(draft);
      await use(draft);
    } catch (error) {
      rmSync(draft, { force: true });
      throw error;
    }
  }

  /** Moves a file of ours to a name at which there must be nothing. */
  #publish(path: string, name: string): void {
    this.#makeFolders(parentOf(name));
    const target = this.#path(name);
    try {
      this.#disk.link(path, target);
      this.#disk.unlink(path);
    } catch (error) {
      if (isTaken(error) || lstatSync(target, { throwIfNoEntry: false })) throw changed(name);
      // With no links, a look and a rename is the best there is. The probe has made the user accept that.
      if (!UNSUPPORTED.includes(systemCode(error))) throw error;
      this.#disk.rename(path, target);
    }
    this.#touch(target);
  }

  /** Null if it is gone. */
  #isAsListed({ name, token }: FileEntry): boolean | null {
    try {
      this.#checkParents(name);
      return tokenOf(lstatSync(this.#path(name))) === token;
    } catch (error) {
      if (isGone(error)) return null;
      throw error;
    }
  }

  /** Moves a file aside, and returns its path there, or null if it is gone. */
  #take(file: FileEntry): string | null {
    const isAsListed = this.#isAsListed(file);
    if (isAsListed === null) return null;
    if (!isAsListed) throw changed(file.name);
    this.#touch(this.#path(file.name));
    return this.#shelf.takeAside(file.name);
  }

  /** Where nobody can save over it any more, its bytes are compared with those that the scan saw. */
  async #takeVerified(file: Seen): Promise<string | null> {
    const aside = this.#take(file);
    if (aside === null) return null;
    try {
      const stats = lstatSync(aside);
      const moved = { ...fileEntry("", stats), isSettled: true };
      if (!stats.isFile() || (await hashOf(readFile(aside, moved))) !== file.hash) throw changed(file.name);
      return aside;
    } catch (error) {
      this.#putBack(aside, file.name);
      throw systemCode(error) === "changed" ? changed(file.name) : error;
    }
  }

  #orPutBack(aside: string, name: string, action: () => void): void {
    try {
      action();
    } catch (error) {
      this.#putBack(aside, name);
      throw error;
    }
  }

  /** If something has been saved at its name meanwhile, that is newer, and this one becomes a version. */
  #putBack(aside: string, name: string): void {
    try {
      this.#publish(aside, name);
    } catch (error) {
      if (systemCode(error) !== "changed") throw error;
      this.#shelf.keep(aside, name);
    }
  }
}

import { existsSync, lstatSync, type Stats } from "node:fs";
import { dirname, join } from "node:path";
import { failedWith } from "@noclobber/errors";
import { isMissingFile } from "@noclobber/files";
import { isOpenDatabase } from "../../databases.js";
import { changedError } from "../../errors.js";
import { PRIVATE_FOLDER_MODE } from "../../modes.js";
import { parentOf } from "../../plan/trees.js";
import type { FileEntry, HashedFile } from "../../side.js";
import type { Disk } from "./disk.js";
import { Flusher } from "./flusher.js";
import { UNSUPPORTED_CODES } from "./probe.js";
import { hasExpectedContent } from "./read.js";
import { encodeToken } from "./token.js";
import { VersionStore } from "./version-store.js";

function isNameTaken(error: unknown): boolean {
  return failedWith(error, "EEXIST");
}

function identityOf({ dev, ino, birthtimeMs }: Stats): string {
  return `${dev} ${ino} ${birthtimeMs}`;
}

/**
 * Moves files to and from their names in a folder, and never over another file. It is synchronous, so a name is empty
 * only briefly.
 */
export class Mover {
  readonly versions: VersionStore;
  readonly flusher: Flusher;
  readonly #root: string;
  readonly #disk: Disk;
  /** Folders whose names have changed since the last flush. */
  readonly #unflushed = new Set<string>();
  /** The folders that were reached through no symbolic link since the last listing, each with its identity. */
  readonly #checkedFolders = new Map<string, string>();

  constructor(root: string, disk: Disk) {
    this.#root = root;
    this.#disk = disk;
    this.flusher = new Flusher(root, disk);
    this.versions = new VersionStore(root, disk, (path) => this.markUnflushed(path));
  }

  async flush(): Promise<void> {
    const folders = [...this.#unflushed];
    this.#unflushed.clear();
    // Windows cannot flush a folder, nor can some network drives.
    await this.flusher.flushAll(process.platform === "win32" ? [] : folders, (error) => {
      if (!isMissingFile(error) && !failedWith(error, "EINVAL", "ENOTSUP")) throw error;
    });
  }

  path(name: string): string {
    return join(this.#root, name);
  }

  /** Notes that a path has appeared or gone. The folders above it may be new too. */
  markUnflushed(path: string): void {
    for (let folder = dirname(path); !this.#unflushed.has(folder); folder = dirname(folder)) {
      this.#unflushed.add(folder);
      if (folder.length <= this.#root.length) return;
    }
  }

  /** Throws `changed` if a folder above a name has become a symbolic link, which could lead out of the root. */
  checkParents(name: string): void {
    const folder = parentOf(name);
    if (folder === "") return;
    const stats = lstatSync(this.path(folder));
    if (stats.isSymbolicLink()) throw changedError(folder);
    // If the name still leads to the folder that was checked, the way there need not be walked again.
    if (this.#checkedFolders.get(folder) === identityOf(stats)) return;
    this.checkParents(folder);
    if (stats.isDirectory()) this.#checkedFolders.set(folder, identityOf(stats));
  }

  forgetCheckedFolders(): void {
    this.#checkedFolders.clear();
  }

  makeFolder(path: string, mode?: number): void {
    try {
      this.#disk.mkdir(path, mode);
      this.markUnflushed(path);
    } catch (error) {
      if (!isNameTaken(error)) throw error;
    }
  }

  makeFolders(name: string, mode?: number): void {
    if (name === "" || this.#isStillChecked(name)) return;
    this.makeFolders(parentOf(name), mode);
    const path = this.path(name);
    if (!lstatSync(path, { throwIfNoEntry: false })?.isDirectory()) this.makeFolder(path, mode);
    const stats = lstatSync(path);
    if (!stats.isDirectory()) throw changedError(name);
    this.#checkedFolders.set(name, identityOf(stats));
  }

  #isStillChecked(folder: string): boolean {
    try {
      return (
        this.#checkedFolders.has(folder) &&
        this.#checkedFolders.get(folder) === identityOf(lstatSync(this.path(folder)))
      );
    } catch {
      // The caller then checks each folder from the root, meets the same error, and reports it.
      return false;
    }
  }

  /** Moves a draft, or a file that is aside, to a name that must be free. */
  publish(path: string, name: string): void {
    // The permissions that a missing folder should have are not known, so it is made private.
    this.makeFolders(parentOf(name), PRIVATE_FOLDER_MODE);
    const target = this.path(name);
    try {
      this.#disk.link(path, target);
      this.#disk.unlink(path);
    } catch (error) {
      if (isNameTaken(error) || lstatSync(target, { throwIfNoEntry: false })) throw changedError(name);
      // With no hard links, a check and then a rename is the best there is. The user has accepted that with
      // `allowUnsafe`.
      if (!failedWith(error, ...UNSUPPORTED_CODES)) throw error;
      this.#disk.rename(path, target);
    }
    this.markUnflushed(target);
  }

  compareWithListing({ name, token }: FileEntry): "same" | "changed" | "gone" {
    try {
      this.checkParents(name);
      return encodeToken(lstatSync(this.path(name))) === token ? "same" : "changed";
    } catch (error) {
      if (isMissingFile(error)) return "gone";
      throw error;
    }
  }

  /** Moves a file aside, and returns its path there, or null if it is gone. */
  moveAside(file: FileEntry): string | null {
    const status = this.compareWithListing(file);
    if (status === "gone") return null;
    // A database may have been opened since the listing, which changes nothing in its own file.
    if (status === "changed" || isOpenDatabase(this.path(file.name), existsSync)) throw changedError(file.name);
    this.markUnflushed(this.path(file.name));
    return this.versions.moveAside(file.name);
  }

  /** Moves a file aside, where nobody can save over it, and checks there that it is the version that the scan saw. */
  moveAsideAndVerify(file: HashedFile): string | null {
    const aside = this.moveAside(file);
    if (aside === null) return null;
    this.putBackOnFailure(aside, file.name, () => {
      if (!hasExpectedContent(aside, file)) throw changedError(file.name);
    });
    return aside;
  }

  putBackOnFailure(aside: string, name: string, action: () => void): void {
    try {
      action();
    } catch (error) {
      this.putBack(aside, name);
      throw error;
    }
  }

  /**
   * Returns a file to its name. If something has been saved there meanwhile, that is newer, and this file becomes a
   * kept version.
   */
  putBack(aside: string, name: string): void {
    try {
      this.publish(aside, name);
    } catch (error) {
      if (!failedWith(error, "changed")) throw error;
      this.versions.keep(aside, name);
    }
  }
}

import { randomUUID } from "node:crypto";
import { chmodSync, existsSync, lstatSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { dirname, join, resolve } from "node:path";
import { failedWith, invalidOption } from "@noclobber/errors";
import { isMissingFile } from "@noclobber/files";
import { changedError, NoclobberError } from "../../errors.js";
import { PERMISSION_BITS, PRIVATE_FOLDER_MODE } from "../../modes.js";
import { byteLength, refuseLongName, refuseWindowsName } from "../../plan/names.js";
import {
  type BeginOptions,
  type Bytes,
  type Capabilities,
  type ChangeListener,
  type Entry,
  type FileEntry,
  type FolderEntry,
  type HashedFile,
  METADATA_FOLDER,
  type Scan,
  type Side,
} from "../../side.js";
import { DISK, type Disk } from "./disk.js";
import { writeDraft } from "./draft.js";
import { type EventSource, FolderEvents } from "./events.js";
import { FreshTokens } from "./fresh-tokens.js";
import { fileEntry, listFolder } from "./list.js";
import { takeLock } from "./lock.js";
import { Mover } from "./mover.js";
import { makePrivate, removeIfAllowed } from "./privacy.js";
import { probeFileSystem } from "./probe.js";
import { readFile } from "./read.js";
import { scanFolder } from "./scan.js";
import type { TokenFields } from "./token.js";
import { versionId } from "./version-store.js";

const MARKERS = `${METADATA_FOLDER}/markers`;
const OWN_GITIGNORE = `${METADATA_FOLDER}/.gitignore`;
const DRAFTS = `${METADATA_FOLDER}/drafts`;
/** Where a local folder keeps its last synced state with each remote. */
export const STATE_FOLDER = `${METADATA_FOLDER}/sync`;
/** A shared folder's setgid and sticky bits are its own, and outlast a chmod that travels. */
const SPECIAL_BITS = 0o7000;
/** A kept version's path is this much longer than its file's, and has to fit the system's limit too. */
const VERSION_PATH_BYTES = 64;
/** Changes are reported as they happen, so this poll is only a safety net. */
export const FOLDER_INTERVAL_MS = 60_000;

/** Why a folder on some system cannot hold a name, or null if it can. */
export function refuseFolderName(
  root: string,
  name: string,
  platform: string,
  hasWindowsNames: boolean,
): string | null {
  const maxBytes = (platform === "darwin" ? 1024 : 4096) - VERSION_PATH_BYTES;
  // A UTF-16 unit takes at most three bytes in UTF-8, so a short path need not be encoded.
  if (3 * (root.length + name.length) > maxBytes && byteLength(root + name) > maxBytes) return "name_too_long";
  return refuseLongName(name) ?? (hasWindowsNames ? refuseWindowsName(name) : null);
}

/** Identifies a folder by host and path, which holds even when the folder is an empty mount point. */
export function folderId(root: string): string {
  return `${hostname()}:${root}`;
}

export function requireFolder(path: string): string {
  if (typeof path !== "string" || path === "") throw invalidOption("The local folder", "a path", path);
  if (existsSync(path) && statSync(path).isDirectory()) return resolve(path);
  throw new NoclobberError("root_missing", `There is no folder ${path}. Check the path, or create it.`);
}

/**
 * A folder of this machine. POSIX has no conditional rename, so a write takes three steps. The new bytes are flushed to
 * a draft. The old file is moved aside and checked there. The draft is then published with a hard link, which cannot
 * replace a file. So a user's save at any moment is kept.
 */
export class FolderSide implements Side {
  readonly location: string;
  readonly concurrency = 1024;
  readonly pollIntervalMs = FOLDER_INTERVAL_MS;
  readonly #disk: Disk;
  readonly #hasWindowsNames: boolean;
  readonly #mover: Mover;
  /** This side's private folder among the drafts, which on a shared drive other users also write to. */
  readonly #drafts = `${DRAFTS}/${randomUUID()}`;
  readonly #events: FolderEvents;
  readonly #freshTokens = new FreshTokens();
  #isLocked = false;

  constructor(root: string, options: { windowsNames?: boolean | undefined; disk?: Disk; events?: EventSource } = {}) {
    this.location = root;
    this.#disk = options.disk ?? DISK;
    this.#hasWindowsNames = options.windowsNames ?? process.platform === "win32";
    this.#mover = new Mover(root, this.#disk);
    this.#events = new FolderEvents(root, options.events);
  }

  refuses(name: string): string | null {
    return refuseFolderName(this.location, name, process.platform, this.#hasWindowsNames);
  }

  async place(): Promise<string> {
    return folderId(this.location);
  }

  async markers(): Promise<string[]> {
    try {
      return readdirSync(this.#mover.path(MARKERS));
    } catch (error) {
      if (isMissingFile(error)) return [];
      throw error;
    }
  }

  async addMarker(marker: string): Promise<void> {
    this.#mover.makeFolders(MARKERS);
    writeFileSync(this.#mover.path(`${MARKERS}/${marker}`), "");
    this.#mover.markUnflushed(this.#mover.path(`${MARKERS}/${marker}`));
    await this.flush();
  }

  async probe(): Promise<Capabilities> {
    return probeFileSystem(this.#mover.path(DRAFTS), this.#disk);
  }

  async begin({ lockTimeoutMs, keepDays, signal }: BeginOptions): Promise<() => void> {
    requireFolder(dirname(this.location));
    this.#mover.forgetCheckedFolders();
    if (!existsSync(this.location)) this.#mover.makeFolder(this.location);
    requireFolder(this.location);
    this.#mover.makeFolders(METADATA_FOLDER);
    const release = await takeLock(
      this.#mover.path(`${METADATA_FOLDER}/sync.lock`),
      this.location,
      lockTimeoutMs,
      signal,
    );
    const end = (): void => {
      this.#isLocked = false;
      try {
        removeIfAllowed(this.#mover.path(DRAFTS));
        this.#mover.versions.removeAsideFolder();
      } finally {
        release();
      }
    };
    try {
      this.#isLocked = true;
      this.#mover.versions.latestBatchByName.clear();
      this.#mover.versions.startBatch();
      removeIfAllowed(this.#mover.path(DRAFTS));
      this.#mover.makeFolders(DRAFTS);
      this.#mover.makeFolders(this.#drafts, PRIVATE_FOLDER_MODE);
      makePrivate(this.#mover.path(STATE_FOLDER));
      // The root may be a repository, and kept versions must not be committed by accident.
      if (!existsSync(this.#mover.path(OWN_GITIGNORE))) writeFileSync(this.#mover.path(OWN_GITIGNORE), "*\n");
      for (const { name, path: aside } of this.#mover.versions.listFilesAside()) this.#mover.putBack(aside, name);
      this.#mover.versions.expire(keepDays);
      return end;
    } catch (error) {
      end();
      throw error;
    }
  }

  watch(listener: ChangeListener): () => void {
    return this.#events.listen(listener);
  }

  async list(enters: (name: string) => boolean): Promise<Entry[]> {
    if (!this.#isLocked && !existsSync(this.location)) return [];
    const filesAside = this.#startListing();
    return listFolder(this.location, this.#events.watchWhenEntered(enters)).concat(filesAside);
  }

  async scan(enters: (name: string) => boolean, knownFolders?: readonly string[]): Promise<Scan | null> {
    if (!this.#isLocked && !existsSync(this.location)) return null;
    const filesAside = this.#startListing();
    const scan = await scanFolder(this.location, this.#events.watchWhenEntered(enters), knownFolders);
    return { ...scan, others: scan.others.concat(filesAside) };
  }

  async lookUp(name: string, enters: (name: string) => boolean): Promise<Entry[]> {
    try {
      if (lstatSync(this.#mover.path(name), { throwIfNoEntry: false }) === undefined) return [];
    } catch (error) {
      if (isMissingFile(error)) return [];
      throw error;
    }
    return listFolder(this.location, this.#events.watchWhenEntered(enters), [name]);
  }

  read(file: FileEntry): Bytes {
    return readFile(this.location, file);
  }

  async write(name: string, bytes: Bytes, template: FileEntry, old: HashedFile | null): Promise<string | null> {
    return this.#withDraft(bytes, template, (draft, written) => {
      if (old === null) {
        this.#mover.publish(draft, name);
      } else {
        const aside = this.#mover.moveAsideAndVerify(old);
        if (aside === null) throw changedError(name);
        this.#mover.putBackOnFailure(aside, name, () => this.#mover.publish(draft, name));
        this.#mover.versions.keep(aside, name);
      }
      return this.#freshTokens.issueToken(this.#mover.path(name), written);
    });
  }

  async keepVersion(name: string, bytes: Bytes, template: FileEntry): Promise<void> {
    await this.#withDraft(bytes, template, (draft) => this.#mover.versions.keep(draft, name));
  }

  keptVersionId(name: string): string | undefined {
    const batch = this.#mover.versions.latestBatchByName.get(name);
    return batch && versionId(`${batch}/${name}`);
  }

  async remove(file: HashedFile): Promise<void> {
    const aside = this.#mover.moveAsideAndVerify(file);
    if (aside !== null)
      this.#mover.putBackOnFailure(aside, file.name, () => this.#mover.versions.keep(aside, file.name));
  }

  /** A save at the last moment moves with the file, and the next scan finds it there. */
  async move(file: FileEntry, to: string): Promise<null> {
    const aside = this.#mover.moveAside(file);
    if (aside === null) throw changedError(file.name);
    this.#mover.putBackOnFailure(aside, file.name, () => this.#mover.publish(aside, to));
    return null;
  }

  async makeFolder(name: string, mode = 0o777): Promise<void> {
    this.#mover.makeFolders(name, mode | PRIVATE_FOLDER_MODE);
  }

  async removeFolder(name: string): Promise<void> {
    try {
      this.#mover.checkParents(name);
      this.#disk.rmdir(this.#mover.path(name));
      this.#mover.markUnflushed(this.#mover.path(name));
    } catch (error) {
      if (!isMissingFile(error)) throw failedWith(error, "ENOTEMPTY", "EEXIST") ? changedError(name) : error;
    }
  }

  modeOf(name: string): number | undefined {
    const stats = statSync(this.#mover.path(name), { throwIfNoEntry: false });
    return stats && stats.mode & PERMISSION_BITS;
  }

  async setMode(entry: FileEntry | FolderEntry, mode: number): Promise<FileEntry | FolderEntry> {
    const { name } = entry;
    const path = this.#mover.path(name);
    if (entry.kind === "file") {
      if (this.#mover.compareWithListing(entry) !== "same") throw changedError(name);
      chmodSync(path, mode);
      this.#mover.markUnflushed(path);
      return fileEntry(name, lstatSync(path));
    }
    this.#mover.checkParents(name);
    // Only the root may be a link.
    const stats = (name === "" ? statSync : lstatSync)(path, { throwIfNoEntry: false });
    if (!stats?.isDirectory()) throw changedError(name);
    chmodSync(path, mode | (stats.mode & SPECIAL_BITS));
    this.#mover.markUnflushed(join(path, METADATA_FOLDER));
    return { ...entry, mode: this.modeOf(name) };
  }

  async flush(): Promise<void> {
    await Promise.all([this.#mover.flush(), this.#freshTokens.waitForNextTick()]);
  }

  /**
   * Prepares for a listing. Returns an entry for each file that is aside, so that its empty name is not taken for a
   * delete.
   */
  #startListing(): Entry[] {
    this.#mover.versions.startBatch();
    this.#mover.forgetCheckedFolders();
    this.#events.startListing();
    return this.#mover.versions
      .listFilesAside()
      .map(({ name }) => ({ kind: "other", name, reason: "busy", error: changedError(name) }));
  }

  async #withDraft<T>(bytes: Bytes, template: FileEntry, use: (draft: string, written: TokenFields) => T): Promise<T> {
    const draft = this.#mover.path(`${this.#drafts}/${randomUUID()}`);
    try {
      const written = await writeDraft(draft, bytes, template, this.#disk);
      await this.#mover.flusher.flushOne(draft);
      return use(draft, written);
    } catch (error) {
      rmSync(draft, { force: true });
      throw error;
    }
  }
}

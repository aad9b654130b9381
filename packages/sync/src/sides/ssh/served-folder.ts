// The calls that the server answers: a folder side, with arguments and results that JSON can carry. The names of the
// methods, and of the fields that they take and return, are part of the protocol.
import { existsSync, statSync } from "node:fs";
import { homedir, hostname } from "node:os";
import { dirname, resolve } from "node:path";
import { shortHash } from "../../bytes.js";
import type { Bytes, Capabilities, ChangeListener, Entry, FileEntry, FolderEntry, HashedFile } from "../../side.js";
import { FolderSide } from "../folder/folder.js";
import { serializeError } from "./channel.js";

/** The served folder and its machine. */
export interface ServerInfo {
  readonly root: string;
  readonly platform: string;
  /** The client computes the same identity only if it runs on this machine, and sees the same folder at `root`. */
  readonly identity: string;
}

/** A folder and what is directly in it. The entries are left out if their digest is the one that the caller has. */
export interface Listing {
  readonly digest: string;
  readonly entries?: Entry[];
}

/**
 * Identifies a folder by its host and inode. One that does not exist yet is known by the nearest folder above it that
 * does.
 */
export function folderIdentity(root: string): string {
  if (!existsSync(root) && dirname(root) !== root) return folderIdentity(dirname(root));
  const { dev, ino, birthtimeMs } = statSync(root);
  return `${hostname()} ${dev} ${ino} ${birthtimeMs}`;
}

function serializeEntries(entries: readonly Entry[]): Entry[] {
  return entries.map((entry) =>
    entry.kind === "other" && entry.error ? { ...entry, error: serializeError(entry.error) } : entry,
  );
}

export class ServedFolder {
  readonly #side: FolderSide;
  readonly #onChange: ChangeListener;
  #endPass: (() => void) | undefined;
  #stopWatching: (() => void) | undefined;

  /** A relative path starts at the home folder. */
  constructor(path: string, onChange: ChangeListener) {
    this.#side = new FolderSide(resolve(homedir(), path));
    this.#onChange = onChange;
  }

  async system(): Promise<ServerInfo> {
    const root = this.#side.location;
    return { root, platform: process.platform, identity: folderIdentity(root) };
  }

  place(): Promise<string> {
    return this.#side.place();
  }

  markers(): Promise<string[]> {
    return this.#side.markers();
  }

  addMarker(marker: string): Promise<void> {
    return this.#side.addMarker(marker);
  }

  probe(): Promise<Capabilities> {
    return this.#side.probe();
  }

  /** JSON has no Infinity, so a null `keepDays` stands for it. */
  async begin(lockTimeoutMs: number, keepDays: number | null): Promise<void> {
    this.#endPass = await this.#side.begin({ lockTimeoutMs, keepDays: keepDays ?? Infinity, signal: undefined });
  }

  async end(): Promise<void> {
    const endPass = this.#endPass;
    this.#endPass = undefined;
    endPass?.();
  }

  async watch(isOn: boolean): Promise<void> {
    if (isOn) {
      this.#stopWatching ??= this.#side.watch(this.#onChange);
    } else {
      this.#stopWatching?.();
      this.#stopWatching = undefined;
    }
  }

  /**
   * Lists one folder. The empty name is the root, and starts a new listing. The client's excludes decide which folders
   * it asks for next.
   */
  async list(folder: string, knownDigest: string | null): Promise<Listing> {
    const found = folder === "" ? this.#side.list(() => false) : this.#side.lookUp(folder, (name) => name === folder);
    const entries = serializeEntries(await found);
    const digest = shortHash(JSON.stringify(entries));
    return digest === knownDigest ? { digest } : { digest, entries };
  }

  async lookUp(name: string): Promise<Entry[]> {
    return serializeEntries(await this.#side.lookUp(name, () => false));
  }

  async modeOf(name: string): Promise<number | undefined> {
    return this.#side.modeOf(name);
  }

  read(file: FileEntry): Bytes {
    return this.#side.read(file);
  }

  write(name: string, template: FileEntry, old: HashedFile | null, bytes: Bytes): Promise<string | null> {
    return this.#side.write(name, bytes, template, old);
  }

  remove(file: HashedFile): Promise<void> {
    return this.#side.remove(file);
  }

  move(file: FileEntry, to: string): Promise<string | null> {
    return this.#side.move(file, to);
  }

  makeFolder(name: string, mode: number | null): Promise<void> {
    return this.#side.makeFolder(name, mode ?? undefined);
  }

  removeFolder(name: string): Promise<void> {
    return this.#side.removeFolder(name);
  }

  setMode(entry: FileEntry | FolderEntry, mode: number): Promise<FileEntry | FolderEntry> {
    return this.#side.setMode(entry, mode);
  }

  flush(): Promise<void> {
    return this.#side.flush();
  }
}

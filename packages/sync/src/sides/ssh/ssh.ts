import { forEachConcurrently } from "../../concurrency.js";
import { changedError } from "../../errors.js";
import { markAsPermanent } from "../../retry.js";
import type {
  BeginOptions,
  Bytes,
  Capabilities,
  ChangeListener,
  Entry,
  FileEntry,
  FolderEntry,
  HashedFile,
  Side,
} from "../../side.js";
import { FOLDER_INTERVAL_MS, refuseFolderName } from "../folder/folder.js";
import { parseSshAddress, type SshAddress } from "./address.js";
import { deserializeError, type SerializedError } from "./channel.js";
import { Connection, type SshOptions } from "./connection.js";
import { folderIdentity, type Listing, type ServedFolder, type ServerInfo } from "./served-folder.js";

type Method = Exclude<keyof ServedFolder, "read" | "write">;
type Result<Name extends keyof ServedFolder> = Awaited<ReturnType<ServedFolder[Name]>>;

/** How long an aborted pass waits for the calls that are under way. */
const ABORT_WAIT_MS = 2000;

/**
 * A folder on another machine. A noclobber there runs the folder side, so every condition is checked next to the disk.
 * A pass never outlives its connection: the lock went with it, and what was not yet flushed may be gone.
 */
export class SshSide implements Side {
  readonly location: string;
  /** Calls are pipelined, and this many at once hide the round trips. */
  readonly concurrency = 256;
  readonly pollIntervalMs = FOLDER_INTERVAL_MS;
  readonly #address: SshAddress;
  readonly #options: SshOptions;
  readonly #listeners = new Set<ChangeListener>();
  #session: { connection: Connection; system: Promise<ServerInfo> } | undefined;
  #serverInfo: ServerInfo | undefined;
  #isInPass = false;
  #hasUnflushedChanges = false;
  /** The last listing of each folder, so that one which has not changed is not sent again. */
  #listings = new Map<string, Required<Listing>>();

  constructor(address: string, options: SshOptions) {
    this.#address = parseSshAddress(String(address));
    this.#options = options;
    this.location = this.#address.location;
  }

  refuses(name: string): string | null {
    const { root = "", platform = "" } = this.#serverInfo ?? {};
    return refuseFolderName(root, name, platform, platform === "win32");
  }

  async pathOnThisMachine(): Promise<string | null> {
    const { root, identity } = await this.#call("system");
    return identity === folderIdentity(root) ? root : null;
  }

  place(): Promise<string> {
    return this.#call("place");
  }

  markers(): Promise<string[]> {
    return this.#call("markers");
  }

  addMarker(marker: string): Promise<void> {
    return this.#call("addMarker", marker);
  }

  probe(): Promise<Capabilities> {
    return this.#call("probe");
  }

  async begin({ lockTimeoutMs, keepDays, signal }: BeginOptions): Promise<() => Promise<void>> {
    await this.#call("begin", lockTimeoutMs, Number.isFinite(keepDays) ? keepDays : null);
    this.#isInPass = true;
    this.#hasUnflushedChanges = false;
    // Calls fail soon after an abort, unless the link has gone silent. Then only this ends the wait for them.
    let timer: NodeJS.Timeout | undefined;
    const onAbort = (): void => {
      timer = setTimeout(() => void this.disconnect(), ABORT_WAIT_MS);
    };
    signal?.addEventListener("abort", onAbort);
    return async () => {
      // A connection that has ended took the lock with it.
      await this.#call("end").catch(() => {});
      signal?.removeEventListener("abort", onAbort);
      clearTimeout(timer);
      this.#isInPass = false;
    };
  }

  watch(listener: ChangeListener): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  async disconnect(): Promise<void> {
    await this.#session?.connection.close();
  }

  async list(enters: (name: string) => boolean): Promise<Entry[]> {
    await this.#call("watch", this.#listeners.size > 0);
    const previousListings = this.#listings;
    this.#listings = new Map();
    return this.#descend(await this.#listFolder("", previousListings), enters, previousListings);
  }

  async lookUp(name: string, enters: (name: string) => boolean): Promise<Entry[]> {
    return this.#descend(this.#deserializeEntries(await this.#call("lookUp", name)), enters, new Map());
  }

  modeOf(name: string): Promise<number | undefined> {
    return this.#call("modeOf", name);
  }

  async *read(file: FileEntry): AsyncGenerator<Uint8Array> {
    const connection = await this.#getConnection();
    const { bytes } = await connection.keepAliveDuring(() => connection.channel.call("read", { value: [file] }));
    const release = connection.keepAlive();
    try {
      yield* bytes;
    } finally {
      release();
    }
  }

  async write(name: string, bytes: Bytes, template: FileEntry, old: HashedFile | null): Promise<string | null> {
    return (await this.#trackChange(this.#send("write", [name, template, old], bytes))) as Result<"write">;
  }

  remove(file: HashedFile): Promise<void> {
    return this.#trackChange(this.#call("remove", file));
  }

  move(file: FileEntry, to: string): Promise<string | null> {
    return this.#trackChange(this.#call("move", file, to));
  }

  makeFolder(name: string, mode?: number): Promise<void> {
    return this.#trackChange(this.#call("makeFolder", name, mode ?? null));
  }

  removeFolder(name: string): Promise<void> {
    return this.#trackChange(this.#call("removeFolder", name));
  }

  setMode(entry: FileEntry | FolderEntry, mode: number): Promise<FileEntry | FolderEntry> {
    return this.#trackChange(this.#call("setMode", entry, mode));
  }

  /** With nothing to flush, this needs no connection. So downloads are recorded even if the connection was cut. */
  async flush(): Promise<void> {
    if (!this.#hasUnflushedChanges) return;
    this.#hasUnflushedChanges = false;
    try {
      await this.#call("flush");
    } catch (error) {
      this.#hasUnflushedChanges = true;
      throw error;
    }
  }

  async #trackChange<T>(change: Promise<T>): Promise<T> {
    const result = await change;
    this.#hasUnflushedChanges = true;
    return result;
  }

  /**
   * Lists the folders among some entries, and all below them. It asks for one level at a time, since only the client
   * knows the excludes.
   */
  async #descend(
    top: readonly Entry[],
    enters: (name: string) => boolean,
    previousListings: ReadonlyMap<string, Required<Listing>>,
  ): Promise<Entry[]> {
    const entries: Entry[] = [];
    let level: string[] = [];
    const addEntries = (found: readonly Entry[], listedFolder: string | null): void => {
      for (const entry of found) {
        if (entry.kind === "folder" && entry.name !== listedFolder && enters(entry.name)) level.push(entry.name);
        else entries.push(entry);
      }
    };
    addEntries(top, null);
    while (level.length > 0) {
      const folders = level;
      level = [];
      await forEachConcurrently(folders, this.concurrency, async (name) => {
        const found = await this.#listFolder(name, previousListings);
        // A folder that vanished after its parent was listed counts as unreadable, and not as empty.
        addEntries(
          found.length > 0 ? found : [{ kind: "other", name, reason: "unreadable", error: changedError(name) }],
          name,
        );
      });
    }
    return entries;
  }

  async #listFolder(folder: string, previousListings: ReadonlyMap<string, Required<Listing>>): Promise<Entry[]> {
    const previous = previousListings.get(folder);
    const { digest, entries = previous?.entries ?? [] } = await this.#call("list", folder, previous?.digest ?? null);
    this.#listings.set(folder, { digest, entries });
    return this.#deserializeEntries(entries);
  }

  #deserializeEntries(entries: readonly Entry[]): Entry[] {
    return entries.map((entry) =>
      entry.kind === "other" && entry.error
        ? { ...entry, error: deserializeError(entry.error as SerializedError, this.#address.host) }
        : entry,
    );
  }

  #call<Name extends Method>(method: Name, ...args: Parameters<ServedFolder[Name]>): Promise<Result<Name>> {
    return this.#send(method, args) as Promise<Result<Name>>;
  }

  async #send(method: keyof ServedFolder, args: readonly unknown[], bytes?: Bytes): Promise<unknown> {
    const connection = await this.#getConnection();
    return (await connection.keepAliveDuring(() => connection.channel.call(method, { value: args, bytes }))).value;
  }

  async #getConnection(): Promise<Connection> {
    if (this.#session === undefined || (this.#session.connection.hasEnded && !this.#isInPass))
      this.#session = this.#connect();
    const { connection, system } = this.#session;
    this.#serverInfo = await system;
    return connection;
  }

  #connect(): { connection: Connection; system: Promise<ServerInfo> } {
    const notify = (name: string): void => {
      for (const listener of this.#listeners) listener(name);
    };
    // The server makes only one kind of call, which reports its changes.
    const connection = new Connection(this.#address, this.#options, async (_method, { value }) => {
      for (const name of value as string[]) notify(name);
      return {};
    });
    const system = connection.keepAliveDuring(async () => {
      await connection.ready;
      const { value } = await connection.channel.call("open", { value: [this.#address.path] });
      void connection.ended.then((failure) => {
        if (this.#isInPass) markAsPermanent(failure);
        // No change is reported from now on, so watchers are woken to make another connection.
        notify("");
      });
      return value as ServerInfo;
    });
    system.catch(() => connection.close());
    return { connection, system };
  }
}

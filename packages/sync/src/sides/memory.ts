import { collectBytes } from "../bytes.js";
import type { Engine } from "../engine.js";
import { changedError } from "../errors.js";
import { foldCase, refuseWindowsName } from "../plan/names.js";
import { baseName, parentOf } from "../plan/trees.js";
import type { Bytes, Capabilities, Entry, FileEntry, HashedFile, Side } from "../side.js";
import { State } from "../state.js";

type StoredItem = { name: string; bytes?: Buffer; token: string };

/** A side in memory, for tests. Its options make it behave like other kinds. */
export class MemorySide implements Side {
  readonly location: string;
  readonly concurrency = 4;
  readonly pollIntervalMs = 1;
  readonly #capabilities: Capabilities;
  readonly #hasWindowsNames: boolean;
  /** Files have bytes, and folders none. */
  readonly #items = new Map<string, StoredItem>();
  readonly #markers: string[] = [];
  #lastToken = 0;

  constructor(
    location: string,
    { windowsNames = false, ...capabilities }: Partial<Capabilities> & { windowsNames?: boolean } = {},
  ) {
    this.location = location;
    this.#hasWindowsNames = windowsNames;
    this.#capabilities = {
      hazard: null,
      canMove: true,
      hasFolders: true,
      hasModes: false,
      ignoresCase: false,
      ...capabilities,
    };
  }

  /** Each file's text, by name. */
  texts(): Map<string, string> {
    return new Map([...this.#items.values()].flatMap(({ name, bytes }) => (bytes ? [[name, bytes.toString()]] : [])));
  }

  /** A user's own write, with no condition. With null it deletes a file, or a folder and all in it. */
  save(name: string, text: string | null): void {
    for (const key of this.#items.keys()) if (`${key}/`.startsWith(`${this.#key(name)}/`)) this.#items.delete(key);
    if (text !== null) this.#put(name, Buffer.from(text));
  }

  refuses(name: string): string | null {
    return this.#hasWindowsNames ? refuseWindowsName(name) : null;
  }

  async markers(): Promise<string[]> {
    return [...this.#markers];
  }

  async addMarker(marker: string): Promise<void> {
    this.#markers.push(marker);
  }

  async probe(): Promise<Capabilities> {
    return this.#capabilities;
  }

  async begin(): Promise<() => void> {
    return () => {};
  }

  async list(): Promise<Entry[]> {
    return [...this.#items.values()].flatMap(({ name, bytes, token }): Entry[] => {
      if (bytes) return [{ kind: "file", name, size: bytes.length, token, isSettled: true }];
      return this.#find(name) ? [{ kind: "folder", name, implied: !this.#capabilities.hasFolders }] : [];
    });
  }

  *read(file: FileEntry): Generator<Uint8Array> {
    yield this.#expect(file.name, file)?.bytes as Buffer;
  }

  async write(name: string, bytes: Bytes, _template: FileEntry, old: HashedFile | null): Promise<string> {
    const content = await collectBytes(bytes);
    this.#expect(name, old);
    return this.#put(name, content);
  }

  async remove(file: HashedFile): Promise<void> {
    if (this.#items.has(this.#key(file.name))) this.#expect(file.name, file);
    this.#items.delete(this.#key(file.name));
  }

  async move(file: FileEntry, to: string): Promise<string> {
    const { bytes } = this.#expect(file.name, file) as StoredItem;
    if (this.#key(to) !== this.#key(file.name)) this.#expect(to, null);
    this.#makeFolders(parentOf(to));
    this.#items.delete(this.#key(file.name));
    return this.#put(to, bytes as Buffer);
  }

  async makeFolder(name: string): Promise<void> {
    this.#makeFolders(name);
  }

  async removeFolder(name: string): Promise<void> {
    const prefix = `${this.#key(name)}/`;
    if ([...this.#items.keys()].some((key) => key.startsWith(prefix))) throw changedError(name);
    if (this.#items.get(this.#key(name))?.bytes === undefined) this.#items.delete(this.#key(name));
  }

  #key(name: string): string {
    return this.#capabilities.ignoresCase ? foldCase(name) : name;
  }

  /** What is at a name. A side with no real folders has a folder only for as long as a file is in it. */
  #find(name: string): StoredItem | undefined {
    const item = this.#items.get(this.#key(name));
    if (item?.bytes || this.#capabilities.hasFolders) return item;
    return [...this.#items].some(([key, { bytes }]) => bytes && key.startsWith(`${this.#key(name)}/`))
      ? item
      : undefined;
  }

  #expect(name: string, file: FileEntry | null): StoredItem | undefined {
    const item = this.#find(name);
    if (item?.token !== file?.token) throw changedError(name);
    return item;
  }

  /** Returns the folder's name as it is spelled here, with a slash. */
  #makeFolders(name: string): string {
    if (name === "") return "";
    const spelled = this.#makeFolders(parentOf(name)) + baseName(name);
    const item = this.#find(name) ?? { name: spelled, token: "" };
    if (item.bytes) throw changedError(name);
    this.#items.set(this.#key(name), item);
    return `${item.name}/`;
  }

  #put(name: string, bytes: Buffer): string {
    const token = String(++this.#lastToken);
    const spelled = this.#makeFolders(parentOf(name)) + baseName(name);
    this.#items.set(this.#key(name), { name: spelled, bytes, token });
    return token;
  }
}

/** An engine whose state is in memory, and whose retries take no time. */
export function createMemoryEngine(local: Side, remote: Side): Engine & { state: State } {
  const state = new State(":memory:");
  const store = { open: () => state, release() {}, discard() {} };
  return {
    sides: { local, remote },
    state,
    store,
    folderId: local.location,
    allowUnsafe: false,
    keepDays: 30,
    merges: false,
    obeysGitignore: false,
    loadExcludes: () => () => null,
    sleep: async () => {},
  };
}

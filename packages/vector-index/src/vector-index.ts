import { checkOptionNames } from "@noclobber/errors";
import { Attachment, createShared } from "./attachment.js";
import { type BulkOptions, upsertMany } from "./bulk.js";
import { checkedId } from "./checks.js";
import { checkPath, readWholeFile, replaceFile } from "./files.js";
import { openImage } from "./format.js";
import type { Hit, Vector } from "./graph.js";
import { graphModule } from "./module.js";
import { type SearchOptions, search } from "./search.js";
import { restore, serialize } from "./serialization.js";
import {
  type AttachOptions,
  type CreateOptions,
  type DeserializeOptions,
  type Metric,
  resolveLockTimeout,
  resolveMaxBytes,
  resolveSettings,
  type Storage,
} from "./settings.js";
import { type View, type Writer, withView, withWriter } from "./views.js";
import { PUBLISHED } from "./wasm.js";

declare const opaque: unique symbol;

/** What `share` returns. Post it to a worker, or put it in `workerData`. */
export interface Handle {
  readonly [opaque]: true;
}

/** Any value but a promise. */
type Synchronous<T> = T extends PromiseLike<unknown> ? never : T;

/** For `internal.ts`: wraps an attachment that was made with seams. */
export let indexOn: (attachment: Attachment, lockTimeout: number) => VectorIndex;

/** An approximate nearest-neighbour index that many threads search while one at a time extends it. */
export class VectorIndex implements Writer {
  readonly #attachment: Attachment;
  readonly #timeout: number;
  #lastSave: Promise<void> = Promise.resolve();

  static {
    indexOn = (attachment, lockTimeout) => new VectorIndex(attachment, lockTimeout);
  }

  private constructor(attachment: Attachment, lockTimeout: number) {
    this.#attachment = attachment;
    this.#timeout = lockTimeout;
  }

  /** Makes an empty index. */
  static async create(options: CreateOptions): Promise<VectorIndex> {
    const settings = resolveSettings(options);
    const maxBytes = resolveMaxBytes(options);
    const timeout = resolveLockTimeout(options);
    return new VectorIndex(new Attachment(createShared(await graphModule(), settings, maxBytes)), timeout);
  }

  /** Joins an index of another thread. Nothing is copied, and this thread can write too. */
  static async attach(handle: Handle, options: AttachOptions = {}): Promise<VectorIndex> {
    checkOptionNames("attach()", options, ["lockTimeout"]);
    const timeout = resolveLockTimeout(options);
    return new VectorIndex(Attachment.to(handle), timeout);
  }

  /** Makes an index from what `serialize` returned. Damaged bytes, and those of a newer format, are refused. */
  static async deserialize(
    bytes: ArrayBufferView | ArrayBufferLike,
    options: DeserializeOptions = {},
  ): Promise<VectorIndex> {
    checkOptionNames("deserialize()", options, ["maxBytes", "lockTimeout"]);
    const module = await graphModule();
    const image = openImage(bytes);
    const maxBytes = resolveMaxBytes(options);
    const timeout = resolveLockTimeout(options);
    const attachment = new Attachment(createShared(module, image.settings, maxBytes));
    attachment.write(timeout, () => restore(attachment.graph, image));
    return new VectorIndex(attachment, timeout);
  }

  /** Makes an index from a file that `save` wrote. */
  static async load(path: string, options: DeserializeOptions = {}): Promise<VectorIndex> {
    checkPath(path);
    checkOptionNames("load()", options, ["maxBytes", "lockTimeout"]);
    return VectorIndex.deserialize(await readWholeFile(path), options);
  }

  /** The length of every vector. */
  get dimensions(): number {
    return this.#attachment.graph.settings.dimensions;
  }

  /** How distance is measured. */
  get metric(): Metric {
    return this.#attachment.graph.settings.metric;
  }

  /** How vectors are kept. */
  get storage(): Storage {
    return this.#attachment.graph.settings.storage;
  }

  /** The most ids that fit in `maxBytes`. */
  get capacity(): number {
    return this.#attachment.graph.capacity;
  }

  /** The shared memory that the index has taken, in all threads together. */
  get byteLength(): number {
    return this.#attachment.threads.heap.usedBytes;
  }

  get size(): number {
    return this.#attachment.read(this.#timeout, () => this.#attachment.graph.on(PUBLISHED).size());
  }

  has(id: number): boolean {
    return this.#attachment.read(this.#timeout, () => this.#attachment.graph.on(PUBLISHED).has(checkedId(id)) === 1);
  }

  get(id: number): Float32Array | undefined {
    return this.#attachment.read(this.#timeout, () => this.#attachment.graph.vectorOf(PUBLISHED, id));
  }

  ids(): number[] {
    return this.#attachment.readInTurn(this.#timeout, () => this.#attachment.graph.ids(PUBLISHED));
  }

  search(query: Vector, k: number, options?: SearchOptions): Hit[] {
    return this.#attachment.read(this.#timeout, () => search(this.#attachment.graph, PUBLISHED, query, k, options));
  }

  upsert(id: number, vector: Vector): void {
    this.#attachment.write(this.#timeout, () => this.#attachment.graph.upsert(id, vector));
  }

  remove(id: number): boolean {
    return this.#attachment.write(this.#timeout, () => this.#attachment.graph.remove(id));
  }

  /** Upserts `ids` in order, with a list of vectors or one flat array of them. All are checked first, then published batch by batch. */
  upsertMany(
    ids: ArrayLike<number>,
    vectors: readonly Vector[] | Float32Array,
    options: BulkOptions = {},
  ): Promise<void> {
    // This throws, and does not reject, since a view's callback could not await a rejection.
    this.#attachment.checkMayWrite();
    return upsertMany(this.#attachment, this.#timeout, ids, vectors, options);
  }

  /** Runs `callback` on the index as it is now. No write is published until it returns. */
  view<T>(callback: (view: View) => Synchronous<T>): T {
    return this.#attachment.read(this.#timeout, () => withView(this.#attachment, callback));
  }

  /** Runs `callback` as the only writer. Its writes are published as one step, or not at all if it throws. */
  maintain<T>(callback: (writer: Writer) => Synchronous<T>): T {
    return this.#attachment.write(this.#timeout, () => withWriter(this.#attachment, callback));
  }

  /** A handle for `attach`. */
  share(): Handle {
    // `Handle` is an opaque type, whose one field does not exist at run time.
    const shared: object = this.#attachment.share();
    return shared as Handle;
  }

  /** The index as bytes, with a version and a checksum. Other threads can search meanwhile. */
  serialize(): Uint8Array {
    return this.#attachment.readInTurn(this.#timeout, () => serialize(this.#attachment.graph));
  }

  /** Writes the index, as it is at the call, to a file. A crash leaves the old file or the new one, whole. */
  async save(path: string): Promise<void> {
    checkPath(path);
    const bytes = this.serialize();
    // Saves land in the order of their calls, so that an older state never replaces a newer one.
    const saving = this.#lastSave.then(() => replaceFile(path, bytes));
    this.#lastSave = saving.catch(() => {});
    return saving;
  }
}

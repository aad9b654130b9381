/** Options of `VectorIndex.attach`, which `create` and `deserialize` take too. */
export interface AttachOptions {
    /** How many milliseconds to wait for a live thread that holds the lock. Default 30,000; may be `Infinity`. */
    lockTimeout?: number | undefined;
}

/** Options of `upsertMany`. */
export interface BulkOptions {
    /** How many threads to use, the calling one included. By default, as many as pay for their start, up to 8. */
    threads?: number | undefined;
    /** Stops between batches. Those that `onProgress` has reported stay in. */
    signal?: AbortSignal | undefined;
    onProgress?: ((progress: {
        done: number;
        total: number;
    }) => void) | undefined;
}

/** Options of `VectorIndex.create`. */
export interface CreateOptions extends DeserializeOptions {
    dimensions: number;
    /** Default `l2`. */
    metric?: Metric | undefined;
    /** How many links a node has at each upper level; at the lowest it has twice as many. Default 16. */
    m?: number | undefined;
    /** How many candidates an insert chooses its links from. Default 128. */
    efConstruction?: number | undefined;
    /** The same seed and the same calls give the same graph. Default 0. */
    seed?: number | undefined;
}

/** Options of `VectorIndex.deserialize`. */
export interface DeserializeOptions extends AttachOptions {
    /** The most memory that the index may grow to: 16 MiB to 4 GiB, which is the default. */
    maxBytes?: number | undefined;
}

/** What `share` returns. Post it to a worker, or put it in `workerData`. */
export interface Handle {
    readonly [opaque]: true;
}

/** One result of a search. */
export interface Hit {
    id: number;
    distance: number;
}

/** `l2` is the Euclidean distance, `cosine` is 1 minus the cosine, and `dot` is minus the dot product. */
export type Metric = "l2" | "cosine" | "dot";

const opaque: unique symbol;

/** Options of `search`. */
export interface SearchOptions {
    /** How many candidates the walk keeps. More is slower and finds more. Default 64, or twice `k`; past 4,096, all. */
    ef?: number | undefined;
    /** Only ids for which this is true are returned. */
    filter?: ((id: number) => boolean) | undefined;
}

/** Any value but a promise. */
type Synchronous<T> = T extends PromiseLike<unknown> ? never : T;

/** A vector: an array or a typed array of numbers. */
export type Vector = ArrayLike<number>;

/** An approximate nearest-neighbour index that many threads search while one at a time extends it. */
export class VectorIndex implements Writer {
    private constructor();
    /** Makes an empty index. */
    static create(options: CreateOptions): Promise<VectorIndex>;
    /** Joins an index of another thread. Nothing is copied, and this thread can write too. */
    static attach(handle: Handle, options?: AttachOptions): Promise<VectorIndex>;
    /** Makes an index from what `serialize` returned. Damaged bytes, and those of a newer format, are refused. */
    static deserialize(bytes: ArrayBufferView | ArrayBufferLike, options?: DeserializeOptions): Promise<VectorIndex>;
    /** The length of every vector. */
    get dimensions(): number;
    /** How distance is measured. */
    get metric(): Metric;
    /** The most ids that fit in `maxBytes`. */
    get capacity(): number;
    /** The shared memory that the index has taken, in all threads together. */
    get byteLength(): number;
    get size(): number;
    has(id: number): boolean;
    search(query: Vector, k: number, options?: SearchOptions): Hit[];
    upsert(id: number, vector: Vector): void;
    remove(id: number): boolean;
    /** Upserts `ids` in order, with their vectors end to end. All are checked first, then published batch by batch. */
    upsertMany(ids: ArrayLike<number>, vectors: Float32Array, options?: BulkOptions): Promise<void>;
    /** Runs `callback` on the index as it is now. No write is published until it returns. */
    view<T>(callback: (view: View) => Synchronous<T>): T;
    /** Runs `callback` as the only writer. Its writes are published as one step, or not at all if it throws. */
    maintain<T>(callback: (writer: Writer) => Synchronous<T>): T;
    /** A handle for `attach`. */
    share(): Handle;
    /** The index as bytes, with a version and a checksum. Other threads can search meanwhile. */
    serialize(): Uint8Array;
}

/** The index at one moment. It has no way to write, and ends with its callback. */
export interface View {
    /** How many ids there are. */
    readonly size: number;
    has(id: number): boolean;
    /** The `k` ids nearest to `query`, nearest first, with exact distances. There are fewer only if fewer match. */
    search(query: Vector, k: number, options?: SearchOptions): Hit[];
}

/** A view that can write, and sees its own writes before anyone else does. */
export interface Writer extends View {
    /** Adds an id, or replaces its vector. */
    upsert(id: number, vector: Vector): void;
    /** Returns whether the id was there. */
    remove(id: number): boolean;
}

import { checkOneOf, checkOptionNames, checkWholeNumber } from "@noclobber/errors";

/** `l2` is the Euclidean distance, `cosine` is 1 minus the cosine, and `dot` is minus the dot product. */
export type Metric = "l2" | "cosine" | "dot";
/** In the order that the serialized form numbers them. */
export const METRICS: readonly Metric[] = ["l2", "cosine", "dot"];

/** `float32` keeps each vector as it is given. `int8` rounds it to one byte a dimension, in about a quarter of the memory. */
export type Storage = "float32" | "int8";

/** WASM's address space. */
const MAX_BYTES = 2 ** 32;
const MIN_BYTES = 2 ** 24;
/**
 * The query is quantized so that its dot product with a code fits 32 bits. With more dimensions, that would leave it
 * too few bits.
 */
const MAX_DIMENSIONS = 16_384;
// These three limits must match the sizes in `assembly/layout.ts`.
export const MAX_BEAM = 4096;
export const MAX_BATCH = 128;
const MAX_M = 128;
const DEFAULT_LOCK_TIMEOUT_MS = 30_000;

/** Options of `VectorIndex.attach`, which `create` and `deserialize` take too. */
export interface AttachOptions {
  /** How many milliseconds to wait for a live thread that holds the lock. Default 30,000; may be `Infinity`. */
  lockTimeout?: number | undefined;
}

/** Options of `VectorIndex.deserialize`. */
export interface DeserializeOptions extends AttachOptions {
  /** The most memory that the index may grow to: 16 MiB to 4 GiB, which is the default. */
  maxBytes?: number | undefined;
}

/** Options of `VectorIndex.create`. */
export interface CreateOptions extends DeserializeOptions {
  dimensions: number;
  /** Default `l2`. */
  metric?: Metric | undefined;
  /** Default `float32`. */
  storage?: Storage | undefined;
  /** How many links a node has at each upper level; at the lowest it has twice as many. Default 16. */
  m?: number | undefined;
  /** How many candidates an insert chooses its links from. Default 128. */
  efConstruction?: number | undefined;
  /** The same seed and the same calls give the same graph. Default 0. */
  seed?: number | undefined;
}

/** What is fixed for an index's life. */
export interface Settings {
  readonly dimensions: number;
  readonly metric: Metric;
  readonly storage: Storage;
  readonly m: number;
  readonly efConstruction: number;
  readonly seed: number;
}

export function resolveSettings(options: CreateOptions): Settings {
  const names = ["dimensions", "metric", "storage", "m", "efConstruction", "seed", "maxBytes", "lockTimeout"];
  checkOptionNames("create()", options, names);
  const { dimensions, metric = "l2", storage = "float32", m = 16, efConstruction = 128, seed = 0 } = options;
  checkOneOf("metric", metric, METRICS);
  return {
    dimensions: checkWholeNumber("dimensions", dimensions, 1, MAX_DIMENSIONS),
    metric,
    storage: checkOneOf<Storage>("storage", storage, ["float32", "int8"]),
    m: checkWholeNumber("m", m, 2, MAX_M),
    efConstruction: checkWholeNumber("efConstruction", efConstruction, 1, MAX_BEAM),
    seed: checkWholeNumber("seed", seed, 0, 2 ** 32 - 1),
  };
}

export function resolveMaxBytes({ maxBytes = MAX_BYTES }: DeserializeOptions): number {
  return checkWholeNumber("maxBytes", maxBytes, MIN_BYTES, MAX_BYTES);
}

export function resolveLockTimeout({ lockTimeout = DEFAULT_LOCK_TIMEOUT_MS }: AttachOptions): number {
  return lockTimeout === Infinity ? lockTimeout : checkWholeNumber("lockTimeout", lockTimeout, 0);
}

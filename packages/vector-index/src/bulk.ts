// Many upserts, in batches. A batch does not depend on the number of threads, so neither does the graph.

import { availableParallelism } from "node:os";
import { setImmediate } from "node:timers/promises";
import { types } from "node:util";
import { checkOptionNames, checkWholeNumber } from "@noclobber/errors";
import type { Attachment } from "./attachment.js";
import { checkedId, checkFunction, isList } from "./checks.js";
import { invalidValue, NoclobberError } from "./errors.js";
import type { Graph, Vector } from "./graph.js";
import { Planners } from "./planners.js";
import { MAX_BATCH } from "./settings.js";
import { DRAFT, PUBLISHED } from "./wasm.js";

/** Options of `upsertMany`. */
export interface BulkOptions {
  /** How many threads to use, the calling one included. By default, as many as pay for their start, up to 8. */
  threads?: number | undefined;
  /** Stops between batches. Those that `onProgress` has reported stay in. */
  signal?: AbortSignal | undefined;
  onProgress?: ((progress: { done: number; total: number }) => void) | undefined;
}

/** A thread takes about as long to start as this many inserts. */
const INSERTS_PER_THREAD = 1000;
/** Linking is serial, so more threads than this gain little. */
const MAX_DEFAULT_THREADS = 8;
const MAX_THREADS = 64;
/**
 * A batch takes at most this share of the capacity. The vectors that it replaces keep their slots until it is published,
 * and a small index has few slots to spare.
 */
const MAX_BATCH_SHARE = 1 / 128;

/** A list of vectors, or all of them end to end. */
type Vectors = readonly Vector[] | Float32Array;

function checkShape(count: number, dimensions: number, vectors: Vectors): void {
  const isFlat = types.isFloat32Array(vectors);
  if (!isFlat && (!Array.isArray(vectors) || typeof vectors[0] === "number"))
    throw invalidValue("invalid_vector", "vectors", "a list of vectors, or one flat Float32Array", vectors);
  if (vectors.length === (isFlat ? count * dimensions : count)) return;
  const need = isFlat ? `of ${dimensions} dimensions need ${count * dimensions} values` : `need ${count} vectors`;
  throw new NoclobberError("invalid_vector", `${count} ids ${need}, but vectors has ${vectors.length}.`);
}

/** Ids and their vectors. */
class Rows {
  readonly ids: Float64Array;
  readonly #graph: Graph;
  readonly #vectors: Vectors;

  constructor(graph: Graph, ids: ArrayLike<number>, vectors: Vectors) {
    if (!isList(ids)) throw invalidValue("invalid_id", "ids", "an array or a typed array of numbers", ids);
    checkShape(ids.length, graph.settings.dimensions, vectors);
    this.#graph = graph;
    this.#vectors = vectors;
    this.ids = Float64Array.from(ids, (id, row) => checkedId(id, `ids[${row}]`));
    // Loading a vector checks it, so nothing is written unless all are valid.
    for (let row = 0; row < ids.length; row++) this.load(row);
  }

  /** Makes a row's vector the graph's input, and returns its id. */
  load(row: number): number {
    const { dimensions } = this.#graph.settings;
    const id = this.ids[row] as number;
    const vectors = this.#vectors;
    const vector = types.isFloat32Array(vectors)
      ? vectors.subarray(row * dimensions, (row + 1) * dimensions)
      : vectors[row];
    this.#graph.load(vector as Vector, `The vector of id ${id}`);
    return id;
  }
}

function checkCapacity(graph: Graph, ids: Float64Array): void {
  const core = graph.on(PUBLISHED);
  if (core.size() + ids.length <= graph.capacity) return;
  const added = ids.toSorted().filter((id, index, sorted) => id !== sorted[index - 1] && !core.has(id));
  graph.checkCapacity(core.size() + added.length);
}

/** Upserts one batch into the draft, from `first`, and returns the row after it. */
function upsertBatch(graph: Graph, rows: Rows, first: number, planners: Planners): number {
  const batchSize = Math.min(MAX_BATCH, Math.ceil(graph.capacity * MAX_BATCH_SHARE));
  const end = Math.min(rows.ids.length, first + batchSize);
  const batchIds = new Set<number | undefined>();
  let row = first;
  let newNodeCount = 0;
  // A node cannot be replaced before it is linked, so a repeated id starts the next batch.
  for (; row < end && !batchIds.has(rows.ids[row]); row++) {
    batchIds.add(rows.ids[row]);
    const isNewNode = graph.stage(rows.load(row), newNodeCount);
    if (isNewNode) newNodeCount++;
  }
  planners.plan(newNodeCount);
  for (let index = 0; index < newNodeCount; index++) graph.on(DRAFT).link(index);
  return row;
}

export async function upsertMany(
  attachment: Attachment,
  timeout: number,
  ids: ArrayLike<number>,
  vectors: Vectors,
  options: BulkOptions,
): Promise<void> {
  checkOptionNames("upsertMany()", options, ["threads", "signal", "onProgress"]);
  const { signal, onProgress = () => {} } = options;
  checkFunction("onProgress", onProgress);
  const { graph } = attachment;
  const rows = new Rows(graph, ids, vectors);
  const total = rows.ids.length;
  const defaultThreads = Math.min(
    availableParallelism(),
    MAX_DEFAULT_THREADS,
    1 + Math.floor(total / INSERTS_PER_THREAD),
  );
  const threads = checkWholeNumber("threads", options.threads ?? defaultThreads, 1, MAX_THREADS);
  attachment.read(timeout, () => checkCapacity(graph, rows.ids));

  const planners = new Planners(attachment);
  try {
    await planners.start(threads - 1);
    for (let done = 0; done < total; ) {
      signal?.throwIfAborted();
      done = attachment.write(timeout, () => upsertBatch(graph, rows, done, planners));
      onProgress({ done, total });
      // No lock is held across this, so the thread's other work can search and write.
      await setImmediate();
    }
  } finally {
    await planners.stop();
  }
}

// The indexes under test, each with the same settings and on one thread.
import { type Storage, VectorIndex } from "@noclobber/vector-index";
import { requirePeer } from "../peers.js";
import { timeSeconds } from "../report.js";
import { type Dataset, splitRows } from "./datasets.js";

/** How many neighbours a search asks for. */
export const K = 10;
// HNSW's own parameters: the links of a node, and the width of the search that finds them.
const M = 16;
const EF_CONSTRUCTION = 100;

/** Returns the ids of the vectors nearest to a query, which is given by its index in the dataset. */
export type Searcher = (query: number, ef: number) => ArrayLike<number | bigint>;

/** Putting vectors into the form that an engine takes is not counted in `seconds`. */
export interface BuiltIndex {
  readonly seconds: number;
  readonly search: Searcher;
}

export async function buildOurs(
  { dimensions, vectors }: Dataset,
  threads: number,
  storage?: Storage,
): Promise<{ index: VectorIndex; seconds: number }> {
  const index = await VectorIndex.create({ dimensions, storage, m: M, efConstruction: EF_CONSTRUCTION });
  const ids = new Uint32Array(vectors.length / dimensions).map((_, row) => row);
  return { index, seconds: await timeSeconds(() => index.upsertMany(ids, vectors, { threads })) };
}

async function ours(dataset: Dataset, storage: Storage): Promise<BuiltIndex> {
  const { index, seconds } = await buildOurs(dataset, 1, storage);
  const queries = splitRows(dataset.queries, dataset.dimensions);
  return { seconds, search: (query, ef) => index.search(queries[query]!, K, { ef }).map(({ id }) => id) };
}

async function hnswlib({ dimensions, vectors, queries }: Dataset): Promise<BuiltIndex> {
  const index = new (requirePeer("hnswlib-node").HierarchicalNSW)("l2", dimensions);
  index.initIndex(vectors.length / dimensions, M, EF_CONSTRUCTION);
  const array = new Array<number>(dimensions).fill(0.5);
  let milliseconds = 0;
  for (const [id, row] of splitRows(vectors, dimensions).entries()) {
    for (let axis = 0; axis < dimensions; axis++) array[axis] = row[axis]!;
    const start = performance.now();
    index.addPoint(array, id);
    milliseconds += performance.now() - start;
  }
  const arrays = splitRows(queries, dimensions).map((row) => [...row]);
  const search: Searcher = (query, ef) => {
    index.setEf(ef);
    return index.searchKnn(arrays[query], K).neighbors;
  };
  return { seconds: milliseconds / 1000, search };
}

async function usearch({ dimensions, vectors, queries }: Dataset, quantization: string): Promise<BuiltIndex> {
  const options = { dimensions, metric: "l2sq", quantization, connectivity: M, expansion_add: EF_CONSTRUCTION };
  // Its ef is fixed for an index's life, but is never less than k. So we ask for ef hits, and judge the first ten.
  const index = new (requirePeer("usearch").Index)({ ...options, expansion_search: K });
  const ids = new BigUint64Array(vectors.length / dimensions).map((_, row) => BigInt(row));
  const rows = splitRows(queries, dimensions);
  return {
    seconds: await timeSeconds(() => index.add(ids, vectors, 1)),
    search: (query, ef) => index.search(rows[query], ef, 1).keys,
  };
}

export const ENGINES = {
  noclobber: (dataset: Dataset) => ours(dataset, "float32"),
  "noclobber int8": (dataset: Dataset) => ours(dataset, "int8"),
  "hnswlib-node": hnswlib,
  "usearch f32": (dataset: Dataset) => usearch(dataset, "f32"),
  "usearch f16": (dataset: Dataset) => usearch(dataset, "f16"),
  "usearch i8": (dataset: Dataset) => usearch(dataset, "i8"),
};
export type EngineName = keyof typeof ENGINES;

/** The true neighbours of each query, from a peer's exhaustive search. */
export function findTrueNeighbours({ dimensions, vectors, queries }: Dataset): Set<number>[] {
  const index = new (requirePeer("hnswlib-node").BruteforceSearch)("l2", dimensions);
  index.initIndex(vectors.length / dimensions);
  for (const [id, row] of splitRows(vectors, dimensions).entries()) index.addPoint([...row], id);
  return splitRows(queries, dimensions).map((query) => new Set(index.searchKnn([...query], K).neighbors));
}

// What the threads of the suite do, on the build of the graph that reports its loads and stores.
import assert from "node:assert/strict";
import type { Role } from "@noclobber/stress";
import type { Hit, VectorIndex, View } from "@noclobber/vector-index";
import { Attachment, indexOn, type Shared, watching } from "@noclobber/vector-index/internal";
import { FLAWS, type Flaw } from "./flaws.js";

/** What every thread is given. */
export interface ThreadData {
  readonly shared: Shared;
  readonly flaw: Flaw;
  readonly commonScratch: number;
  readonly vectors: readonly Float32Array[];
  readonly queries: readonly Float32Array[];
  /** The first id that the owner inserts. */
  readonly firstId: number;
  readonly searches: number;
  readonly k: number;
  /** Each query's answer on one thread, if nothing is inserted. */
  readonly answers: readonly Hit[][] | null;
  /** Holds the first search back until the first insert is published. A sound boundary would not let that happen. */
  readonly gate: Int32Array | null;
}

/** The gate's two flags: a reader is in its view, and the owner has published an insert. */
const IN_VIEW = 0;
const PUBLISHED = 1;

function setFlag(gate: Int32Array | null, flag: number): void {
  if (gate === null) return;
  Atomics.store(gate, flag, 1);
  Atomics.notify(gate, flag);
}

function waitForFlag(gate: Int32Array | null, flag: number): void {
  if (gate !== null) Atomics.wait(gate, flag, 0);
}

function attachIndex({ data, probe }: Role<ThreadData>): VectorIndex {
  const attachment = new Attachment(data.shared, {
    instantiate: watching((line, isWrite, site) => (isWrite ? probe.write : probe.read)("memory", line, 1, site)),
    observer: probe,
    ...FLAWS[data.flaw](data.commonScratch),
  });
  return indexOn(attachment, Infinity);
}

function insertAll(index: VectorIndex, { data: { vectors, firstId, gate }, work }: Role<ThreadData>): void {
  waitForFlag(gate, IN_VIEW);
  for (let id = firstId; id < vectors.length; id++) {
    work(() => index.upsert(id, vectors[id] as Float32Array));
    setFlag(gate, PUBLISHED);
  }
}

/** Ids are inserted in order, so a view holds exactly those below its size. */
function searchOnce(view: View, { vectors, queries, k, answers, gate }: ThreadData, queryIndex: number): number {
  const { size } = view;
  setFlag(gate, IN_VIEW);
  waitForFlag(gate, PUBLISHED);
  const query = queries[queryIndex] as Float32Array;
  const hits = view.search(query, k);
  if (answers !== null) {
    const isSame = answers[queryIndex]?.every(
      ({ id, distance }, rank) => hits[rank]?.id === id && hits[rank].distance === distance,
    );
    assert(isSame, "a search gave another answer than it does on one thread");
    return size;
  }
  assert.equal(view.size, size, "the size changed within a view");
  assert.equal(new Set(hits.map(({ id }) => id)).size, k, "a search did not give k different ids");
  for (const { id, distance } of hits) {
    assert(id < size, "a search found an id that is not published");
    const exact = Math.sqrt(query.reduce((sum, value, axis) => sum + (value - (vectors[id]?.[axis] ?? NaN)) ** 2, 0));
    assert(Math.abs(distance - exact) <= 1e-5 * exact, "a distance is not that of its id's vector");
  }
  return size;
}

/** Returns how many different sizes it saw. */
function searchAll(index: VectorIndex, { data, work, index: reader }: Role<ThreadData>): number {
  const sizes: number[] = [];
  for (let search = 0; search < data.searches; search++) {
    const size = work(() => index.view((view) => searchOnce(view, data, (search + 50 * reader) % data.queries.length)));
    assert(size >= (sizes.at(-1) ?? 0), "a later view held fewer ids");
    if (size !== sizes.at(-1)) sizes.push(size);
  }
  return sizes.length;
}

export async function owner(role: Role<ThreadData>): Promise<void> {
  const index = attachIndex(role);
  await role.barrier();
  insertAll(index, role);
}

export async function reader(role: Role<ThreadData>): Promise<number> {
  const index = attachIndex(role);
  await role.barrier();
  return searchAll(index, role);
}

export function alone(role: Role<ThreadData>): void {
  const index = attachIndex(role);
  insertAll(index, role);
  searchAll(index, role);
}

// The plain version of what the SIMD kernels and the graph compute.
import { VectorIndex } from "@noclobber/vector-index";
import {
  Attachment,
  createShared,
  findGraphFaults,
  graphModule,
  indexOn,
  PUBLISHED,
  resolveSettings,
} from "@noclobber/vector-index/internal";

export const METRICS = ["l2", "cosine", "dot"];

const dot = (a, b) => a.reduce((sum, value, axis) => sum + value * b[axis], 0);

export const DISTANCES = {
  l2: (a, b) => Math.sqrt(a.reduce((sum, value, axis) => sum + (value - b[axis]) ** 2, 0)),
  cosine: (a, b) => 1 - dot(a, b) / Math.sqrt(dot(a, a) * dot(b, b)),
  dot: (a, b) => -dot(a, b),
};

/** How far a sum of 32-bit floats may be from the same sum in doubles. */
export function toleranceOf(metric, a, b) {
  const scale = { l2: DISTANCES.l2(a, b), cosine: 1, dot: Math.sqrt(dot(a, a) * dot(b, b)) };
  return 1e-5 * scale[metric] + 1e-18;
}

/** `entries` are pairs of an id and a vector. */
export function nearest(metric, entries, query, k) {
  const all = Array.from(entries, ([id, vector]) => ({ id, distance: DISTANCES[metric](query, vector) }));
  return all.sort((a, b) => a.distance - b.distance).slice(0, k);
}

/** The share of hits that are no further than the true tenth. Ids are indexes into `vectors`. */
export function recallOf(index, vectors, queries, options = {}) {
  const entries = [...vectors.entries()].filter(([id]) => options.filter?.(id) ?? true);
  const found = queries.flatMap((query) => {
    const tenth = nearest(index.metric, entries, query, 10)[9].distance;
    return index.search(query, 10, options).filter(({ id }) => DISTANCES[index.metric](query, vectors[id]) <= tenth);
  });
  return found.length / (10 * queries.length);
}

export async function indexOf(vectors, options) {
  const index = await VectorIndex.create({ dimensions: vectors[0].length, ...options });
  for (const [id, vector] of vectors.entries()) index.upsert(id, vector);
  return index;
}

/** An index, with a way to check its graph's invariants. */
export async function inspectable({ maxBytes = 2 ** 32, ...options }, seams = {}, module = graphModule()) {
  const settings = resolveSettings(options);
  const attachment = new Attachment(createShared(await module, settings, maxBytes), seams);
  const index = indexOn(attachment, 30_000);
  return {
    index,
    attachment,
    faults: () => index.view(() => findGraphFaults(attachment.graph.on(PUBLISHED), settings.m)),
  };
}

export const times = (length, make) => Array.from({ length }, (_, index) => make(index));

export function flat(vectors) {
  const all = new Float32Array(vectors.length * vectors[0].length);
  for (const [row, vector] of vectors.entries()) all.set(vector, row * vector.length);
  return all;
}

/** Matches an error by its code and its message. */
export const coded = (code, message = /./) => ({ code, message: { asymmetricMatch: (text) => message.test(text) } });

export function errorOf(action) {
  try {
    action();
  } catch (error) {
    return { code: error.code, message: error.message };
  }
  return null;
}

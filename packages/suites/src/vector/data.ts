import { uniformFloat64 } from "pure-rand/distribution/uniformFloat64";
import { mersenne } from "pure-rand/generator/mersenne";

/** How much data there is. */
export interface Shape {
  readonly count: number;
  readonly dimensions: number;
}

const CLUSTERS = 8;
const QUERIES = 200;
/** How far a vector lies from its cluster's centre, on each axis. The centres' values are within 1 of zero. */
const CLUSTER_SPREAD = 0.05;
const NEAR_COPY_SPREAD = 1e-4;
const EXACT_COPY_SHARE = 0.2;
const NEAR_COPY_SHARE = 0.2;

/**
 * Vectors in tight clusters. A fifth are exact copies of an earlier one, and a fifth near copies. A vector's id is its
 * index, and the queries are made in the same way.
 */
export function clusteredData(
  { count, dimensions }: Shape,
  seed: number,
): { vectors: Float32Array[]; queries: Float32Array[] } {
  const generator = mersenne(seed);
  const random = (): number => uniformFloat64(generator);
  const near = (vector: Float32Array, spread: number): Float32Array =>
    vector.map((value) => value + spread * (2 * random() - 1));
  const pick = (choices: Float32Array[]): Float32Array =>
    choices[Math.floor(random() * choices.length)] as Float32Array;

  const centres = Array.from({ length: CLUSTERS }, () => near(new Float32Array(dimensions), 1));
  const vectors: Float32Array[] = [];
  while (vectors.length < count + QUERIES) {
    const draw = vectors.length === 0 ? 1 : random();
    if (draw < EXACT_COPY_SHARE) vectors.push(pick(vectors));
    else if (draw < EXACT_COPY_SHARE + NEAR_COPY_SHARE) vectors.push(near(pick(vectors), NEAR_COPY_SPREAD));
    else vectors.push(near(pick(centres), CLUSTER_SPREAD));
  }
  return { vectors: vectors.slice(0, count), queries: vectors.slice(count) };
}

import { uniformFloat64 } from "pure-rand/distribution/uniformFloat64";
import { mersenne } from "pure-rand/generator/mersenne";

/** How much data there is. */
export interface Shape {
  readonly count: number;
  readonly dimensions: number;
}

const CLUSTERS = 8;
const QUERIES = 200;
/** Beside centres whose values are within 1 of zero. */
const [CLUSTER_SPREAD, NEAR_COPY_SPREAD] = [0.05, 1e-4];

/**
 * Vectors in tight clusters. A fifth are exact copies of an earlier one, and a fifth near copies. A vector's id is its
 * place, and the queries are made in the same way.
 */
export function clusteredData(
  { count, dimensions }: Shape,
  seed: number,
): { vectors: Float32Array[]; queries: Float32Array[] } {
  const generator = mersenne(seed);
  const chance = (): number => uniformFloat64(generator);
  const near = (vector: Float32Array, spread: number): Float32Array =>
    vector.map((value) => value + spread * (2 * chance() - 1));
  const pick = (vectors: Float32Array[]): Float32Array =>
    vectors[Math.floor(chance() * vectors.length)] as Float32Array;

  const centres = Array.from({ length: CLUSTERS }, () => near(new Float32Array(dimensions), 1));
  const all: Float32Array[] = [];
  while (all.length < count + QUERIES) {
    const kind = all.length === 0 ? 1 : chance();
    if (kind < 0.2) all.push(pick(all));
    else all.push(kind < 0.4 ? near(pick(all), NEAR_COPY_SPREAD) : near(pick(centres), CLUSTER_SPREAD));
  }
  return { vectors: all.slice(0, count), queries: all.slice(count) };
}

import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { dice } from "@noclobber-tooling/testing/vectors";
import { sized } from "../size.js";

export const QUERIES = 1000;

/** Vectors end to end, and queries that are not among them. */
export interface Dataset {
  readonly dimensions: number;
  readonly vectors: Float32Array;
  readonly queries: Float32Array;
}

export function splitRows(flat: Float32Array, dimensions: number): Float32Array[] {
  return Array.from({ length: flat.length / dimensions }, (_, row) =>
    flat.subarray(row * dimensions, (row + 1) * dimensions),
  );
}

const FASHION_PIXELS = 28 * 28;
const IDX_HEADER_BYTES = 16;

function fashion(): Dataset {
  const folder = process.env.FASHION_MNIST ?? "/usr/share/datasets/fashion-mnist";
  if (!existsSync(folder))
    throw new Error("Install Debian's dataset-fashion-mnist, or set FASHION_MNIST to its folder.");
  const readPixels = (set: string): Float32Array =>
    new Float32Array(gunzipSync(readFileSync(join(folder, `${set}-images-idx3-ubyte.gz`))).subarray(IDX_HEADER_BYTES));
  return {
    dimensions: FASHION_PIXELS,
    vectors: readPixels("train").slice(0, FASHION_PIXELS * sized(6000, 60_000)),
    queries: readPixels("t10k").slice(0, FASHION_PIXELS * QUERIES),
  };
}

/** Turns random pairs of axes by random angles. Twenty rounds mix every axis into every other, and keep all distances. */
function rotated(dataset: Dataset): Dataset {
  const { dimensions, vectors, queries } = dataset;
  const { uniform } = dice(1);
  const rows = [...splitRows(vectors, dimensions), ...splitRows(queries, dimensions)];
  for (let round = 0; round < 20; round++) {
    const keys = Array.from({ length: dimensions }, uniform);
    const axes = Int32Array.from(keys.keys()).sort((a, b) => keys[a]! - keys[b]!);
    const angles = Float64Array.from({ length: dimensions / 2 }, () => 2 * Math.PI * uniform());
    const cosines = angles.map(Math.cos);
    const sines = angles.map(Math.sin);
    for (const row of rows) {
      for (let pair = 0; pair < angles.length; pair++) {
        const first = axes[2 * pair]!;
        const second = axes[2 * pair + 1]!;
        const x = row[first]!;
        row[first] = x * cosines[pair]! - row[second]! * sines[pair]!;
        row[second] = x * sines[pair]! + row[second]! * cosines[pair]!;
      }
    }
  }
  return dataset;
}

/** Like text embeddings: 100 related topics, each spread along 24 directions of its own, with some noise in all the others. */
function clustered(): Dataset {
  const dimensions = 768;
  const count = sized(10_000, 100_000);
  const { vector, below, normal, uniform } = dice(2);
  const directions = (length: number): Float32Array[] => Array.from({ length }, () => vector(dimensions));
  const scatter = (row: Float32Array, along: Float32Array[], spread: number): Float32Array => {
    for (const direction of along) {
      const weight = spread * normal();
      for (let axis = 0; axis < dimensions; axis++) row[axis]! += weight * direction[axis]!;
    }
    return row;
  };
  const themes = directions(8);
  const topics = Array.from({ length: 100 }, () => ({
    centre: scatter(new Float32Array(dimensions), themes, 0.35),
    axes: directions(24),
  }));
  const all = new Float32Array((count + QUERIES) * dimensions);
  for (const row of splitRows(all, dimensions)) {
    const { centre, axes } = topics[below(topics.length)]!;
    for (let axis = 0; axis < dimensions; axis++) row[axis] = centre[axis]! + uniform() - 0.5;
    scatter(row, axes, 0.15);
  }
  return { dimensions, vectors: all.subarray(0, count * dimensions), queries: all.slice(count * dimensions) };
}

export const DATASETS: Record<string, () => Dataset> = { fashion, rotated: () => rotated(fashion()), clustered };

// Gaussian vectors of varied length, which are hard for every graph index: a long one is nobody's near neighbour.
import { dice } from "@noclobber-tooling/testing/vectors";
import { printHeader, printRow } from "../report.js";
import { sized } from "../size.js";
import { type Dataset, QUERIES, splitRows } from "./datasets.js";
import { ENGINES, type EngineName } from "./engines.js";

const COUNT = sized(5000, 20_000);
const DIMENSIONS = 128;
const EFS = [64, 256];
const COMPARED: EngineName[] = ["noclobber", "hnswlib-node", "usearch f32"];

/** Lengths vary tenfold. Each query is very near one stored vector, but not equal to it. */
function variedLengths(): Dataset {
  const { vector, uniform, near } = dice(3);
  const vectors = new Float32Array(COUNT * DIMENSIONS);
  const queries = new Float32Array(QUERIES * DIMENSIONS);
  for (const row of splitRows(vectors, DIMENSIONS)) {
    const scale = 1 + 9 * uniform();
    row.set(vector(DIMENSIONS).map((value) => scale * value));
  }
  const stored = splitRows(vectors, DIMENSIONS);
  for (const [query, row] of splitRows(queries, DIMENSIONS).entries())
    row.set(near(stored[targetVector(query)]!, 0.01));
  return { dimensions: DIMENSIONS, vectors, queries };
}

function targetVector(query: number): number {
  return (query * COUNT) / QUERIES;
}

/** How many stored vectors are missed by a query beside them. */
export async function lengths(): Promise<string[]> {
  const dataset = variedLengths();
  const missed: number[][] = [];
  printHeader(["Index", ...EFS.map((ef) => `Missed at ef ${ef}`)]);
  for (const name of COMPARED) {
    const { search } = await ENGINES[name](dataset);
    const isMissed = (query: number, ef: number): boolean => Number(search(query, ef)[0]) !== targetVector(query);
    const shares = EFS.map((ef) => [...Array(QUERIES).keys()].filter((query) => isMissed(query, ef)).length / QUERIES);
    printRow([name, ...shares.map((share) => `${(100 * share).toFixed(1)}%`)]);
    missed.push(shares);
  }
  const [ours = [], ...peers] = missed;
  return EFS.filter((_, column) => peers.some((peer) => peer[column]! < ours[column]!)).map(
    (ef) => `lengths: at ef ${ef}, a peer misses fewer vectors`,
  );
}

import { formatResult } from "@noclobber/stress";
import { VectorIndex } from "@noclobber/vector-index";
import { describe, expect, test } from "vitest";
// The built files, since threads start from beside them.
import { runScenario } from "../../dist/vector/run.js";
import { SINGLE } from "../../dist/vector/suite.js";
import { clusteredData } from "./data.js";

function squaredDistance(a, b) {
  let sum = 0;
  for (let axis = 0; axis < a.length; axis++) sum += (a[axis] - b[axis]) ** 2;
  return sum;
}

/** `stored` maps ids to vectors. A hit counts if it is no further than the true tenth. */
function measureRecall(index, stored, queries) {
  const found = queries.flatMap((query) => {
    const tenth = Float64Array.from(stored.values(), (vector) => squaredDistance(query, vector)).sort()[9];
    return index.search(query, 10).filter(({ id }) => squaredDistance(query, stored.get(id)) <= tenth);
  });
  return found.length / (10 * queries.length);
}

async function buildIndex(stored) {
  const index = await VectorIndex.create({ dimensions: 128 });
  for (const [id, vector] of stored) index.upsert(id, vector);
  return index;
}

/** The ids that a query at their own vector, or very close to it, does not return. */
function findUnreachableIds(index, stored) {
  const finds = (id, query) => index.search(query, 64).some((hit) => hit.id === id);
  return [...stored]
    .filter(([id, vector]) => !finds(id, vector) || !finds(id, vector.with(0, vector[0] + 1e-6)))
    .map(([id]) => id);
}

describe.for([1, 2, 3])("on the suite's data of seed %i", (seed) => {
  const { vectors, queries } = clusteredData({ count: 10_500, dimensions: 128 }, seed);
  const initialVectors = () => new Map(vectors.slice(0, 3000).entries());

  test("every vector can be found, and recall is at least 0.99", async () => {
    const stored = initialVectors();
    const index = await buildIndex(stored);
    expect(findUnreachableIds(index, stored)).toEqual([]);
    expect(measureRecall(index, stored, queries)).toBeGreaterThanOrEqual(0.99);
  });

  test("after half is replaced five times over, recall is a fresh build's and memory has not doubled", async () => {
    const stored = initialVectors();
    const index = await buildIndex(stored);
    const bytes = index.byteLength;
    for (let next = 3000; next < vectors.length; ) {
      for (const id of [...stored.keys()].filter((_, position) => position % 2 === 0)) {
        index.remove(id);
        stored.delete(id);
      }
      for (; stored.size < 3000; next++) {
        index.upsert(next, vectors[next]);
        stored.set(next, vectors[next]);
      }
    }
    expect(measureRecall(index, stored, queries)).toBeGreaterThanOrEqual(
      measureRecall(await buildIndex(stored), stored, queries) - 0.02,
    );
    expect(findUnreachableIds(index, stored)).toEqual([]);
    expect(index.byteLength).toBeLessThan(1.5 * bytes);
  });
});

test("single is clean at the size of a real agent's store", async (context) => {
  context.skip(!process.env.LONG_TESTS, "it takes over a minute: set LONG_TESTS=1");
  const result = await runScenario({ ...SINGLE, shape: { count: 13_820, dimensions: 768 } }, {});
  expect(result.verdict, formatResult(result)).toBe("clean");
});

import { Worker } from "node:worker_threads";
import { VectorIndex } from "@noclobber/vector-index";
import { instantiate } from "@noclobber/vector-index/internal";
import { dice } from "@noclobber-tooling/testing/vectors";
import { expect, onTestFinished, test } from "vitest";
import { coded, flat, inspectable, recallOf, times } from "./testing/reference.js";

const { vector, near } = dice(1);
const centres = times(30, () => vector(32));
// Sorted by cluster, so that a batch's nodes are each other's nearest.
const vectors = centres.flatMap((centre) => times(100, () => near(centre, 0.1)));
const ids = times(3000, Number);
const values = flat(vectors);

/** Calls `before` whenever this thread plans a node. */
function onPlan(before) {
  return {
    instantiate(...parts) {
      const core = instantiate(...parts);
      return { ...core, plan: (index) => before() || core.plan(index) };
    },
  };
}

test("any number of threads builds the same graph, and they share the work", async () => {
  const built = [];
  for (const threads of [1, 3]) {
    let planned = 0;
    const { index, faults } = await inspectable(
      { dimensions: 32 },
      onPlan(() => void planned++),
    );
    await index.upsertMany(ids, values, { threads });
    built.push({ index, planned, faults: faults() });
  }
  expect(built[0]).toMatchObject({ planned: 3000, faults: [] });
  expect(built[1].planned).toBeLessThan(3000);
  expect(Buffer.compare(built[0].index.serialize(), built[1].index.serialize())).toBe(0);
  expect(
    recallOf(
      built[1].index,
      vectors,
      centres.map((centre) => near(centre, 0.1)),
    ),
  ).toBeGreaterThanOrEqual(0.99);
});

test("another seed builds another graph", async () => {
  const graphs = [];
  for (const seed of [1, 2]) {
    const index = await VectorIndex.create({ dimensions: 32, seed });
    await index.upsertMany(ids, values);
    graphs.push(index.serialize().length);
  }
  expect(graphs[0]).not.toBe(graphs[1]);
});

test("the last vector of a repeated id wins", async () => {
  const index = await VectorIndex.create({ dimensions: 1 });
  await index.upsertMany(Uint32Array.of(7, 8, 7), Float32Array.of(1, 2, 3));
  expect(index.search([0], 5)).toEqual([
    { id: 8, distance: 2 },
    { id: 7, distance: 3 },
  ]);
});

test.for([
  ["NaN in the last vector", [ids, values.with(-1, Number.NaN)], "invalid_vector", /id 2999, at position 31/],
  ["a wrong last id", [ids.with(-1, -1), values], "invalid_id", /ids\[2999\]/],
  ["too few values", [ids, values.subarray(1)], "invalid_vector", /need 96000 values, but vectors has 95999/],
  ["a flat plain array", [ids, [...values]], "invalid_vector", /one flat Float32Array/],
  ["a list that is one short", [ids, vectors.slice(1)], "invalid_vector", /3000 ids need 3000 vectors/],
  ["a list with a short vector", [ids, vectors.with(2999, [1])], "invalid_vector", /id 2999 has 1 dimensions/],
  ["a set of ids", [new Set(ids), values], "invalid_id", /an array/],
  ["no threads", [ids, values, { threads: 0 }], "invalid_option", /^threads/],
])("%s is refused before anything is written", async ([, args, code, message]) => {
  const index = await VectorIndex.create({ dimensions: 32 });
  await expect(index.upsertMany(...args)).rejects.toMatchObject(coded(code, message));
  expect(index.size).toBe(0);
});

test("an abort keeps exactly what progress reported, and ends the workers", async () => {
  const workers = [];
  const note = (worker) => workers.push(worker);
  process.on("worker", note);
  onTestFinished(() => process.off("worker", note));
  const { index, faults } = await inspectable({ dimensions: 32 });
  const controller = new AbortController();
  let reported = 0;
  const onProgress = ({ done, total }) => {
    reported = done;
    if (done > total / 2) controller.abort(new Error("enough"));
  };
  await expect(index.upsertMany(ids, values, { threads: 2, signal: controller.signal, onProgress })).rejects.toThrow(
    "enough",
  );
  expect([index.size, index.has(reported - 1), index.has(reported), faults()]).toEqual([reported, true, false, []]);
  expect(workers.map((worker) => worker instanceof Worker && worker.threadId)).toEqual([-1]);
});

test("a batch whose planning fails is not published", async () => {
  let planned = 0;
  const fail = () => {
    if (++planned === 200) throw new RangeError("out of stack");
  };
  const { index, faults } = await inspectable({ dimensions: 32 }, onPlan(fail));
  await expect(index.upsertMany(ids, values, { threads: 1 })).rejects.toThrow("out of stack");
  expect([index.size, faults()]).toEqual([128, []]);
});

test("the thread can search, write and start another bulk build meanwhile", async () => {
  const { index, faults } = await inspectable({ dimensions: 32 });
  let extra = 10_000;
  const onProgress = () => {
    index.upsert(extra++, vector(32));
    expect(index.search(centres[0], 3)).toHaveLength(3);
  };
  await Promise.all([
    index.upsertMany(ids.slice(0, 1500), values.subarray(0, 1500 * 32), { threads: 2, onProgress }),
    index.upsertMany(ids.slice(1500), values.subarray(1500 * 32), { threads: 2 }),
  ]);
  expect([index.size, faults()]).toEqual([3000 + extra - 10_000, []]);
});

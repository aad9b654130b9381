import { VectorIndex } from "@noclobber/vector-index";
import { watchedModule, watching } from "@noclobber/vector-index/internal";
import { runExamples } from "@noclobber-tooling/testing";
import { dice } from "@noclobber-tooling/testing/vectors";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { coded, errorOf, flat, indexOf, inspectable, METRICS, nearest, recallOf, times } from "./testing/reference.js";

const small = fc.integer({ min: -2, max: 2 });
const write = fc.record({
  id: fc.nat(60),
  vector: fc.option(fc.tuple(small, small, fc.constantFrom(1, 2)), { freq: 3 }),
});
const step = fc.record({
  how: fc.constantFrom("singly", "maintain", "abandon", "bulk"),
  writes: fc.array(write, { minLength: 1, maxLength: 40, size: "max" }),
});

function apply(target, writes) {
  return writes.map(({ id, vector }) => (vector === null ? target.remove(id) : target.upsert(id, vector)));
}

test("after any writes, it holds what a Map does, with a sound graph and every access in bounds", async () => {
  const module = watchedModule();
  const property = fc.asyncProperty(
    fc.constantFrom(...METRICS),
    fc.constantFrom(2, 3, 16),
    fc.array(step, { maxLength: 15 }),
    async (metric, m, steps) => {
      const { index, faults } = await inspectable(
        { dimensions: 3, metric, m, efConstruction: 8 },
        { instantiate: watching(() => {}) },
        module,
      );
      const map = new Map();
      const model = { upsert: (id, vector) => void map.set(id, vector), remove: (id) => map.delete(id) };
      for (const { how, writes } of steps) {
        const upserts = writes.filter(({ vector }) => vector !== null);
        if (how === "singly") expect(apply(index, writes)).toEqual(apply(model, writes));
        if (how === "maintain") expect(index.maintain((writer) => apply(writer, writes))).toEqual(apply(model, writes));
        if (how === "abandon")
          expect(() => index.maintain((writer) => apply(writer, [...writes, { id: -1, vector: null }]))).toThrow();
        if (how === "bulk" && apply(model, upserts).length > 0) {
          await index.upsertMany(
            upserts.map(({ id }) => id),
            flat(upserts.map(({ vector }) => vector)),
          );
        }
        expect(faults()).toEqual([]);
        expect(index.size).toBe(map.size);
      }
      const byId = (hits) => Object.fromEntries(hits.map(({ id, distance }) => [id, distance]));
      const query = [0.3, -0.7, 1.1];
      const expected = byId(
        nearest(metric, map, query, 100).map((hit) => ({ ...hit, distance: expect.closeTo(hit.distance, 4) })),
      );
      const copy = await VectorIndex.deserialize(index.serialize());
      for (const each of [index, copy]) {
        expect(byId(each.search(query, 100))).toEqual(expected);
        expect(times(61, (id) => each.has(id))).toEqual(times(61, (id) => map.has(id)));
      }
    },
  );
  await fc.assert(property, { numRuns: Math.ceil(fc.readConfigureGlobal().numRuns / 4) });
});

test("ids go up to the largest safe integer", async () => {
  const ids = [0, 2 ** 31, 2 ** 32, 2 ** 32 + 1, Number.MAX_SAFE_INTEGER];
  const index = await VectorIndex.create({ dimensions: 1 });
  for (const [place, id] of ids.entries()) index.upsert(id === 0 ? -0 : id, [place]);
  const copy = await VectorIndex.deserialize(index.serialize());
  expect(copy.search([0], 9).map(({ id }) => id)).toEqual(ids);
});

test("one id that is replaced again and again takes no more memory, and harms no other", async () => {
  const { vector, near } = dice(1);
  const vectors = times(1000, () => vector(256));
  const index = await indexOf(vectors);
  const replace = (rounds) => times(rounds, () => index.upsert(0, near(vectors[0], 0.01)));
  const queries = vectors.map((stored) => near(stored, 0.01));
  const found = () => [...queries.keys()].filter((id) => index.search(queries[id], 1)[0].id === id);
  const foundAtFirst = found();
  expect(foundAtFirst.length).toBeGreaterThan(990);
  replace(200);
  const before = index.byteLength;
  replace(5000);
  expect(index.byteLength).toBe(before);
  expect(found()).toEqual(expect.arrayContaining(foundAtFirst));
});

test("after nine in ten are removed, the rest are still found", async () => {
  const { vector } = dice(2);
  const vectors = times(5000, () => vector(16));
  const index = await indexOf(vectors);
  for (const id of vectors.keys()) if (id >= 500) index.remove(id);
  const queries = times(100, () => vector(16));
  expect(recallOf(index, vectors.slice(0, 500), queries, { ef: 32 })).toBeGreaterThanOrEqual(0.99);
});

describe("wrong input gives a clear error, and changes nothing", () => {
  test.for([
    ["a short vector", (to) => to.upsert(1, [1, 2]), "invalid_vector", /id 1 has 2 dimensions, but the index has 3/],
    ["a long query", (to) => to.search([1, 2, 3, 4], 1), "invalid_vector", /query has 4 dimensions/],
    ["NaN", (to) => to.upsert(1, [1, Number.NaN, 3]), "invalid_vector", /position 1.*NaN/],
    ["infinity", (to) => to.upsert(9, Float32Array.of(1, 2, -Infinity)), "invalid_vector", /position 2.*-Infinity/],
    ["a value too large to square", (to) => to.upsert(1, [1e300, 0, 0]), "invalid_vector", /1e15.*1e\+300/],
    ["a zero vector", (to) => to.upsert(1, [0, -0, 0]), "invalid_vector", /all zeros/],
    ["a zero query", (to) => to.search([0, 0, 0], 1), "invalid_vector", /all zeros/],
    ["null in a vector", (to) => to.upsert(1, [1, null, 3]), "invalid_vector", /position 1.*null/],
    ["text in a vector", (to) => to.upsert(1, ["1", 2, 3]), "invalid_vector", /position 0.*"1"/],
    ["a hole in a vector", (to) => to.upsert(1, new Array(3)), "invalid_vector", /undefined/],
    ["text for a vector", (to) => to.upsert(1, "123"), "invalid_vector", /an array/],
    ["a vector that was not awaited", (to) => to.upsert(1, Promise.resolve([1, 2, 3])), "invalid_vector", /Promise/],
    ...[-1, 1.5, 2 ** 53, Number.NaN, "1", 1n, undefined].flatMap((id) => [
      [`an upsert of the id ${id}`, (to) => to.upsert(id, [1, 2, 3]), "invalid_id", /non-negative safe integer/],
      [`a removal of the id ${id}`, (to) => to.remove(id), "invalid_id", /non-negative safe integer/],
    ]),
    ["a missing k", (to) => to.search([1, 2, 3]), "invalid_option", /^k must/],
    ["a negative ef", (to) => to.search([1, 2, 3], 1, { ef: -1 }), "invalid_option", /^ef must/],
    ["a misspelled option", (to) => to.search([1, 2, 3], 1, { fliter: () => true }), "invalid_option", /fliter/],
    ["a filter in place of the options", (to) => to.search([1, 2, 3], 1, () => true), "invalid_option", /an object/],
    ["a set for a filter", (to) => to.search([1, 2, 3], 1, { filter: new Set() }), "invalid_option", /a function/],
    ["an async filter", (to) => to.search([1, 2, 3], 1, { filter: async () => false }), "async_callback", /filter/],
  ])("%s", async ([, action, code, message]) => {
    const index = await indexOf(
      [
        [1, 0, 0],
        [0, 1, 0],
      ],
      { metric: "cosine" },
    );
    const before = index.serialize();
    expect(errorOf(() => action(index))).toEqual(coded(code, message));
    expect(index.maintain((writer) => errorOf(() => action(writer)))).toEqual(coded(code, message));
    expect(index.serialize()).toEqual(before);
  });

  test.for([
    [undefined, /an object/],
    [{}, /^dimensions/],
    [{ dimensions: 0 }, /^dimensions/],
    [{ dimensions: 16_385 }, /to 16384/],
    [{ dimensions: 3, metric: "euclid" }, /l2, cosine, dot/],
    [{ dimensions: 3, M: 16 }, /"M"/],
    [{ dimensions: 3, m: 1 }, /^m must/],
    [{ dimensions: 3, efConstruction: 0 }, /^efConstruction/],
    [{ dimensions: 3, seed: 0.5 }, /^seed/],
    [{ dimensions: 3, maxBytes: 2 ** 33 }, /^maxBytes/],
    [{ dimensions: 3, lockTimeout: -1 }, /^lockTimeout/],
  ])("create(%j)", async ([options, message]) => {
    await expect(VectorIndex.create(options)).rejects.toMatchObject(coded("invalid_option", message));
  });
});

describe("memory", () => {
  test("a full index refuses one more, and can still be searched, changed and saved", async () => {
    const { vector } = dice(3);
    const { index, faults } = await inspectable({ dimensions: 1024, maxBytes: 2 ** 24, efConstruction: 16 });
    const { capacity } = index;
    await index.upsertMany(times(capacity, Number), vector(1024 * capacity));
    const before = index.serialize();
    expect(errorOf(() => index.upsert(capacity, vector(1024)))).toEqual(coded("index_full", /room for \d+ vectors/));
    await expect(index.upsertMany([0, capacity], vector(2048))).rejects.toMatchObject({ code: "index_full" });
    const replaceAll = (writer) => times(capacity, (id) => writer.upsert(id, vector(1024)));
    expect(errorOf(() => index.maintain(replaceAll))).toEqual(coded("index_full", /Replace fewer/));
    expect(Buffer.compare(index.serialize(), before)).toBe(0);

    replaceAll(index);
    await index.upsertMany(times(capacity, Number), vector(1024 * capacity));
    index.remove(0);
    index.upsert(capacity, vector(1024));
    expect([index.size, faults()]).toEqual([capacity, []]);
    expect(index.byteLength).toBeLessThanOrEqual(2 ** 24);
  });

  test.for([
    ["across 2 GiB", 2 ** 31 - 2 ** 22],
    ["just below 4 GiB", 2 ** 32 - 2 ** 24],
  ])("addresses %s give the same index as low ones", async ([, gap]) => {
    const vectors = dice(4).vector(256 * 3000);
    const [low, high] = [await inspectable({ dimensions: 256 }), await inspectable({ dimensions: 256 })];
    // Pages that are never touched cost nothing.
    high.attachment.threads.heap.allocate(gap);
    for (const { index } of [low, high]) {
      await index.upsertMany(times(3000, Number), vectors, { threads: 2 });
      for (let id = 0; id < 300; id++) index.remove(id);
    }
    expect(high.faults()).toEqual([]);
    expect(Buffer.compare(high.index.serialize(), low.index.serialize())).toBe(0);
    expect(high.index.search(vectors.subarray(0, 256), 9)).toEqual(low.index.search(vectors.subarray(0, 256), 9));
  });

  test("at the end of WASM's 4 GiB, an upsert is refused and the rest stays whole", async () => {
    const { vector } = dice(5);
    const { index, attachment, faults } = await inspectable({ dimensions: 2048, efConstruction: 8 });
    attachment.threads.heap.allocate(2 ** 32 - 2 ** 22);
    let count = 0;
    expect(errorOf(() => times(1000, (id) => (count += index.upsert(id, vector(2048)) ?? 1)))).toEqual(
      coded("index_full"),
    );
    expect(count).toBeGreaterThan(100);
    expect([index.size, index.search(vector(2048), count).length, faults()]).toEqual([count, count, []]);
  });
});

test("the README's example prints what it says", () => {
  const examples = runExamples("packages/vector-index/README.md");
  expect(examples).not.toEqual([]);
  for (const { printed, says } of examples) expect(printed).toEqual(says);
});

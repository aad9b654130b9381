import { readFileSync } from "node:fs";
import { join } from "node:path";
import { InMemoryStore, MemorySaver, START, StateGraph } from "@langchain/langgraph";
import { createRecorder } from "@noclobber/anomaly";
import { NoclobberStore, recorded, transactional } from "@noclobber/langgraph";
import { barrier, scratchFolder } from "@noclobber-tooling/testing";
import { onPostgres, wordEmbedder } from "@noclobber-tooling/testing/stores";
import fc from "fast-check";
import { expect, test } from "vitest";
import { fanOut, openStore, State } from "./testing/graphs.js";

const label = fc.constantFrom("foo", "foobar", "a_b", "a-b", "a/b", "%2F", "é");
const namespace = fc.array(label, { minLength: 1, maxLength: 3 });
const key = fc.constantFrom("k", "foo", "a/b", "", "__proto__", "\0\ud800");
const field = fc.constantFrom(9, 10, "10", "tea", true, null, [1], { inner: 1 });
const value = fc.dictionary(fc.constantFrom("n", "tag"), field, { noNullPrototype: true });
const operators = fc.dictionary(
  fc.constantFrom("$eq", "$ne", "$gt", "$gte", "$lt", "$lte", "$in", "$nin"),
  fc.oneof(field, fc.array(field)),
  { maxKeys: 2 },
);
const filter = fc.dictionary(fc.constantFrom("n", "tag"), fc.oneof(field, operators), { maxKeys: 2 });
const path = fc.array(fc.oneof(label, fc.constant("*")), { maxLength: 2 });
const page = { limit: fc.nat(4), offset: fc.nat(2) };
const call = fc.oneof(
  { weight: 5, arbitrary: fc.tuple(fc.constant("put"), fc.oneof(namespace, fc.constant(["foo"])), key, value) },
  fc.tuple(fc.constantFrom("get", "delete"), fc.oneof(namespace, fc.constant(["foo"])), key),
  {
    weight: 3,
    arbitrary: fc.tuple(
      fc.constant("search"),
      fc.array(label, { maxLength: 1 }),
      fc.record({ filter, query: fc.constant("absent"), ...page }, { requiredKeys: [] }),
    ),
  },
  fc.tuple(
    fc.constant("listNamespaces"),
    fc.record({ prefix: path, suffix: path, maxDepth: fc.integer({ min: 1, max: 3 }), ...page }, { requiredKeys: [] }),
  ),
);

const withoutTimestamps = (item) => item && { namespace: item.namespace, key: item.key, value: item.value };
const nameOf = (item) => JSON.stringify([item.namespace, item.key]);

/** InMemoryStore's answer, under the two differences that the docs list for these calls. */
async function expectedAnswer(model, created, [name, ...args]) {
  if (name === "listNamespaces") {
    const emptiedOnesGone = new InMemoryStore();
    for (const item of await model.search([], { limit: 1000 }))
      await emptiedOnesGone.put(item.namespace, item.key, item.value);
    return emptiedOnesGone.listNamespaces(...args);
  }
  if (name !== "search") return withoutTimestamps(await model[name](...args));
  const { limit = 10, offset = 0, ...options } = args[1];
  const all = await model.search(args[0], { ...options, limit: 1000 });
  const age = (item) => [...created].indexOf(nameOf(item));
  return all
    .sort((a, b) => age(a) - age(b))
    .slice(offset, offset + limit)
    .map(withoutTimestamps);
}

test.for([false, true])("any calls give what InMemoryStore gives (in a transaction: %s)", async (isInside) => {
  const property = fc.asyncProperty(fc.array(call, { minLength: 15, maxLength: 40 }), async (calls) => {
    const [store, model, created] = [await openStore(), new InMemoryStore(), new Set()];
    const play = async (some) => {
      for (const [name, ...args] of some) {
        if (name === "put") created.add(nameOf({ namespace: args[0], key: args[1] }));
        if (name === "delete") created.delete(nameOf({ namespace: args[0], key: args[1] }));
        const answer = await store[name](...args);
        const due = await expectedAnswer(model, created, JSON.parse(JSON.stringify([name, ...args])));
        expect(
          name === "search"
            ? answer.map(withoutTimestamps)
            : name === "listNamespaces"
              ? answer
              : withoutTimestamps(answer),
        ).toEqual(due);
      }
    };
    await play(calls.slice(0, 8));
    await (isInside ? transactional(store, () => play(calls.slice(8)))() : play(calls.slice(8)));
    await play([["search", [], { limit: 100 }]]);
    await store.memory.close();
  });
  await fc.assert(property, { numRuns: onPostgres() ? 15 : 100 });
});

const keysIn = async (store, ...args) => (await store.search(...args)).map(({ key }) => key);

test("labels match whole and literally, children are included, and the empty prefix gives everything", async () => {
  const store = await openStore();
  const namespaces = [["foo"], ["foobar"], ["foo", "child"], ["a_b"], ["a-b"], ["foo/child"]];
  for (const [at, one] of namespaces.entries()) await store.put(one, `k${at}`, { at });
  await store.memory.put("not an item", 1);
  expect([await keysIn(store, ["foo"]), await keysIn(store, ["a_b"]), await keysIn(store, ["foo", "child"])]).toEqual([
    ["k0", "k2"],
    ["k3"],
    ["k2"],
  ]);
  expect(await keysIn(store, [])).toHaveLength(6);
  expect((await store.memory.list("foo")).items.map(({ key }) => key)).toEqual([
    "foo%2Fchild/k5",
    "foo/child/k2",
    "foo/k0",
    "foobar/k1",
  ]);
});

test("numbers compare as numbers, and objects and lists as in InMemoryStore", async () => {
  const stores = [await openStore(), new InMemoryStore()];
  for (const store of stores)
    for (const n of [9, 10]) await store.put(["t"], `k${n}`, { n, user: { name: "ann" }, tags: ["a"] });
  expect(await keysIn(stores[0], ["t"], { filter: { n: { $gt: 9 } } })).toEqual(["k10"]);
  for (const filter of [{ user: { name: "ann" } }, { tags: { $eq: ["a"] } }, { tags: { $ne: ["a"] } }])
    expect(await keysIn(stores[0], ["t"], { filter })).toEqual(await keysIn(stores[1], ["t"], { filter }));
});

test("an item keeps its creation time, an undefined field is left out, and what JSON cannot hold is refused", async () => {
  const store = await openStore();
  await store.put(["t"], "k", { n: 1 });
  const { createdAt } = await store.get(["t"], "k");
  await store.put(["t"], "k", { n: 2, more: { optional: undefined } });
  const item = await store.get(["t"], "k");
  expect([item.createdAt, item.updatedAt >= createdAt, item.value]).toStrictEqual([
    createdAt,
    true,
    { n: 2, more: {} },
  ]);
  const cycle = {};
  cycle.self = cycle;
  for (const bad of [{ when: new Date() }, cycle])
    await expect(store.put(["t"], "k", bad)).rejects.toMatchObject({ code: "invalid_value" });
});

test("a query ranks by meaning as InMemoryStore does, on the chosen fields, under filters and pages", async () => {
  const embed = wordEmbedder();
  const embeddings = { embedDocuments: embed, embedQuery: async (text) => (await embed([text]))[0] };
  const fields = ["notes[*].text"];
  const stores = [
    await openStore({ embed: embeddings }, { fields }),
    new InMemoryStore({ index: { dims: 48, embeddings, fields } }),
  ];
  for (const store of stores) {
    for (let at = 0; at < 30; at++)
      await store.put(["m"], `k${at}`, {
        notes: [{ text: `word${at} doctor` }],
        isRare: at % 10 === 0,
        other: "automobile",
      });
    await store.put(["m"], "own", { title: "an automobile", isRare: true }, ["title"]);
    await store.put(["m"], "hidden", { notes: [{ text: "automobile" }], isRare: true }, false);
  }
  for (const options of [
    { limit: 3 },
    { limit: 4, offset: 2 },
    { filter: { isRare: true }, limit: 3 },
    { filter: { isRare: true } },
  ]) {
    const [ours, theirs] = await Promise.all(stores.map((store) => store.search(["m"], { query: "car", ...options })));
    expect(ours.map(({ key, score }) => [key, score])).toEqual(
      theirs.map(({ key, score }) => [key, score && expect.closeTo(score, 4)]),
    );
  }
});

test("with no embedder, the items that have the query's words come first, and none is dropped", async () => {
  const store = await openStore();
  await store.put(["m"], "first", { text: "coffee" });
  await store.put(["m"], "second", { text: "green tea" });
  expect(await keysIn(store, ["m"], { query: "tea" })).toEqual(["second", "first"]);
  expect(await keysIn(store, ["m"], { query: "a long message ".repeat(500) })).toEqual(["first", "second"]);
});

class StoreWithOwnField extends NoclobberStore {
  store = "its own";
}

test.for([
  ["each has its own outcome", (store) => store, ["invalid_value", "saved", 1]],
  ["control: in one batch, all fail", ({ memory }) => new StoreWithOwnField(memory), Array(3).fill("invalid_value")],
])("of parallel nodes' operations, one puts a Date: %s", async ([, choose, outcomes]) => {
  for (const isInside of [false, true]) {
    const store = choose(await openStore());
    await store.put(["t"], "old", { n: 1 });
    const together = barrier(3);
    const node = (use) => async (_, config) => ({
      log: [
        await together()
          .then(() => use(config.store))
          .catch(({ code }) => code),
      ],
    });
    const nodes = {
      bad: node((own) => own.put(["t"], "bad", { when: new Date() })),
      good: node((own) => own.put(["t"], "good", { n: 2 }).then(() => "saved")),
      reader: node(async (own) => (await own.get(["t"], "old")).value.n),
    };
    if (isInside && store instanceof StoreWithOwnField) continue;
    const outer = { outer: transactional(store, (_, config) => fanOut(nodes).invoke({}, config)) };
    expect((await fanOut(isInside ? outer : nodes, { store }).invoke({})).log).toEqual(outcomes);
    expect(await keysIn(store, ["t"])).toEqual(outcomes.includes("saved") ? ["old", "good"] : ["old"]);
  }
});

test("a batch that is made directly is still all or nothing", async () => {
  const store = await openStore();
  const writes = [{}, { when: new Date() }].map((value, at) => ({ namespace: ["t"], key: `k${at}`, value }));
  await expect(store.batch(writes)).rejects.toMatchObject({ code: "invalid_value" });
  expect(await keysIn(store, ["t"])).toEqual([]);
});

test("purgeThread erases the stored results of one thread, which a purge of their key does not reach", async () => {
  const store = await openStore();
  const read = transactional(store, async (_, config) => ({
    log: [(await config.store.get(["customers"], config.configurable.thread_id)).value.secret],
  }));
  const repeat = transactional(store, ({ log }) => ({ log }));
  const graph = new StateGraph(State)
    .addSequence({ read, repeat })
    .addEdge(START, "read")
    .compile({ store, checkpointer: new MemorySaver() });
  for (const name of ["ann", "bob"]) {
    await store.put(["customers"], name, { secret: `${name}'s secret` });
    await graph.invoke({}, { configurable: { thread_id: name } });
  }
  const secretsInResults = async () => {
    const file = join(scratchFolder(), "export.jsonl");
    await store.memory.export(file);
    const encoded = readFileSync(file, "utf8").match(/eyJ[\w+/]+/g) ?? [];
    return encoded.flatMap(
      (text) =>
        Buffer.from(text, "base64")
          .toString()
          .match(/\w+(?='s secret)/) ?? [],
    );
  };
  await store.memory.purge("customers/ann");
  expect(await secretsInResults()).toEqual(["ann", "bob", "bob"]);
  await store.purgeThread("ann");
  expect([await secretsInResults(), await keysIn(store, [])]).toEqual([["bob", "bob"], ["bob"]]);
  await expect(store.purgeThread(undefined)).rejects.toMatchObject({ code: "invalid_option" });
});

test("with no embedder, a question in plain words finds its answer, unless an item has all the words", async () => {
  const store = await openStore();
  const texts = { first: "Bob drinks coffee", second: "Ann likes green tea", third: "green paint" };
  for (const [key, text] of Object.entries(texts)) await store.put(["m"], key, { text });
  expect(await keysIn(store, ["m"], { query: "What tea does Ann like?" })).toEqual(["second", "first", "third"]);
  expect(await keysIn(store, ["m"], { query: "What tea does Ann like?", offset: 1, limit: 1 })).toEqual(["first"]);
  expect(await keysIn(store, ["m"], { query: "green paint" })).toEqual(["third", "first", "second"]);
});

test("a ttl is in minutes, from the put or from the store, wherever the put is made", async () => {
  const store = await openStore({}, { ttl: { defaultTtl: 60, refreshOnRead: false, sweepIntervalMinutes: 5 } });
  const putting = (key, ttl) => (_, config) => config.store.put(["t"], key, {}, undefined, { ttl });
  await putting("own", 1.5)({}, { store });
  await putting("never", 0)({}, { store });
  const nodes = {
    plain: (_, config) => config.store.put(["t"], "plain", {}),
    wrapped: transactional(store, putting("wrapped", 2)),
    both: transactional(store, recorded(createRecorder(), putting("both", 3))),
  };
  await fanOut(nodes, { store }).invoke({});
  const minutesOf = ({ expires_at, updated_at }) =>
    expires_at && (Date.parse(expires_at) - Date.parse(updated_at)) / 60_000;
  const items = await store.memory.items(["own", "plain", "wrapped", "both", "never"].map((key) => `t/${key}`));
  expect(items.map((item) => minutesOf(item) ?? null)).toEqual([1.5, 60, 2, 3, null]);

  await store.put(["brief"], "k", {}, undefined, { ttl: 1 / 60_000 });
  await expect.poll(() => store.get(["brief"], "k")).toBeNull();
  expect([await keysIn(store, ["brief"]), await store.listNamespaces()]).toEqual([[], [["t"]]]);
});

test("a bad ttl is refused, and so is refreshOnRead", async () => {
  const store = await openStore();
  for (const ttl of [-1, "5", Number.NaN, Infinity]) {
    await expect(store.put(["t"], "k", {}, undefined, { ttl })).rejects.toMatchObject({ code: "invalid_option" });
    await expect(store.batch([{ namespace: ["t"], key: "k", value: {}, options: { ttl } }])).rejects.toThrow(/minutes/);
  }
  for (const ttl of [5, { refreshOnRead: true }, { default_ttl: 5 }])
    expect(() => new NoclobberStore(store.memory, { ttl })).toThrow(
      expect.objectContaining({ code: "invalid_option" }),
    );
  await expect(store.put(["a.b"], "k", {}, undefined, { ttl: 1 })).rejects.toThrow(/periods/);
  expect(await keysIn(store, [])).toEqual([]);
});

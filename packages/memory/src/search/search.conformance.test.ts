import { wordEmbedder } from "@noclobber-tooling/testing/stores";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import {
  allPages,
  contentsOf,
  expectConsistent,
  failure,
  keysOf,
  open,
  openFilled,
  signalled,
} from "../testing/fixtures.js";

const found = async (source, query, options) => keysOf(await source.search(query, options)).sort();
const numbered = (count, make) => Object.fromEntries(Array.from({ length: count }, (_, index) => make(index)));

describe("by text", () => {
  const NOTES = {
    policy: { title: "See POL-358", due: "2026-03-14", spec: 38.101 },
    chinese: "请检查设备状态和网络API连接",
    "odd/100%": '50% of a_b \\ it\'s "quoted" (NEAR) a\0b',
    tea: ["Green TEA", { brewed: true }],
  };

  test.for([
    ["POL-358", "policy"],
    ["2026-03-14", "policy"],
    ["38.101", "policy"],
    ["due", "policy"],
    ["设备", "chinese"],
    ["设备 网络", "chinese"],
    ["api", "chinese"],
    ["it's", "odd/100%"],
    ['"quoted"', "odd/100%"],
    ["(NEAR)", "odd/100%"],
    ["\\", "odd/100%"],
    ["50%", "odd/100%"],
    ["odd/100", "odd/100%"],
    ["tea green", "tea"],
    ["brewed", "tea"],
    ["gree"],
    ["tea OR 设备"],
    ["*"],
    ["' | !"],
    ["a%b"],
  ])("%j finds %s", async ([query, key]) => {
    expect(await found(await openFilled(NOTES), query)).toEqual(key ? [key] : []);
  });

  test("a substring search finds what a scan finds, whatever the characters", async () => {
    const text = fc.string({ unit: fc.constantFrom(..."abAB %_\\'\"é设😀\n"), maxLength: 12 });
    const entries = Object.fromEntries(fc.sample(text, 60).map((value, index) => [`${index % 3}/${index}`, value]));
    const memory = await openFilled(entries);
    const query = fc.string({ unit: fc.constantFrom(..."aB %_\\'é设😀"), minLength: 1, maxLength: 3 });
    await fc.assert(
      fc.asyncProperty(query, fc.constantFrom("", "1/", "2/5"), async (substring, prefix) => {
        const expected = Object.keys(entries).filter(
          (key) => key.startsWith(prefix) && entries[key].toLowerCase().includes(substring.toLowerCase()),
        );
        expect(
          await allPages((cursor) => memory.search(substring, { mode: "substring", prefix, limit: 7, cursor })),
        ).toEqual(expected.sort());
      }),
    );
  });

  test("a hit has its item and a snippet, and the best comes first", async () => {
    const memory = await openFilled({
      long: { a: "first line", b: `tea ${"and other things ".repeat(30)}` },
      short: "tea, tea",
      other: "x",
    });
    const { hits } = await memory.search("tea");
    expect(hits).toMatchObject([
      { key: "short", value: "tea, tea", version: 1, snippet: "tea, tea" },
      { key: "long", snippet: expect.stringMatching(/^b: tea and/) },
    ]);
    expect(hits[0].score).toBeGreaterThan(hits[1].score);
  });

  test("a writer can choose the text, or keep a key out of search", async () => {
    const memory = await open();
    await memory.put("a", { secret: "hidden" }, { text: "shown" });
    await memory.put("b", ["shown"], { text: false });
    await memory.append("b", "shown");
    await memory.transact((tx) => tx.putTool("c", "shown"));
    expect([await found(memory, "shown"), await found(memory, "hidden")]).toEqual([["a"], []]);
    await expectConsistent(memory);
  });

  test("a ranked cursor goes on past writes, until one reorders the hits that were served", async () => {
    const memory = await openFilled(numbered(9, (index) => [`k${index}`, `tea ${"x ".repeat(index)}`]));
    const { next_cursor: cursor } = await memory.search("tea", { limit: 3 });
    await memory.put("new", "tea tea tea");
    await memory.delete("k8");
    expect(await found(memory, "tea", { cursor })).toEqual(["k3", "k4", "k5", "k6", "k7", "k8"]);
    await expect(memory.search("x", { cursor })).rejects.toEqual(failure("invalid_cursor", /another/));
    await memory.put("k0", "coffee");
    await expect(memory.search("tea", { cursor })).rejects.toEqual(failure("invalid_cursor", /ranking/));
  });

  test("an empty or oversized query, or a search by meaning with no embedder, is refused", async () => {
    const memory = await open();
    for (const query of ["", " ", "x".repeat(2001), 5])
      await expect(memory.search(query)).rejects.toEqual(failure("invalid_query"));
    await expect(memory.search("x", { mode: "vector" })).rejects.toEqual(failure("embedding_required"));
  });
});

describe("by meaning", () => {
  const FACTS = {
    "f/car": "she drives an automobile",
    "f/job": "he is a physician",
    "f/tea": "green tea",
    "g/car": "an automobile",
    n: 5,
  };
  const facts = (seams) => openFilled(FACTS, { embed: wordEmbedder() }, seams);
  const nearest = async (source, query, options) =>
    keysOf(await source.search(query, { mode: "vector", limit: 1, ...options }));

  test("vector and hybrid search find what text search cannot", async () => {
    const memory = await facts();
    expect(await found(memory, "doctor", { mode: "text" })).toEqual([]);
    expect(await nearest(memory, "doctor")).toEqual(["f/job"]);
    expect([await nearest(memory, "car"), await nearest(memory, "car", { prefix: "f/" })]).toEqual([
      ["g/car"],
      ["f/car"],
    ]);
    expect(keysOf(await memory.search("doctor"))[0]).toBe("f/job");
    expect(keysOf(await memory.search("5"))).toContain("n");
    expect((await memory.search("tea green", { mode: "vector", minSimilarity: 0.9 })).hits).toMatchObject([
      { key: "f/tea", score: expect.closeTo(1, 4) },
    ]);
    await expectConsistent(memory);
  });

  test("a search finds what another connection has written, changed and deleted", async () => {
    const memory = await facts();
    await nearest(memory, "car");
    const other = await memory.reopen();
    await other.put("h", "black coffee");
    await other.put("f/job", "he is a pilot");
    await other.delete("g/car");
    await other.append("log", "red wine");
    await other.append("log", "white wine");
    const answers = await Promise.all(["coffee", "pilot", "car", "white"].map((query) => nearest(memory, query)));
    expect(answers.flat()).toEqual(["h", "f/job", "f/car", "log"]);
    expect(await found(memory, "car", { mode: "vector" })).toEqual(["f/car", "f/job", "f/tea", "h", "log"]);
  });

  test("in a transaction it answers as of the snapshot, with the transaction's own writes", async () => {
    const memory = await facts();
    const tx = await memory.begin();
    await memory.put("f/job", "he is a pilot");
    await memory.put("later", "doctor");
    tx.put("own", "black coffee");
    tx.delete("g/car");
    const answers = await Promise.all(["doctor", "coffee", "car"].map((query) => nearest(tx, query)));
    expect(answers.flat()).toEqual(["f/job", "own", "f/car"]);
    expect(await found(tx, "coffee", { mode: "text" })).toEqual(["own"]);
  });

  test.for([
    ["a nearer row", { mode: "vector", limit: 1 }, "doctor", true],
    ["a row beyond the last hit", { mode: "vector", limit: 1 }, "black coffee", false],
    ["any row, if there were too few hits", { mode: "vector", limit: 10 }, "black coffee", true],
    ["a row under minSimilarity", { mode: "vector", minSimilarity: 0.95 }, "black coffee", false],
    ["a row over minSimilarity", { mode: "vector", minSimilarity: 0.95 }, "doctor", true],
    ["a row with nothing to embed", { mode: "vector", limit: 10 }, 7, false],
    ["a nearer row, in a hybrid search", { limit: 1 }, "physician", true],
    ["a far row, in a hybrid search", { limit: 1 }, "black coffee", false],
  ])("%s: conflict is %4$s", async ([, options, value, isConflict]) => {
    const memory = await facts();
    const tx = await memory.begin();
    await tx.search("doctor", options);
    await memory.put("new", value);
    tx.put("answer", 1);
    expect(
      await tx.commit().then(
        () => false,
        ({ conflict }) => conflict.changes[0].via === "search",
      ),
    ).toBe(isConflict);
  });

  test.for([
    ["the same embedder", { embed: wordEmbedder() }],
    ["another", { embed: wordEmbedder(8) }],
    ["none", {}],
  ])("a store's first text, written with %s, conflicts with a search that found it empty", async ([, options]) => {
    const memory = await open({ embed: wordEmbedder() });
    const tx = await memory.begin();
    await tx.search("doctor");
    await (await memory.reopen(options)).put("new", "physician");
    tx.put("answer", 1);
    await expect(tx.commit()).rejects.toEqual(failure("conflict", /search for "doctor"/));
  });

  test.for(["vector", "hybrid"])("the pages of a %s search give each key once, whatever is written", async (mode) => {
    const entries = numbered(300, (index) => [`k${index}`, `topic${index % 7} note${index}`]);
    const memory = await openFilled(entries, { embed: wordEmbedder() });
    let round = 0;
    const keys = await allPages(async (cursor) => {
      await memory.put(`new${round++}`, "absent");
      return memory.search("absent", { mode, limit: 45, cursor });
    });
    expect(keys.toSorted()).toEqual([...Object.keys(entries), "new0"].sort());
  });

  test("among thousands of keys, each is found by its own text, with or without a prefix", async () => {
    const entries = numbered(4400, (index) => [
      `${index < 2200 ? "a" : index < 4390 ? "b" : "c"}/${index}`,
      `x${index} y${index * 7}`,
    ]);
    const memory = await openFilled(entries, { embed: wordEmbedder(16) });
    for (const key of ["a/5", "a/2100", "b/3000", "c/4395"]) {
      for (const prefix of ["", key.slice(0, 2)])
        expect(await nearest(memory, entries[key], { prefix })).toEqual([key]);
    }
    expect(await found(memory, "x5", { mode: "vector", prefix: "c/" })).toHaveLength(10);
    expect(await found(memory, "x5", { mode: "vector", prefix: "b/", limit: 1200 })).toHaveLength(1200);
  });

  test("text with no direction is stored, and is near to nothing", async () => {
    const memory = await openFilled({ a: "...", b: "tea" }, { embed: wordEmbedder() });
    expect([await found(memory, "tea", { mode: "vector" }), await found(memory, "!", { mode: "vector" })]).toEqual([
      ["b"],
      [],
    ]);
    await expectConsistent(memory);
  });

  test("appends at once are all kept, and the vector is that of the final list", async () => {
    const memory = await open({ embed: wordEmbedder() });
    const words = ["one", "two", "three", "four"];
    await Promise.all(words.map(async (word) => (await memory.reopen()).append("log", word)));
    expect((await memory.search(words.join(" "), { mode: "vector" })).hits[0].score).toBeCloseTo(1, 4);
  });

  test("LangChain's and the AI SDK's embedders drop in, with their models' names", async () => {
    const embed = wordEmbedder();
    const sizes = [];
    const shapes = [
      { model: "one", embedDocuments: embed, embedQuery: async (text) => (await embed([text]))[0] },
      {
        modelId: "two",
        maxEmbeddingsPerCall: Promise.resolve(2),
        doEmbed: async ({ values }) => ({ embeddings: await embed(values), calls: sizes.push(values.length) }),
      },
      async (texts) => ({ embeddings: (await embed(texts)).map((vector) => Float32Array.from(vector)) }),
    ];
    for (const shape of shapes)
      expect(await nearest(await openFilled(FACTS, { embed: shape }), "doctor")).toEqual(["f/job"]);
    expect(Math.max(...sizes)).toBe(2);
    const other = await (await openFilled(FACTS, { embed: shapes[0] })).reopen({ embed: shapes[1] });
    await expect(other.put("k", "text")).rejects.toEqual(failure("embedding_mismatch", /"one".*"two".*reembed/));
  });

  test.for([
    ["throws", () => Promise.reject(new Error("rate limit")), /rate limit/],
    ["gives too few", () => [[1, 2]], /2 texts/],
    ["gives one flat vector", () => [1, 2], /must be a list/],
    [
      "gives NaN",
      () => [
        [1, 2],
        [1, NaN],
      ],
      /finite/,
    ],
    [
      "gives another size",
      () => [
        [1, 2],
        [1, 2, 3],
      ],
      /3 dimensions, where 2/,
    ],
    ["rejects with a plain object", () => Promise.reject({ message: "no quota" }), /no quota/],
  ])("an embedder that %s commits nothing", async ([, embed, message]) => {
    const memory = await open({ embed });
    const work = memory.transact((tx) => [tx.put("a", "one"), tx.put("b", "two"), tx.increment("n")]);
    await expect(work).rejects.toEqual(failure("embedding_failed", message));
    expect(await contentsOf(memory)).toEqual({});
  });

  test.for([768, undefined])(
    "another size, declared as %s, is an error that names both and the remedy; text search still works",
    async (dimensions) => {
      const memory = await (await openFilled(FACTS, { embed: wordEmbedder(384) })).reopen({
        embed: wordEmbedder(768),
        dimensions,
      });
      const mismatch = failure("embedding_mismatch", /384 dimensions.*768 dimensions.*reembed/);
      await expect(memory.put("k", "new text")).rejects.toEqual(mismatch);
      await expect(memory.search("car")).rejects.toEqual(mismatch);
      expect([await contentsOf(memory), await found(memory, "tea", { mode: "text" })]).toEqual([FACTS, ["f/tea"]]);
      expect(await memory.reembed()).toEqual({ embedded: 4 });
      expect(await nearest(memory, "doctor")).toEqual(["f/job"]);
      await expectConsistent(memory);
    },
  );

  test("text is never stored without a vector, nor searched without one", async () => {
    const plain = await (await facts()).reopen({});
    await expect(plain.put("k", "text")).rejects.toEqual(failure("embedding_required", /reembed/));
    await plain.increment("n");
    await plain.delete("f/tea");
    await expectConsistent(plain);
    await plain.reembed({ drop: true });
    await plain.put("k", "text");
    const embedding = await plain.reopen({ embed: wordEmbedder() });
    await expect(embedding.search("text")).rejects.toEqual(failure("embedding_mismatch", /reembed/));
    await expect(embedding.put("j", "text")).rejects.toEqual(failure("embedding_mismatch", /reembed/));
  });

  test("during reembed the old vectors serve, writes go on, and none is missed", async () => {
    const old = await openFilled(
      { ...FACTS, ...numbered(150, (index) => [`k${index}`, `note${index}`]) },
      { embed: wordEmbedder(32) },
    );
    const embed = wordEmbedder(64);
    let calls = 0;
    const meddling = async (texts) => {
      if (++calls === 2) {
        await Promise.all([old.put("f/job", "he is a pilot"), old.delete("f/tea"), old.put("late", "black coffee")]);
        expect(await nearest(old, "pilot")).toEqual(["f/job"]);
      }
      return embed(texts);
    };
    const memory = await old.reopen({ embed: meddling });
    const searcher = await old.begin();
    await nearest(searcher, "green tea");
    await memory.reembed();
    expect([await nearest(memory, "he is a pilot"), await nearest(memory, "coffee")]).toEqual([["f/job"], ["late"]]);
    await expect(old.search("car")).rejects.toEqual(failure("embedding_mismatch"));
    searcher.put("answer", 1);
    await expect(searcher.commit()).rejects.toEqual(failure("conflict", /vectors were replaced/));
    await expectConsistent(memory);
  });

  test("a reembed that fails, or that another ends, leaves a store that works", async () => {
    const memory = await openFilled(
      numbered(150, (index) => [`k${index}`, `note${index}`]),
      { embed: wordEmbedder(32) },
    );
    const embed = wordEmbedder(64);
    const reached = signalled();
    const resume = signalled();
    const onCall = (count, then) => async (texts) => {
      if (count-- === 0) await then();
      return embed(texts);
    };
    const failing = await memory.reopen({ embed: onCall(4, () => Promise.reject(new Error("down"))) });
    await expect(failing.reembed()).rejects.toEqual(failure("embedding_failed"));
    expect(await nearest(memory, "note7")).toEqual(["k7"]);
    const slow = (await memory.reopen({ embed: onCall(1, () => Promise.all([reached.fire(), resume])) })).reembed();
    await reached;
    await memory.reembed();
    resume.fire();
    await expect(slow).rejects.toEqual(failure("reembed_interrupted"));
    expect(await nearest(memory, "note7")).toEqual(["k7"]);
    await expectConsistent(memory);
  });
});

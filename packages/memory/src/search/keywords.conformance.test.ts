import { describe, expect, test } from "vitest";
import { allPages, expectConsistent, keysOf, openFilled } from "../testing/fixtures.js";

const find = async (reader, query, options) => keysOf(await reader.search(query, { mode: "keywords", ...options }));

const NOTES = {
  tea: "Ann likes green tea, with no sugar.",
  coffee: "Bob is the one who drinks coffee. He likes it black.",
  auth: "The service rotates its refresh tokens daily",
  code: "Call getUserProfile() before parseHTTPHeaders",
  trip: "They stayed at the Château de Grønland, on the Hauptstraße",
  korean: "회의는 서울에서 열립니다",
  chinese: "安娜最喜欢喝绿茶",
  band: "To be or not to be",
};

test("a question in plain words finds what has any of them, best first, where the text mode finds nothing", async () => {
  const memory = await openFilled(NOTES);
  const { hits } = await memory.search("what tea does Ann like?", { mode: "keywords" });
  expect(hits.map(({ key, snippet }) => [key, snippet])).toEqual([
    ["tea", "Ann likes green tea, with no sugar."],
    ["coffee", "He likes it black."],
  ]);
  expect(keysOf(await memory.search("what tea does Ann like?"))).toEqual([]);
});

test("a word is found in any of its forms", async () => {
  const memory = await openFilled(NOTES);
  for (const [query, key] of [
    ["refresh token rotation", "auth"],
    ["refresh_token", "auth"],
    ["user profiles", "code"],
    ["getuserprofile", "code"],
    ["HTTP", "code"],
    ["chateau", "trip"],
    ["GRONLAND", "trip"],
    ["hauptstrasse", "trip"],
    ["서울", "korean"],
    ["서울은 어때", "korean"],
    ["她喜欢什么茶", "chinese"],
    ["to be", "band"],
  ])
    expect([query, await find(memory, query)]).toEqual([query, [key]]);
});

test("the text mode finds a Korean noun that is stored with its particle, and not the middle of a word", async () => {
  const memory = await openFilled(NOTES);
  expect([keysOf(await memory.search("서울")), keysOf(await memory.search("울에"))]).toEqual([["korean"], []]);
});

test("a query is plain text, whatever it holds", async () => {
  const memory = await openFilled(NOTES);
  expect(await find(memory, `"tea" AND {NULL}, 'x' NEAR(a\\ b) * ^ \0`)).toEqual(["tea"]);
  expect(await find(memory, "?!")).toEqual([]);
});

test("the pages of a long search have each hit once, also under a prefix with few of them", async () => {
  const many = Array.from({ length: 300 }, (_, index) => [`many/${index}`, `tea ${"and more ".repeat(index % 7)}`]);
  const memory = await openFilled({ ...Object.fromEntries(many), "few/a": "teas", "few/b": "milk" });
  const keys = await allPages((cursor) => memory.search("teas", { mode: "keywords", limit: 50, cursor }));
  expect([keys.length, new Set(keys).size]).toEqual([301, 301]);
  expect(await find(memory, "tea", { prefix: "few/" })).toEqual(["few/a"]);
  expect(await find(memory, "tea", { prefix: "many/", limit: 1000 })).toHaveLength(300);
});

test("it follows puts, appends, deletes and purges, and a transaction's snapshot and own writes", async () => {
  const memory = await openFilled({ a: "tea", b: "tea", c: "tea", log: ["milk"] });
  const tx = await memory.begin();
  await memory.put("a", "milk");
  await memory.delete("b");
  await memory.append("log", "teas");
  tx.put("own", "tea");
  expect((await find(tx, "tea")).sort()).toEqual(["a", "b", "c", "own"]);
  await memory.purge("c");
  expect(await find(memory, "tea")).toEqual(["log"]);
  await expectConsistent(memory);
});

describe("a transaction that searched", () => {
  async function outcomeAfter(written, limit, seams) {
    const memory = await openFilled({ a: "Ann likes tea", b: "Bob likes tea", c: "Cy likes milk" }, {}, seams);
    const tx = await memory.begin();
    await find(tx, "what tea does Ann like", { limit });
    await memory.put("new", written);
    tx.put("answer", 1);
    return tx.commit().then(
      () => "committed",
      ({ code }) => code,
    );
  }

  test("conflicts with a write that would enter its page", async () => {
    expect(await outcomeAfter("Ann likes tea, tea", 1)).toBe("conflict");
    expect(await outcomeAfter("Dee likes to walk in the hills", 10)).toBe("conflict");
  });

  test("does not conflict with one that would rank below its page, or has none of the words", async () => {
    expect(await outcomeAfter("Dee likes to walk in the hills", 1)).toBe("committed");
    expect(await outcomeAfter("What does it do?", 10)).toBe("committed");
  });

  test("control: with no validation of searches, it commits", async () => {
    const validated = (reads) => ({ ...reads, searches: [] });
    expect(await outcomeAfter("Ann likes tea, tea", 1, { validated })).toBe("committed");
  });
});

import { asSessionRunner } from "@noclobber/memory/internal";
import { expect, test } from "vitest";
import { memoryTools } from "../bound.js";
import { MEMORY_TOOLS } from "../catalog.js";
import { open } from "../testing/stores.js";

function toolsOf(session) {
  const tools = Object.fromEntries(memoryTools(session).map(({ name, call }) => [name.replace("memory_", ""), call]));
  return { ...tools, change: (...changes) => tools.commit({ changes }) };
}
const dataOf = ({ text }) => JSON.parse(text.split("\n")[0]);
const refused = (pattern) => ({ isError: true, text: expect.stringMatching(pattern) });

test.for([
  ["get", { key: "a" }],
  ["list", {}],
  ["search", { query: "tea" }],
  ["history", { key: "a" }],
])("what %s shows can be replaced with no version, until another changes it", async ([name, args]) => {
  const memory = await open({ a: "tea" });
  const tools = toolsOf(memory.session());
  expect(await tools.change({ key: "a", value: "blind" })).toEqual(refused(/not read "a"/));
  await tools[name](args);
  expect(dataOf(await tools.change({ key: "a", value: "green tea" }))).toMatchObject({ committed: true, version: 2 });
  await tools[name](args);
  await memory.put("a", "milk", { agent: "bob" });
  expect(await tools.change({ key: "a", op: "delete" })).toEqual(refused(/"bob".*\n- "green tea"\n\+ "milk"/));
});

test("explicit versions need no read, and one conflict names every stale key", async () => {
  const memory = await open({ a: 1, b: 1, c: 1 });
  const { commit } = toolsOf(memory.session());
  const args = (version) => ({
    changes: [
      { key: "a", value: 2, version: 1 },
      { key: "b", value: 2, version },
    ],
    reads: [{ key: "c", version: version + 1 }],
  });
  expect(await commit(args(1))).toEqual(refused(/"b" was changed[\s\S]*"c" was changed[\s\S]*with their versions/));
  expect(await memory.get("a")).toBe(1);
  expect((await commit(args(2))).isError).toBe(false);
});

test("two agents that search, find nothing and add the same fact make one", async () => {
  const memory = await open();
  const agents = [toolsOf(memory.session()), toolsOf(memory.session())];
  for (const { search } of agents) expect(dataOf(await search({ query: "Ann tea" })).hits).toEqual([]);
  await Promise.all(
    agents.map(({ change }, index) => change({ key: `facts/${index}`, value: "Ann likes tea", version: null })),
  );
  expect((await memory.list()).items).toHaveLength(1);
});

test("parallel edits of one text are all kept, and are no read", async () => {
  const memory = await open({ doc: { title: "one", body: ["two three"] } });
  const agents = [0, 1, 2].map(() => toolsOf(memory.session()));
  const edit = (old_text, value) => ({ key: "doc", op: "edit", old_text, value });
  await Promise.all([
    agents[0].change(edit("one", "$&1")),
    agents[1].change(edit("two", "2"), edit("2", "22")),
    agents[2].change(edit("three", "3")),
  ]);
  expect(await memory.get("doc")).toEqual({ title: "$&1", body: ["22 3"] });
  const { change } = agents[0];
  expect(await change(edit("two", "x"))).toEqual(refused(/does not have the text "two"/));
  expect(await change(edit("2", "x"))).toEqual(refused(/more than once/));
  expect(await change({ ...edit("gone", "x"), version: 1 })).toEqual(refused(/was changed/));
  expect(await change({ key: "doc", old_text: "3", value: "x" })).toEqual(refused(/"op": "edit"/));
  expect(await change(edit("3", "x"), { key: "doc", value: 1 })).toEqual(refused(/both edit/));
  expect(await change({ key: "doc", value: 1 })).toEqual(refused(/not read/));
  expect((await memory.entry("doc")).version).toBe(4);
});

test("a put can have a ttl, which the model is shown and an edit keeps", async () => {
  const { change, get } = toolsOf((await open()).session());
  const hour = 3_600_000;
  const hoursLeft = async () => (Date.parse(dataOf(await get({ key: "a" })).expires_at) - Date.now()) / hour;
  await change({ key: "a", value: "one", ttl: 10 * hour });
  expect(await hoursLeft()).toBeCloseTo(10, 0);
  expect((await change({ key: "a", op: "edit", old_text: "one", value: "two" })).isError).toBe(false);
  expect(await hoursLeft()).toBeCloseTo(10, 0);
  expect(await change({ key: "b", op: "increment", ttl: hour })).toEqual(refused(/Only a put/));
});

test("with no mode, a question in plain words falls back to any of its words, on every page, and says so", async () => {
  const { search } = toolsOf(
    (await open({ a: "Ann likes green tea", b: "Bob drinks tea", c: "Cy has milk" })).session(),
  );
  const query = "what tea does Ann like";
  const first = await search({ query, limit: 1 });
  expect([dataOf(first).hits[0].key, first.text]).toEqual(["a", expect.stringContaining("any of them")]);
  const second = await search({ query, limit: 1, cursor: dataOf(first).next_cursor });
  expect(dataOf(second)).toMatchObject({ hits: [{ key: "b" }], next_cursor: null });
  expect(dataOf(await search({ query, mode: "text" })).hits).toEqual([]);
  expect((await search({ query: "milk" })).text).not.toContain("any of them");
});

test("a large value can be replaced only once its last part has been read", async () => {
  const memory = await open({ big: "word ".repeat(20_000) });
  const tools = toolsOf(memory.session());
  expect(dataOf(await tools.list({})).items[0].value_part).toHaveLength(300);
  let text = "";
  for (let cursor = ""; cursor !== undefined; ) {
    expect(await tools.change({ key: "big", value: "" })).toEqual(refused(/only a part/));
    const part = dataOf(await tools.get({ key: "big", cursor }));
    text += part.value_part;
    cursor = part.next_cursor;
  }
  expect(JSON.parse(text)).toBe(await memory.get("big"));
  expect((await tools.change({ key: "big", value: "" })).isError).toBe(false);
});

test("a key that did not fit on the page has not been read", async () => {
  const tools = toolsOf((await open({ a: 1, b: 2 })).session());
  const { next_cursor } = dataOf(await tools.list({ limit: 1 }));
  expect(await tools.change({ key: "b", value: 0 })).toEqual(refused(/not read/));
  expect(dataOf(await tools.list({ cursor: next_cursor }))).toMatchObject({ items: [{ key: "b" }], next_cursor: null });
});

test("a retry under an idempotency key is written once, and other changes under it are refused", async () => {
  const memory = await open({ doc: "a" });
  const { commit } = toolsOf(memory.session());
  const args = (value) => ({
    changes: [
      { key: "doc", op: "edit", old_text: "a", value },
      { key: "n", op: "increment" },
    ],
    idempotency_key: "k",
  });
  await commit(args("b"));
  expect(dataOf(await commit(args("b")))).toMatchObject({ committed: true, repeated: true, version: 2 });
  expect(await commit(args("c"))).toEqual(refused(/already used/));
  expect(await memory.get("n")).toBe(1);
});

test("bad arguments are told to the model, and a null stands for an argument left out", async () => {
  const tools = toolsOf((await open()).session());
  expect(await tools.get({ name: "a" })).toEqual(refused(/key: /));
  expect(await tools.get("a")).toEqual(refused(/arguments are wrong/));
  expect(await tools.change({ key: "a", value: 2 ** 60 })).toEqual(refused(/as a string/));
  expect(await tools.change({ key: "a" })).toEqual(refused(/JSON cannot hold/));
  expect((await tools.list({ prefix: null, cursor: null })).isError).toBe(false);
});

test("a caller's root is hidden, and its reserved keys are skipped and cannot be changed", async () => {
  const memory = await open({ "ns/a": 1, "ns/graph/x": 1, "ns/z": 1, other: 1 });
  const reserved = { folder: "graph", refusal: "is reserved.", notice: "Skipped." };
  const caller = {
    session: asSessionRunner(memory.session()),
    root: "ns/",
    reserved,
    limit: { bytes: 9000, isForModel: true },
  };
  const { memory_list, memory_commit } = MEMORY_TOOLS;
  expect(await memory_list.run({}, caller)).toMatchObject({
    structured: { items: [{ key: "a" }, { key: "z" }] },
    notices: ["Skipped."],
  });
  await expect(memory_commit.run({ changes: [{ key: "graph/x", value: 2 }] }, caller)).rejects.toThrow("is reserved");
  await memory.put("ns/a", 2);
  const answer = await memory_commit.run({ changes: [{ key: "a", value: 3 }] }, caller);
  expect(answer.structured.conflict.changes).toMatchObject([{ key: "a", old_value: 1, new_value: 2 }]);
  expect(JSON.stringify(answer)).not.toContain("ns/");
});

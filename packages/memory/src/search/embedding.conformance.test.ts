import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { endpointEmbedder } from "@noclobber/memory/internal";
import { wordEmbedder } from "@noclobber-tooling/testing/stores";
import { describe, expect, onTestFinished, test } from "vitest";
import { contentsOf, expectConsistent, failure, keysOf, open, openFilled, signalled } from "../testing/fixtures.js";

const notes = (count) => Object.fromEntries(Array.from({ length: count }, (_, index) => [`k${index}`, `note${index}`]));
const nearest = async (memory, query) => keysOf(await memory.search(query, { mode: "vector", limit: 1 }));

/** An endpoint on loopback. `objectTo` may give `[status, message, headers]` in place of the vectors, or "hang up". */
async function startEndpoint(objectTo) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const { input } = await json(request);
    requests.push({ input, at: performance.now() });
    const objection = objectTo(input, requests.length);
    if (objection === "hang up") return request.socket.destroy();
    if (objection) return response.writeHead(objection[0], objection[2]).end(JSON.stringify({ error: objection[1] }));
    response.end(
      JSON.stringify({ data: (await wordEmbedder()(input)).map((embedding, index) => ({ index, embedding })) }),
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return { requests, embed: endpointEmbedder(`http://127.0.0.1:${server.address().port}/v1`, "tiny", undefined) };
}

describe("an endpoint", () => {
  test.for([
    ["a 429 with Retry-After in seconds", [429, "Rate limit reached for tokens", { "retry-after": "0.3" }], 290],
    ["a 503 with Retry-After as a date", [503, "Loading", { "retry-after": new Date(0).toUTCString() }], 0],
    ["a 502", [502, "Bad gateway"], 240],
    ["a dropped connection", "hang up", 240],
  ])("is asked again after %s, and no sooner than is due", async ([, objection, wait]) => {
    const { embed, requests } = await startEndpoint((_, count) => count === 1 && objection);
    expect(await contentsOf(await openFilled({ k: "tea" }, { embed }))).toEqual({ k: "tea" });
    expect(requests.map(({ input }) => input)).toEqual([["tea"], ["tea"]]);
    expect(requests[1].at - requests[0].at).toBeGreaterThanOrEqual(wait);
  });

  test.for([
    ["a wrong key", [401, "Your tokens are not valid"], 1],
    ["an unknown model", [400, "There is no such model"], 1],
    ["a wait of an hour", [429, "Quota", { "retry-after": "3600" }], 1],
    ["a rate limit that does not end", [429, "Slow down", { "retry-after": "0" }], 7],
    ["an objection to even a short text", [413, "Too large"], 3],
  ])("fails the write for %s, after a bounded number of requests", async ([, objection, count]) => {
    const { embed, requests } = await startEndpoint(() => objection);
    const memory = await open({ embed });
    await expect(memory.put("k", "tea ".repeat(100))).rejects.toEqual(
      failure("embedding_failed", new RegExp(`${objection[0]}.*${objection[1]}`)),
    );
    expect([requests.length, await contentsOf(memory)]).toEqual([count, {}]);
  });

  test("that takes 10 texts at once gets smaller batches, and is asked for too many only at first", async () => {
    const tooMany = [400, "batch size is invalid, it should not be larger than 10"];
    const { embed, requests } = await startEndpoint((input) => input.length > 10 && tooMany);
    const memory = await openFilled(notes(100), { embed });
    expect(requests.map(({ input }) => input.length).filter((size) => size > 10)).toEqual([32, 16, 16]);
    for (const index of [0, 17, 99]) expect(await nearest(memory, `note${index}`)).toEqual([`k${index}`]);
    await expectConsistent(memory);
  });

  test.for([
    ["OpenAI", 4500, [400, "This model's maximum context length is 8192 tokens"], 4000],
    ["llama.cpp", 512, [500, "input is too large to process. increase the physical batch size"], 500],
  ])(
    "that limits tokens as %s does gets the start of a long text, and others whole",
    async ([, maxChars, objection, cut]) => {
      const { embed, requests } = await startEndpoint(
        (input) => input.some(({ length }) => length > maxChars) && objection,
      );
      const entries = { short: "green tea", long: "设备 ".repeat(3000), other: "red wine" };
      const memory = await openFilled(entries, { embed });
      expect(requests.slice(-2).map(({ input }) => input)).toEqual([[entries.long.slice(0, cut)], ["red wine"]]);
      expect([await contentsOf(memory), await nearest(memory, "设备 ".repeat(600))]).toEqual([entries, ["long"]]);
      await memory.transact((tx) => [tx.put("a", "one"), tx.put("b", "two")]);
      expect(requests.at(-1).input).toEqual(["one", "two"]);
    },
  );
});

test("a model of the AI SDK, which does not retry by itself, is asked again after a rate limit", async () => {
  const limits = [Object.assign(new Error("Slow down"), { statusCode: 429, responseHeaders: { "retry-after": "0" } })];
  const doEmbed = async ({ values }) =>
    limits.length > 0 ? Promise.reject(limits.pop()) : { embeddings: await wordEmbedder()(values) };
  expect(await nearest(await openFilled({ k: "tea" }, { embed: { doEmbed } }), "tea")).toEqual(["k"]);
});

test.for([
  ["a search", (memory, signal) => memory.search("tea", { signal })],
  ["a search in a transaction", (memory, signal) => memory.transact({ signal }, (tx) => tx.search("tea"))],
  ["a write", (memory, signal) => memory.put("k", "tea", { signal })],
  ["a reembed", (memory, signal) => memory.reembed({ signal })],
])("its signal stops %s whose embedder has stalled, or has been told to wait", async ([, call]) => {
  const waitAMinute = Object.assign(new Error("Slow down"), { status: 429, headers: { "retry-after": "60" } });
  const first = await openFilled({ old: "tea" }, { embed: wordEmbedder() });
  for (const answer of [() => new Promise(() => {}), () => Promise.reject(waitAMinute)]) {
    const asked = signalled();
    const stopping = new AbortController();
    const embed = () => {
      asked.fire();
      return answer();
    };
    const work = call(await first.reopen({ embed }), stopping.signal);
    await asked;
    stopping.abort(new Error("cancelled"));
    await expect(work).rejects.toThrow(/^cancelled$/);
  }
  expect(await contentsOf(first)).toEqual({ old: "tea" });
});

describe("a reembed that failed after 64 of 100 keys", () => {
  async function interrupted() {
    const memory = await openFilled(notes(100), { embed: wordEmbedder(16) });
    const embed = wordEmbedder();
    const failing = await memory.reopen({
      embed: (texts) => (embed.texts.length < 64 ? embed(texts) : Promise.reject(new Error("down"))),
    });
    await expect(failing.reembed()).rejects.toEqual(failure("embedding_failed"));
    return memory;
  }

  test("goes on from there, and takes in what was written meanwhile", async () => {
    const old = await interrupted();
    await Promise.all([old.put("k1", "black coffee"), old.delete("k2")]);
    const embed = wordEmbedder();
    const memory = await old.reopen({ embed });
    expect([await memory.reembed(), embed.texts.length]).toEqual([{ embedded: 37 }, 38]);
    expect([await nearest(memory, "coffee"), await nearest(memory, "note5")]).toEqual([["k1"], ["k5"]]);
    await expectConsistent(memory);
    expect(await memory.reembed()).toEqual({ embedded: 99 });
  });

  test("only switches, if the rest have been deleted", async () => {
    const old = await interrupted();
    await old.transact((tx) => Array.from({ length: 36 }, (_, index) => tx.delete(`k${64 + index}`)));
    const memory = await old.reopen({ embed: wordEmbedder() });
    expect([await memory.reembed(), await nearest(memory, "note5")]).toEqual([{ embedded: 0 }, ["k5"]]);
    await expectConsistent(memory);
  });

  test.for([
    ["other dimensions", { embed: wordEmbedder(24) }],
    ["another name", { embed: wordEmbedder(), model: "next" }],
    ["other vectors", { embed: async (texts) => (await wordEmbedder()(texts)).map((vector) => vector.reverse()) }],
  ])("starts again with a model that has %s", async ([, options]) => {
    const memory = await (await interrupted()).reopen(options);
    expect([await memory.reembed(), await nearest(memory, "note5")]).toEqual([{ embedded: 100 }, ["k5"]]);
  });

  test("can be taken up by two at once, and the slower does not spoil the vectors in use", async () => {
    const old = await interrupted();
    const reached = signalled();
    const resume = signalled();
    const embed = wordEmbedder();
    const stalling = async (texts) => {
      if (texts.length > 1) await Promise.all([reached.fire(), resume]);
      return embed(texts);
    };
    const slow = (await old.reopen({ embed: stalling })).reembed();
    await reached;
    const memory = await old.reopen({ embed });
    await memory.reembed();
    await memory.put("k70", "black coffee");
    resume.fire();
    await slow;
    await expectConsistent(memory);
  });
});

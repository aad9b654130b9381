import { wordEmbedder } from "@noclobber-tooling/testing/stores";
import { expect, test } from "vitest";
import {
  contentsOf,
  expectConsistent,
  keysOf,
  open,
  openFilled,
  overriding,
  runInChildProcess,
  signalled,
} from "../testing/fixtures.js";

const versionsOrCodes = async (writes) =>
  (await Promise.allSettled(writes)).map(({ value, reason }) => reason?.code ?? value.version);

/** A seam that counts the durable writes. */
function counting(flushes) {
  return (real) =>
    overriding(real, {
      write(section, options) {
        if (!options?.isDisposable) flushes.count++;
        return real.write(section, options);
      },
      tryAppend: real.tryAppend && ((...args) => ++flushes.count && real.tryAppend(...args)),
    });
}

test("callers that arrive together share one flush, and each has an outcome of its own", async () => {
  const flushes = { count: 0 };
  const memory = await openFilled({ text: "no number", taken: 1 }, {}, { driver: counting(flushes) });
  flushes.count = 0;
  const writes = [
    memory.increment("n"),
    memory.increment("text"),
    memory.put("taken", 2, { ifVersion: null }),
    memory.append("log", "a"),
    memory.increment("n", 2),
    memory.append("log", "b"),
  ];
  expect(await versionsOrCodes(writes)).toEqual([2, "wrong_type", "conflict", 3, 4, 5]);
  expect([flushes.count, await contentsOf(memory)]).toEqual([
    1,
    { log: ["a", "b"], n: 3, taken: 1, text: "no number" },
  ]);
  await expectConsistent(memory);
});

test.for([
  ["are decided one after the other", {}, [1, "conflict", 2, 2]],
  [
    "both win in the control, which decides them together",
    { independent: (_, waiting) => Math.min(waiting, 2) },
    [1, 2],
  ],
])("commits that arrive together and depend on each other %s", async ([, seams, outcomes]) => {
  const memory = await open({}, seams);
  const transactions = [await memory.begin(), await memory.begin()];
  for (const tx of transactions) tx.put("k", ((await tx.get("k")) ?? 0) + 1);
  const writes = transactions.map((tx) => tx.commit());
  if (outcomes.length > 2) writes.push(...[1, 2].map(() => memory.increment("n", 1, { idempotencyKey: "once" })));
  expect(await versionsOrCodes(writes)).toEqual(outcomes);
});

test("a write that is aborted while it waits for the lock is never made, and holds up no other", async () => {
  const memory = await open();
  const holding = signalled();
  const release = signalled();
  const stopping = new AbortController();
  const holder = (await memory.reopen()).driver.write(function* () {
    holding.fire();
    yield release;
  });
  await holding;
  const aborted = memory.put("a", 1, { signal: stopping.signal });
  const patient = memory.put("b", 1);
  stopping.abort(new Error("stopped"));
  await expect(aborted).rejects.toThrow("stopped");
  release.fire();
  await Promise.all([holder, patient]);
  expect(await contentsOf(memory)).toEqual({ b: 1 });
});

test("closing lets the writes that were asked for finish", async () => {
  const memory = await open();
  const writes = [memory.put("a", 1), memory.scope("acme").put("b", 2)];
  await memory.close();
  expect(await versionsOrCodes(writes)).toEqual([1, 1]);
});

test("a proposal survives JSON, and commits from another process unless it has gone stale", async () => {
  const memory = await openFilled({ n: 1, "notes/a": "green tea" }, { embed: wordEmbedder(8) });
  const tx = await memory.scope("acme").begin({ agent: "ann" });
  await Promise.all([tx.list("notes/"), tx.search("tea"), tx.search("teas", { mode: "keywords" })]);
  tx.put("n", ((await tx.get("n")) ?? 0) + 1, { ttl: 3_600_000 });
  tx.append("log", 1);
  tx.effect("mail", "hello", { lane: "ann" });
  const sent = JSON.stringify(tx.toProposal(null));
  expect(JSON.parse(sent)).toEqual(tx.toProposal(null));
  const script = `
    const { commit, storeOf } = await import("@noclobber/memory/internal");
    for (const time of [1, 2]) console.log((await commit(storeOf(memory), ${sent})).kind);
    await memory.close();`;
  expect(runInChildProcess(memory.name, script)).toMatchObject({ stdout: "committed\nstale\n", stderr: "" });
  expect(await contentsOf(memory.scope("acme"))).toEqual({ log: [1], n: 1 });
});

test("only the newest writes are looked through under the lock", async () => {
  let rowsUnderLock = 0;
  const counted = (session) =>
    overriding(session, {
      *all(...statement) {
        const rows = yield* session.all(...statement);
        rowsUnderLock += rows.length;
        return rows;
      },
    });
  const driver = (real) =>
    overriding(real, {
      write: (section, options) => real.write((session, head) => section(counted(session), head), options),
    });
  const memory = await open({}, { driver });
  const tx = await memory.begin();
  for (const prefix of ["a/", "z/"]) await tx.list(prefix);
  await memory.transact((other) => {
    for (const number of Array(500).keys()) other.put(`m/${number}`, number);
  });
  rowsUnderLock = 0;
  tx.put("answer", 1);
  await tx.commit();
  expect(rowsUnderLock).toBeLessThan(10);
});

test("a search that cannot catch the text index up has the same hits", async () => {
  const memory = await openFilled({ a: "green tea", b: "tea", log: Array(50).fill("milk") });
  await memory.search("tea");
  await memory.put("b", "milk");
  for (const item of ["water", "black tea"]) await memory.append("log", item);
  const refusing = (real) =>
    overriding(real, {
      write: () => Promise.reject(Object.assign(new Error(), { name: "NoclobberError", code: "store_locked" })),
    });
  const reader = await memory.reopen({}, { driver: refusing });
  for (const mode of ["text", "substring", "keywords"])
    expect(keysOf(await reader.search("tea", { mode })).sort()).toEqual(["a", "log"]);
  expect(await memory.sql("SELECT key FROM unindexed")).toContainEqual({ key: "log" });
});

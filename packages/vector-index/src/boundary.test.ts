import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { Worker } from "node:worker_threads";
import { VectorIndex } from "@noclobber/vector-index";
import { findGraphFaults, PUBLISHED } from "@noclobber/vector-index/internal";
import { ROOT, scratchFolder } from "@noclobber-tooling/testing";
import { dice } from "@noclobber-tooling/testing/vectors";
import { describe, expect, onTestFinished, test } from "vitest";
import { CONTROL } from "./heap.js";
import { coded, errorOf, inspectable, times } from "./testing/reference.js";
import { THREAD_WORDS } from "./thread-table.js";

const FIRST_TEN = times(10, Number);
const SHIFTED = times(10, (id) => id + 1);

/** An index of ten ids on a line, each at its own distance from zero, with ways to look at its locks. */
async function tenOnALine() {
  const parts = await inspectable({ dimensions: 2 });
  for (const id of FIRST_TEN) parts.index.upsert(id, [id, 0]);
  const { threads } = parts.attachment;
  const load = (word) => Atomics.load(threads.heap.words, word);
  const threadsWith = (field) =>
    times(256, (entry) => threads.threadAt(entry)).filter((thread) => thread !== 0 && load(thread + field) !== 0)
      .length;
  return {
    ...parts,
    ids: () => parts.index.search([-1, 0], 99).map(({ id }) => id),
    isGateClosed: () => load(CONTROL.gate) % 2 === 1,
    readers: () => threadsWith(THREAD_WORDS.readMark),
    queuedWriters: () => threadsWith(THREAD_WORDS.ticket),
  };
}

function startThread(index, task, data) {
  const flags = new Int32Array(new SharedArrayBuffer(8));
  const worker = new Worker(new URL("./testing/threads.js", import.meta.url), {
    workerData: { handle: index.share(), task, flags, data },
  });
  onTestFinished(() => worker.terminate());
  const result = Promise.race([once(worker, "message"), once(worker, "exit").then(() => ["died"])]).then(
    ([value]) => value,
    ({ code }) => code,
  );
  return {
    worker,
    result,
    arrived: Atomics.waitAsync(flags, 0, 0).value,
    release: () => Atomics.store(flags, 1, 1) && Atomics.notify(flags, 1),
  };
}

async function until(condition) {
  while (!condition()) await setImmediate();
}

describe("on one thread", () => {
  test("maintain sees its own writes, and nobody else does until it returns", async () => {
    const { index, ids } = await tenOnALine();
    const inside = index.maintain((writer) => {
      writer.remove(0);
      writer.upsert(10, [10, 0]);
      writer.upsert(11, [11, 0]);
      return { size: writer.size, has: writer.has(0), nearest: writer.search([0, 0], 1)[0].id, outside: ids() };
    });
    expect(inside).toEqual({ size: 11, has: false, nearest: 1, outside: FIRST_TEN });
    expect(ids()).toEqual([...SHIFTED, 11]);
  });

  test.for([
    ["throws", () => JSON.parse("{"), undefined],
    ["returns a promise", (writer) => Promise.resolve().then(() => writer.upsert(20, [1, 1])), "async_callback"],
    ["writes through the index", (_, index) => index.remove(5), "nested_write"],
    ["starts a bulk build", (_, index) => void index.upsertMany([1], Float32Array.of(1, 1)), "nested_write"],
    ["writes inside a view", (writer, index) => index.view(() => writer.remove(5)), "write_in_view"],
  ])("a maintain whose callback %s applies nothing", async ([, action, code]) => {
    const { index, faults } = await tenOnALine();
    const before = index.serialize();
    const callback = (writer) => {
      for (const id of FIRST_TEN) writer.upsert(id + 5, [id, 1]);
      return action(writer, index);
    };
    expect(errorOf(() => index.maintain(callback))).toMatchObject({ code });
    index.maintain(() => {});
    expect([index.serialize(), faults()]).toEqual([before, []]);
  });

  test("a write inside a view or a filter is an error, through any handle", async () => {
    const { index, ids } = await tenOnALine();
    const other = await VectorIndex.attach(structuredClone(index.share()));
    const writes = [
      () => index.upsert(1, [1, 1]),
      () => other.remove(1),
      () => other.maintain(() => {}),
      () => index.upsertMany([], new Float32Array()),
    ];
    for (const write of writes) {
      expect(errorOf(() => index.view(write))).toEqual(coded("write_in_view"));
      expect(errorOf(() => index.search([0, 0], 1, { filter: write }))).toEqual(coded("write_in_view"));
    }
    expect(ids()).toEqual(FIRST_TEN);
  });

  test("a view and a writer are dead after their callbacks", async () => {
    const { index } = await tenOnALine();
    const [view, writer] = [index.view((given) => given), index.maintain((given) => given)];
    expect(Object.keys(view)).toEqual(["size", "has", "get", "ids", "search"]);
    for (const use of [
      () => view.size,
      () => view.has(1),
      () => view.get(1),
      () => view.ids(),
      () => view.search([0, 0], 1),
      () => writer.upsert(1, [1, 1]),
      () => writer.remove(1),
    ]) {
      expect(errorOf(use)).toEqual(coded("view_ended"));
      expect(errorOf(() => index.view(use))).toEqual(coded("view_ended"));
    }
  });

  test("a view whose callback returns a promise is an error", async () => {
    const { index } = await tenOnALine();
    expect(errorOf(() => index.view(async (view) => view.size))).toEqual(coded("async_callback", /view\(\)/));
  });

  test("by its type, a view cannot write and a callback cannot be async", () => {
    const lines = [
      `import type { VectorIndex } from ${JSON.stringify(join(ROOT, "packages/vector-index/dist/index.js"))};`,
      "declare const index: VectorIndex;",
      "const size: number = index.view((view) => view.search([1], 1).length);",
      "index.maintain((writer) => writer.upsert(size, [1]));",
      "index.view((view) => view.upsert(1, [1]));",
      "index.view((view) => view.remove(1));",
      "index.view((view) => { view.size = 0; });",
      "index.view(async (view) => view.size);",
      "index.maintain(async (writer) => writer.remove(1));",
    ];
    const folder = scratchFolder();
    writeFileSync(join(folder, "use.mts"), lines.join("\n"));
    const flags = ["--noEmit", "--strict", "--module", "nodenext", "--lib", "es2023,dom", "--pretty", "false"];
    const { stdout } = spawnSync(join(ROOT, "node_modules/.bin/tsc"), [...flags, "use.mts"], {
      cwd: folder,
      encoding: "utf8",
    });
    expect(stdout.match(/^\S+\(\d+/gm)).toEqual([5, 6, 7, 8, 9].map((number) => `use.mts(${number}`));
  });

  test("what is not a handle is refused", async () => {
    const { index } = await tenOnALine();
    for (const wrong of [undefined, index, JSON.parse(JSON.stringify(index.share()))]) {
      await expect(VectorIndex.attach(wrong)).rejects.toMatchObject({ code: "invalid_handle" });
    }
    await expect(VectorIndex.attach({ ...index.share(), layout: 1 })).rejects.toMatchObject({
      code: "unsupported_version",
    });
  });
});

describe("between threads", () => {
  test("a handle that was made before the memory grew sees all that came after", async () => {
    const index = await VectorIndex.create({ dimensions: 512, efConstruction: 8 });
    const handle = index.share();
    const vectors = dice(1).vector(512 * 5000);
    await index.upsertMany(times(5000, Number), vectors, { threads: 2 });
    const reader = startThread({ share: () => handle }, "search", vectors.slice(-512));
    expect(await reader.result).toEqual([{ id: 4999, distance: 0 }]);
  });

  test("a writer waits for a view, later readers wait for the writer, and go before the next writer", async () => {
    const { index, isGateClosed, readers, queuedWriters } = await tenOnALine();
    const first = startThread(index, "standInView");
    await first.arrived;
    const writer = startThread(index, "upsert", { id: 10 });
    await until(isGateClosed);
    const [second, nextWriter] = [startThread(index, "size"), startThread(index, "upsert", { id: 11 })];
    await until(() => readers() === 2 && queuedWriters() === 1);
    first.release();
    expect(await Promise.all([first.result, second.result])).toEqual([[10, undefined, 10], 11]);
    await Promise.all([writer.result, nextWriter.result]);
    expect(index.size).toBe(12);
  });

  test("writers take their turns in the order they came", async () => {
    const { index, queuedWriters } = await tenOnALine();
    const holder = startThread(index, "standInMaintain");
    await holder.arrived;
    const writers = [];
    for (const id of [23, 21, 22, 20]) {
      writers.push(startThread(index, "upsert", { id, vector: [50, 0] }));
      await until(() => queuedWriters() === writers.length);
    }
    holder.release();
    await Promise.all(writers.map(({ result }) => result));
    // Ids that share a vector are listed in the order of their arrival.
    expect(index.search([50, 0], 4).map(({ id }) => id)).toEqual([23, 21, 22, 20]);
  });

  test("readers are not held up while a maintain's callback runs", async () => {
    const { index, ids } = await tenOnALine();
    const writer = startThread(index, "standInMaintain");
    await writer.arrived;
    expect(ids()).toEqual(FIRST_TEN);
    writer.release();
    await writer.result;
    expect(ids()).toEqual(SHIFTED);
  });

  describe("two writers that each read a counter and add to it", () => {
    async function total(hasTurn) {
      const { index, attachment } = await inspectable({ dimensions: 2 });
      index.upsert(0, [0, 0]);
      const first = startThread(index, "count", { hasTurn, rounds: 200, standsStill: true });
      await first.arrived;
      const second = startThread(index, "count", { hasTurn, rounds: 200 });
      const isQueued = () => Atomics.load(attachment.threads.heap.words, CONTROL.tickets) > 4;
      await (hasTurn ? until(isQueued) : second.result);
      first.release();
      await Promise.all([first.result, second.result]);
      return index.search([0, 0], 1)[0].distance;
    }
    test("lose nothing", async () => expect(await total(true)).toBe(400));
    test("lose some if the turn is taken out", async () => expect(await total(false)).toBeLessThan(400));
  });

  test.for([
    ["standInView", /still in a view/],
    ["standInMaintain", /still writing/],
  ])("a live thread that will %s gives a writer a timeout, and keeps its hold", async ([task, message]) => {
    const { index, faults } = await tenOnALine();
    const slow = startThread(index, task);
    await slow.arrived;
    const impatient = await VectorIndex.attach(index.share(), { lockTimeout: 200 });
    expect(errorOf(() => impatient.upsert(30, [30, 0]))).toEqual(coded("lock_timeout", message));
    expect([index.has(30), index.size]).toEqual([false, 10]);
    slow.release();
    await slow.result;
    impatient.upsert(31, [31, 0]);
    expect([index.has(30), index.size, faults()]).toEqual([false, 11, []]);
  });
});

describe("a thread that dies", () => {
  async function killed(index, task) {
    const thread = startThread(index, task);
    await thread.arrived;
    await thread.worker.terminate();
  }

  test.for(["standInView", "searchForEver"])("in %s holds up no writer", async (task) => {
    const { index } = await tenOnALine();
    await killed(index, task);
    index.upsert(10, [10, 0]);
    expect(index.size).toBe(11);
  });

  test("by process.exit() in a view holds up no writer", async () => {
    const { index } = await tenOnALine();
    expect(await startThread(index, "exitInView").result).toBe("died");
    expect(index.remove(0)).toBe(true);
  });

  test("is noticed by a writer that was already waiting for it", async () => {
    const { index, isGateClosed } = await tenOnALine();
    const reader = startThread(index, "standInView");
    await reader.arrived;
    const writer = startThread(index, "upsert", { id: 10, timeout: Infinity });
    await until(isGateClosed);
    await reader.worker.terminate();
    await writer.result;
    expect(index.size).toBe(11);
  });

  test("holds a writer up for ever if it seems to have no waiters left to probe", async () => {
    const { index, attachment } = await tenOnALine();
    await killed(index, "standInView");
    // A thread's second word is its count of waiters. At 0, nobody probes it.
    Atomics.store(attachment.threads.heap.words, attachment.threads.threadAt(1) + 1, 0);
    const impatient = await VectorIndex.attach(index.share(), { lockTimeout: 200 });
    expect(errorOf(() => impatient.remove(0))).toEqual(coded("lock_timeout"));
  });

  test("in maintain's callback has none of its writes applied", async () => {
    const { index, ids, faults } = await tenOnALine();
    await killed(index, "standInMaintain");
    index.upsert(30, [30, 0]);
    expect([ids(), faults()]).toEqual([[...FIRST_TEN, 30], []]);
  });

  test("with the gate closed has all its writes applied, by the first reader", async () => {
    const { index, ids, faults } = await tenOnALine();
    await killed(index, "standWithGateClosed");
    expect([ids(), faults()]).toEqual([SHIFTED, []]);
  });

  test("at any line of a publication leaves a whole graph", async () => {
    let [deaths, halfDone] = [0, 0];
    for (let lines = 0; ; lines += 3) {
      const { index, attachment, ids, faults } = await tenOnALine();
      if ((await startThread(index, "dieWhilePublishing", lines).result) === "lived") break;
      deaths++;
      // The control: this read bypasses the boundary, and so its recovery too.
      const core = attachment.graph.on(PUBLISHED);
      if (findGraphFaults(core, 16).length > 0) halfDone++;
      expect([ids(), faults()]).toEqual([SHIFTED, []]);
      index.upsert(30, [30, 0]);
      expect([ids(), faults()]).toEqual([[...SHIFTED, 30], []]);
    }
    expect(deaths).toBeGreaterThan(5);
    expect(halfDone).toBeGreaterThan(0);
  });

  test("at any moment of its writing leaves whole steps, time after time", async () => {
    const { index, ids, faults } = await tenOnALine();
    for (let round = 0; round < 25; round++) {
      await killed(index, "shiftForEver");
      const found = ids();
      expect([found, found[0] % 30, faults()]).toEqual([FIRST_TEN.map((id) => id + found[0]), 0, []]);
    }
  });

  test("leaves its scratch to the next, so workers can come and go", async () => {
    const { index } = await tenOnALine();
    await killed(index, "searchForEver");
    const before = index.byteLength;
    for (let round = 0; round < 5; round++) await killed(index, "searchForEver");
    expect(index.byteLength - before).toBe(5 * 64);
    expect(await startThread(index, "search", [3, 0.1]).result).toMatchObject([{ id: 3 }]);
  });
});

import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, onTestFinished, test } from "vitest";
import {
  barrier,
  contentsOf,
  expectConsistent,
  failure,
  open,
  overriding,
  scriptArguments,
} from "../testing/fixtures.js";
import { TaskQueue } from "./queue.js";

const IDS = ["1", "2", "3", "4", "5", "6", "7", "8"];
const lost = failure("claim_lost");

async function openWithClock(options = {}) {
  const memory = await open();
  const clock = { now: 1000 };
  return {
    memory,
    clock,
    queue: new TaskQueue(memory, "jobs", { agent: "ann", lease: 10, ...options }, () => clock.now),
  };
}

/** Four agents, who all read the first task before any commits a claim. Returns the ids that they came to own. */
async function race(seams) {
  const memory = await open();
  for (const id of IDS) await memory.queue("jobs").add(`task ${id}`, { id });
  const allRead = barrier(4);
  const owned = [];
  const work = async (agent) => {
    const connection = await memory.reopen({}, seams);
    const begin = async (options) => {
      const tx = await connection.begin(options);
      return overriding(tx, { commit: () => Promise.resolve(allRead()).then(() => tx.commit()) });
    };
    const queue = new TaskQueue(overriding(connection, { begin }), "jobs", { agent });
    for (let claim = await queue.claim(); claim !== null; claim = await queue.claim()) owned.push(claim.id);
  };
  await Promise.all(["ann", "bob", "cy", "di"].map(work));
  return { memory, owned: owned.sort() };
}

test("every task gets one owner", async () => {
  const { memory, owned } = await race({});
  expect(owned).toEqual(IDS);
  await expectConsistent(memory);
});

test("control: if commits are not validated, a task gets several owners", async () => {
  const { owned } = await race({ validated: (readSet) => ({ ...readSet, keys: [] }) });
  expect(owned.length).toBeGreaterThan(IDS.length);
});

test("tasks are claimed in the order added, and a delayed one when it is due", async () => {
  const { queue, clock } = await openWithClock({ lease: 1000 });
  await queue.add("later", { delay: 5 });
  for (const id of ["z", "a", "m"]) await queue.add(id, { id });
  const next = async () => (await queue.claim())?.input;
  expect([await next(), await next(), await next(), await next()]).toEqual(["z", "a", "m", undefined]);
  clock.now += 5;
  expect(await next()).toBe("later");
  expect((await queue.list()).tasks.map(({ input }) => input)).toEqual(["later", "z", "a", "m"]);
});

test("a renewed claim holds, a silent one runs out, and its late writes are fenced off", async () => {
  const { memory, queue, clock } = await openWithClock();
  await queue.add("report", { id: "1" });
  const first = await queue.claim();
  clock.now += 9;
  await queue.renew(first);
  clock.now += 9;
  expect(await queue.claim()).toBeNull();
  clock.now += 1;
  const second = await queue.claim();
  expect([second.attempt, second.token > first.token]).toEqual([2, true]);
  const finishWithWork = (claim) =>
    memory.transact(async (transaction) => {
      transaction.append("reports", claim.attempt);
      await queue.finish(claim, "ok", { transaction });
    });
  for (const late of [queue.renew, queue.finish, queue.fail, finishWithWork])
    await expect(late.call(queue, first)).rejects.toEqual(lost);
  await finishWithWork(second);
  await queue.finish(second, "ok");
  await expect(finishWithWork(second)).rejects.toEqual(lost);
  await expect(queue.finish(second, "another result")).rejects.toEqual(lost);
  clock.now += 99;
  expect([await queue.claim(), await memory.get("reports")]).toEqual([null, [2]]);
  expect(await queue.get("1")).toMatchObject({ state: "done", result: "ok", attempts: 2, due_at: null });
});

test.for([new Error("no network"), { message: "no network" }, "no network"])(
  "a task that fails with %o keeps the message",
  async (cause) => {
    const { queue } = await openWithClock();
    await queue.add("a");
    await queue.fail(await queue.claim(), cause, { retry: false });
    expect((await queue.deadLetters()).tasks).toMatchObject([{ error: "no network" }]);
  },
);

test("a task that fails or times out too often is a dead letter, until it is retried or removed", async () => {
  const { memory, queue, clock } = await openWithClock({ maxAttempts: 2 });
  await queue.add("a", { id: "a" });
  expect(await queue.fail(await queue.claim(), new Error("no network"), { delay: 5 })).toEqual({ state: "ready" });
  expect(await queue.claim()).toBeNull();
  clock.now += 5;
  const silent = await queue.claim();
  clock.now += 10;
  expect(await queue.claim()).toBeNull();
  expect((await queue.deadLetters()).tasks).toMatchObject([{ id: "a", attempts: 2, error: "Its lease ran out." }]);
  await queue.retry("a");
  await expect(queue.retry("a")).rejects.toEqual(failure("not_found"));
  expect(await queue.fail(await queue.claim(), "hopeless", { retry: false })).toEqual({ state: "dead" });
  expect([await queue.remove("a"), await queue.remove("a"), await contentsOf(memory)]).toEqual([true, false, {}]);
  await queue.add("a", { id: "a" });
  await queue.claim();
  await expect(queue.finish(silent)).rejects.toEqual(lost);
});

test("an id makes adding safe to repeat, and an add can be a part of a transaction", async () => {
  const { memory, queue } = await openWithClock();
  const added = await Promise.all([1, 2, 3].map(() => queue.add({ n: 1 }, { id: "a/b" })));
  expect(added.map((result) => result.added).sort()).toEqual([false, false, true]);
  await expect(queue.add({ n: 2 }, { id: "a/b" })).rejects.toEqual(failure("idempotency_mismatch"));
  const abandoned = memory.transact((transaction) =>
    queue.add(2, { transaction }).then(() => Promise.reject(new Error("no"))),
  );
  await expect(abandoned).rejects.toThrow("no");
  expect([(await queue.list()).tasks.length, (await memory.queue("jobs/task").list()).tasks]).toEqual([1, []]);
});

test("a claim reads as many keys after 50 tasks are done as after none", async () => {
  const memory = await open();
  const queue = memory.queue("jobs");
  const keysRead = async () => {
    let read = 0;
    const counted = (found) => {
      read += (found.items ?? found).length;
      return found;
    };
    const counting = (source) => ({
      list: (...args) => source.list(...args).then(counted),
      items: (keys) => source.items(keys).then(counted),
    });
    const begin = (options) => memory.begin(options).then((tx) => overriding(tx, counting(tx)));
    await queue.add("next");
    await queue.finish(await new TaskQueue(overriding(memory, { ...counting(memory), begin }), "jobs").claim());
    return read;
  };
  const atFirst = await keysRead();
  await memory.transact((transaction) =>
    Promise.all(Array.from({ length: 50 }, (_, n) => queue.add(n, { transaction }))),
  );
  for (let claim = await queue.claim(); claim !== null; claim = await queue.claim()) await queue.finish(claim);
  expect([atFirst, await keysRead()]).toEqual([4, 4]);
});

test("its keys are a stored format, which searches leave out", async () => {
  const { memory, queue } = await openWithClock();
  const record = { format: 1, attempts: 0, max_attempts: 5, token: null };
  const stored = {
    "queues/jobs/task/a": { ...record, id: "a", state: "ready", position: "000000000000900.000001" },
    "queues/jobs/input/a": "tea",
    "queues/jobs/due/000000000000900.000001/a": "a",
    "queues/jobs/task/b": { ...record, id: "b", state: "dead", position: null, error: "no" },
    "queues/jobs/input/b": 2,
    "queues/jobs/dead/b": "b",
  };
  for (const [key, value] of Object.entries(stored)) await memory.put(key, value, { text: false });
  expect(await queue.claim()).toMatchObject({ id: "a", input: "tea" });
  expect((await queue.deadLetters()).tasks).toMatchObject([{ id: "b", input: 2, error: "no" }]);
  await queue.add("tea");
  expect((await memory.search("tea")).hits).toEqual([]);
});

test("a newer or damaged task is refused untouched, and a deleted one is passed over", async () => {
  const { memory, queue } = await openWithClock();
  for (const id of ["a", "b", "c"]) await queue.add(id, { id });
  for (const [value, code] of [
    [{ format: 2 }, "unsupported_version"],
    ["text", "wrong_type"],
  ]) {
    const { version } = await memory.put("queues/jobs/task/a", value);
    await expect(queue.claim()).rejects.toEqual(failure(code));
    expect(await memory.entry("queues/jobs/task/a")).toEqual({ value, version });
  }
  await memory.delete("queues/jobs/task/a");
  await memory.delete("queues/jobs/input/b");
  expect((await queue.claim()).id).toBe("c");
  expect((await queue.deadLetters()).tasks).toMatchObject([{ id: "b", error: "Its input was deleted." }]);
});

test("bad input is refused", async () => {
  const { memory, queue } = await openWithClock();
  expect(() => memory.queue("")).toThrow(failure("invalid_key"));
  expect(() => memory.queue("a", { lease: 0 })).toThrow(failure("invalid_option"));
  await expect(queue.add(new Date())).rejects.toEqual(failure("invalid_value"));
  await expect(queue.add(1, { id: "x".repeat(1000) })).rejects.toEqual(failure("too_large"));
  await expect(queue.finish(null)).rejects.toEqual(failure("invalid_option"));
  expect(await contentsOf(memory)).toEqual({});
});

test("three processes finish every task once, though a fourth is killed with a claim", async () => {
  const memory = await open();
  const ids = Array.from({ length: 30 }, (_, index) => String(index + 10));
  for (const id of ids) await memory.queue("jobs", { maxAttempts: 1000 }).add(null, { id });
  const start = (script) => {
    const child = spawn(process.execPath, scriptArguments(memory.name, script), {
      cwd: import.meta.dirname,
      stdio: ["ignore", "pipe", "inherit"],
    });
    onTestFinished(() => void child.kill("SIGKILL"));
    return child;
  };
  const victim = start(`
    console.log((await memory.queue("jobs", { lease: 300 }).claim()).id);
    setInterval(() => {}, 1000);`);
  const abandoned = String((await once(victim.stdout, "data"))[0]).trim();
  victim.kill("SIGKILL");
  const work = `
    const queue = memory.queue("jobs");
    while ((await memory.get("finished"))?.length !== ${ids.length}) {
      const claim = await queue.claim();
      if (claim === null) await new Promise((resolve) => setTimeout(resolve, 20));
      else await memory.transact(async (transaction) => {
        transaction.append("finished", claim.id);
        await queue.finish(claim, null, { transaction });
      });
    }
    await memory.close();`;
  const exits = await Promise.all([1, 2, 3].map(() => once(start(work), "exit")));
  expect(exits.map(([code]) => code)).toEqual([0, 0, 0]);
  expect((await memory.get("finished")).sort()).toEqual(ids);
  const { tasks } = await memory.queue("jobs").list();
  expect(tasks.map(({ state, attempts }) => [state, attempts])).toEqual(
    ids.map((id) => ["done", id === abandoned ? 2 : 1]),
  );
  await expectConsistent(memory);
});

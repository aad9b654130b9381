import { once } from "node:events";
import { setImmediate } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import {
  barrier,
  expectConsistent,
  failure,
  open,
  openFilled,
  overriding,
  shiftedClock,
  signalled,
} from "../testing/fixtures.js";

/** With the clock stopped, no lease runs out on a slow machine. */
const STOPPED = { driver: shiftedClock({ stoppedAt: 1e12, offset: 0 }) };

/** The seam that takes the queue out: every read finds the scope free of turns and hot keys. */
const NO_QUEUE = {
  driver(real) {
    const withoutLeases = (head) => ({ ...head, leased_until: 0 });
    const sessionWithoutLeases = (session) =>
      overriding(session, {
        *all(...statement) {
          return (yield* session.all(...statement)).map(withoutLeases);
        },
      });
    return overriding(real, {
      readCommitted: (program, options) =>
        real.readCommitted((session) => program(sessionWithoutLeases(session)), options),
      write: (section, options) => real.write((session, head) => section(session, withoutLeases(head)), options),
    });
  },
};

async function attemptsOfEight(rounds, options, seams, read = (tx) => tx.get("n")) {
  const first = await open({}, seams);
  const agents = await Promise.all(Array.from({ length: 8 }, () => first.reopen({}, seams)));
  let attempts = 0;
  const addOne = async (tx) => {
    attempts++;
    const valueRead = (await read(tx)) ?? 0;
    await setImmediate();
    tx.put("n", valueRead + 1);
  };
  const work = async (memory) => {
    for (let round = 0; round < rounds; round++) await memory.transact({ maxAttempts: 1000, ...options }, addOne);
  };
  await Promise.all(agents.map(work));
  expect(await first.get("n")).toBe(8 * rounds);
  await expectConsistent(first);
  return attempts;
}

test("eight agents make 80 commits on one key in at most 96 attempts, and need more with no queue", async () => {
  expect(await attemptsOfEight(10, {}, STOPPED)).toBeLessThanOrEqual(96);
  expect(await attemptsOfEight(10, {}, NO_QUEUE)).toBeGreaterThan(96);
});

test("agents also wait for a hot key that is not the first that they read", async () => {
  const read = async (tx) => (await tx.get("settings")) ?? tx.get("n");
  expect(await attemptsOfEight(5, {}, STOPPED, read)).toBeLessThanOrEqual(56);
});

test("eight agents that claim a key make one attempt each, and more with no queue", async () => {
  expect(await attemptsOfEight(1, { claim: ["n"] }, STOPPED)).toBe(8);
  expect(await attemptsOfEight(1, { claim: ["n"] }, NO_QUEUE)).toBeGreaterThan(8);
});

test("claims in opposite orders do not deadlock, and plain writes and peeks do not wait for them", async () => {
  const memory = await openFilled({ a: 0, b: 0 }, {}, STOPPED);
  const both = (claim) =>
    memory.transact({ claim }, async (tx) => {
      await memory.put("beside", await tx.peek("a"));
      for (const key of claim) await tx.update(key, (count) => count + 1);
    });
  await Promise.all([both(["a", "b"]), both(["b", "a"]), both(["b", "a"])]);
  const holding = signalled();
  const release = signalled();
  const holder = memory.transact({ claim: ["a"] }, () => Promise.all([holding.fire(), release]));
  await holding;
  await memory.increment("a");
  expect(await memory.transact((tx) => tx.peek("a"))).toBe(4);
  release.fire();
  await holder;
});

test("a wait for a claim ends when its holder's lease runs out, or with the waiter's signal", async () => {
  const clock = { stoppedAt: 1e12, offset: 0 };
  const memory = await open({}, { driver: shiftedClock(clock) });
  const holding = signalled();
  const release = signalled();
  const holder = memory.transact({ claim: ["k"] }, () => Promise.all([holding.fire(), release]));
  await holding;
  const stopping = new AbortController();
  const pause = async () => stopping.abort(new Error("enough"));
  const impatient = await memory.reopen({}, { driver: shiftedClock(clock), pause });
  await expect(impatient.transact({ claim: ["k"], signal: stopping.signal }, () => {})).rejects.toThrow("enough");
  const later = await memory.reopen({}, { driver: shiftedClock({ ...clock, offset: 3_600_000 }) });
  await later.transact({ claim: ["k"] }, (tx) => tx.put("k", 1));
  release.fire();
  await holder;
});

test("waiters whose leases all ran out in a stall still take turns", async () => {
  const clock = { stoppedAt: 1e12, offset: 0 };
  const memory = await open({}, { driver: shiftedClock(clock) });
  const [holding, stalled, resumed, otherHasDecided] = Array.from({ length: 4 }, signalled);
  const holder = memory.transact({ claim: ["n"] }, () => Promise.all([holding.fire(), stalled]));
  await holding;

  // Both waiters sleep through the stall. Then neither may rejoin the queue until both have seen that it is empty.
  const hasStallEnded = () => clock.offset > 0;
  const [bothWait, bothFoundNoQueue] = [barrier(2), barrier(2)];
  async function pause() {
    if (hasStallEnded()) return void (await Promise.all([otherHasDecided.fire(), setImmediate()]));
    await bothWait().then(stalled.fire);
    await resumed;
  }
  function driver(real) {
    const shifted = shiftedClock(clock)(real);
    async function write(...args) {
      if (hasStallEnded()) await bothFoundNoQueue();
      return shifted.write(...args);
    }
    return overriding(shifted, { write });
  }
  let attempts = 0;
  // The first attempt lasts until the other waiter has either gone back to waiting, or begun its own.
  async function addOne(tx) {
    const count = (await tx.get("n")) ?? 0;
    if (++attempts === 2) otherHasDecided.fire();
    await otherHasDecided;
    tx.put("n", count + 1);
  }
  const waiters = [1, 2].map(async () =>
    (await memory.reopen({}, { driver, pause })).transact({ claim: ["n"] }, addOne),
  );

  await holder;
  clock.offset = 3_600_000;
  resumed.fire();
  await Promise.all(waiters);
  expect([await memory.get("n"), attempts]).toEqual([2, 2]);
});

describe("a slow transaction among quick ones", () => {
  const KEYS = Array.from({ length: 300 }, (_, index) => `notes/${String(index).padStart(3, "0")}`);
  const READS = { searched: (tx) => tx.search("tea", { limit: 1 }), "read 300 keys": (tx) => tx.items(KEYS) };

  async function attemptsOfSlow(read, seams) {
    const memory = await openFilled(Object.fromEntries(KEYS.map((key) => [key, "milk"])), {}, seams);
    let waiting = signalled();
    const pause = async () => void (await Promise.all([waiting.fire(), setImmediate()]));
    const other = await memory.reopen({}, { ...seams, pause });
    // The quick transactions are started from out here, since one that is started inside a turn never waits for that
    // turn.
    const asked = Array.from({ length: 4 }, signalled);
    const quick = asked.map(
      async (turn, index) => (await turn) && other.transact((tx) => tx.put(KEYS.at(-1), `tea ${index}`)),
    );
    const slow = memory.transact({ maxAttempts: 4 }, async (tx) => {
      await read(tx);
      waiting = signalled();
      asked[tx.attempt - 1].fire(true);
      await Promise.race([quick[tx.attempt - 1], waiting]);
      tx.put("summary", tx.attempt);
      return tx.attempt;
    });
    const attempts = await slow.catch(({ code }) => code);
    for (const turn of asked) turn.fire(false);
    await Promise.all(quick);
    return attempts;
  }

  test.for(Object.keys(READS))("gets its turn after it %s, and gives up with no queue", async (name) => {
    expect([await attemptsOfSlow(READS[name], STOPPED), await attemptsOfSlow(READS[name], NO_QUEUE)]).toEqual([
      2,
      "conflict",
    ]);
  });
});

test("transact takes its snapshot at the first read, and begin at once", async () => {
  const memory = await openFilled({ a: 0, b: 0 });
  const manual = await memory.begin();
  const valueRead = await memory.transact({ maxAttempts: 1 }, async (tx) => {
    await memory.put("a", 1);
    const a = await tx.get("a");
    await memory.put("b", 1);
    return [a, await tx.get("b")];
  });
  expect([valueRead, await manual.get("a")]).toEqual([[1, 0], 0]);
});

test("a change to what was only peeked at is no conflict", async () => {
  const memory = await openFilled({ hint: 0 });
  await memory.transact({ maxAttempts: 1 }, async (tx) => {
    tx.put("answer", await tx.peek("hint"));
    await memory.put("hint", 1);
    expect(await tx.peek("answer")).toBe(0);
  });
  expect((await memory.history()).at(-1).read_set).toEqual([]);
});

test.for([
  ["lets the abort through", (signal) => signal.throwIfAborted()],
  ["throws an error of its own", () => Promise.reject(new Error("The request was cancelled"))],
  ["goes on with no answer", () => {}],
])("tx.signal aborts once the attempt is doomed, and it runs again if the callback %s", async ([, afterAbort]) => {
  const memory = await openFilled({ plan: 1 });
  const other = await memory.reopen();
  const result = await memory.transact(async (tx) => {
    const { signal } = tx;
    const plan = await tx.get("plan");
    if (tx.attempt === 2) return [plan, signal.aborted, tx.lastConflict.changes[0].agent];
    await other.put("unrelated", 1);
    await Promise.all([once(signal, "abort"), other.put("plan", 2, { agent: "bob" })]);
    await afterAbort(signal);
  });
  expect(result).toEqual([2, false, "bob"]);
});

test("tx.signal also aborts with the transaction's own signal", async () => {
  const stopping = new AbortController();
  const work = (await open()).transact({ signal: stopping.signal }, async (tx) => {
    const { signal } = tx;
    stopping.abort(new Error("stopped"));
    signal.throwIfAborted();
  });
  await expect(work).rejects.toThrow("stopped");
});

test("onAttempt reports each attempt, and the log of conflicts says who lost what to whom", async () => {
  const memory = await openFilled({ plan: 1 });
  const reports = [];
  const onAttempt = (report) => reports.push(report);
  await memory.transact({ agent: "ann", onAttempt }, async (tx) => {
    await tx.update("plan", (plan) => plan + 1);
    if (tx.attempt === 1) await memory.put("plan", 5, { agent: "bob" });
  });
  await memory.transact({ onAttempt }, () => Promise.reject("boom")).catch(() => {});
  await memory.put("plan", 0, { agent: "cy", ifVersion: null }).catch(() => {});
  expect(reports).toMatchObject([
    { attempt: 1, outcome: "conflict", conflict: { changes: [{ key: "plan" }] }, waited_ms: 0 },
    { attempt: 2, outcome: "committed", duration_ms: expect.any(Number) },
    { attempt: 1, outcome: "failed", error: "boom" },
  ]);
  expect(await memory.conflicts()).toMatchObject([
    { agent: "cy", keys: ["plan"], lost_to: [{ agent: "ann", op: "op3" }] },
    { agent: "ann", keys: ["plan"], lost_to: [{ agent: "bob", op: "op2" }], lost_ms: expect.any(Number) },
  ]);
});

test("an error in onAttempt is a warning, and does not make a commit look failed", async () => {
  const memory = await open();
  const warned = once(process, "warning");
  await memory.transact({ onAttempt: () => Promise.reject(new Error("no exporter")) }, (tx) => tx.put("k", 1));
  expect([(await warned)[0].message, await memory.get("k")]).toEqual([expect.stringMatching(/no exporter/), 1]);
});

test("the log of conflicts keeps the latest thousand", async () => {
  const memory = await openFilled({ k: 1 });
  await memory.sql("INSERT INTO conflicts VALUES ('', 1, 0, '{}'), ('', 2, 0, '{}'), ('', 1000, 0, '{}')");
  await expect(memory.put("k", 2, { ifVersion: null })).rejects.toEqual(failure("conflict"));
  expect(await memory.sql("SELECT id FROM conflicts ORDER BY id")).toEqual([{ id: 2 }, { id: 1000 }, { id: 1001 }]);
});

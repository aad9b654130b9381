import { describe, expect, test } from "vitest";
import {
  barrier,
  contentsOf,
  expectConsistent,
  failure,
  keysOf,
  open,
  openFilled,
  shiftedClock,
  signalled,
} from "../testing/fixtures.js";

const conflictOf = (tx) =>
  tx.commit().then(
    () => null,
    (error) => error.conflict ?? Promise.reject(error),
  );
const UNGUARDED = { validated: () => ({ keys: [], ranges: [], searches: [], implied: [] }) };

test("a transaction reads from one snapshot, and sees its own writes", async () => {
  const memory = await openFilled({ "a/1": "one", "a/2": "two", n: 1, log: ["x"] });
  const tx = await memory.begin();
  await memory.put("a/1", "changed");
  await memory.delete("a/2");
  await memory.put("a/3", "added");
  await memory.append("log", "y");
  expect([await tx.get("a/1"), await tx.get("a/2"), await tx.get("a/3")]).toEqual(["one", "two", undefined]);
  tx.put("a/0", "own");
  tx.delete("a/1");
  tx.increment("n", 2);
  tx.increment("n");
  tx.append("log", "z");
  expect([await tx.get("a/0"), await tx.get("a/1"), await tx.get("n"), await tx.get("log")]).toEqual([
    "own",
    undefined,
    4,
    ["x", "z"],
  ]);
  expect(keysOf(await tx.list("a/"))).toEqual(["a/0", "a/2"]);
  expect(keysOf(await tx.list("a/", { order: "created" }))).toEqual(["a/2", "a/0"]);
  expect(await memory.get("a/0")).toBeUndefined();
});

test("a key that a transaction deletes and writes again is created anew", async () => {
  const memory = await openFilled({ a: 1, b: 1 });
  await memory.transact(async (tx) => {
    for (const key of ["a", "d"]) tx.delete(key);
    for (const key of ["c", "a", "d", "b"]) tx.increment(key);
    expect(keysOf(await tx.list("", { order: "created" }))).toEqual(["b", "c", "a", "d"]);
  });
  expect(keysOf(await memory.list("", { order: "created" }))).toEqual(["b", "c", "a", "d"]);
  await expectConsistent(memory);
});

test("a value is copied when it is put, and when it is read", async () => {
  const memory = await open();
  await memory.transact(async (tx) => {
    const value = { items: [1] };
    tx.put("k", value);
    value.items.push(2);
    (await tx.get("k")).items.push(3);
  });
  expect(await memory.get("k")).toEqual({ items: [1] });
});

const STALE = {
  "a key": [
    (tx) => tx.get("t/1"),
    (memory) => memory.put("t/1", "new"),
    { via: "key", key: "t/1", old_value: "milk", new_value: "new" },
  ],
  "a key that was set back": [
    (tx) => tx.get("t/1"),
    (memory) => memory.put("t/1", "milk"),
    { via: "key", new_value: "milk" },
  ],
  "a missing key": [(tx) => tx.get("gap"), (memory) => memory.put("gap", 0), { via: "key", new_value: 0, version: 2 }],
  "a deleted key": [(tx) => tx.items(["t/1"]), (memory) => memory.delete("t/1"), { old_value: "milk", version: null }],
  "a range": [(tx) => tx.list("t/"), (memory) => memory.put("t/0", 0), { via: "range", key: "t/0", found_by: "t/" }],
  "an empty range": [(tx) => tx.list("u/"), (memory) => memory.put("u/0", 0), { via: "range" }],
  "a page of a range": [(tx) => tx.list("t/", { limit: 1 }), (memory) => memory.put("t/0", 0), { via: "range" }],
  "that another page follows": [
    (tx) => tx.list("t/", { limit: 2 }),
    (memory) => memory.delete("t/3"),
    { via: "range" },
  ],
  "a hit": [(tx) => tx.search("milk"), (memory) => memory.put("t/1", "tea"), { via: "key", key: "t/1" }],
  "an empty search": [
    (tx) => tx.search("green tea"),
    (memory) => memory.put("x", "Tea, green"),
    { via: "search", key: "x", found_by: "green tea" },
  ],
  "a substring search": [
    (tx) => tx.search("rea", { mode: "substring" }),
    (memory) => memory.append("x", "cream"),
    { via: "search" },
  ],
  "a tool": [
    (tx) => tx.tool("mail"),
    (memory) => memory.transact((tx) => tx.putTool("mail", 2)),
    { anomaly: "phantom_tool", via: "tool", key: "mail" },
  ],
  "the list of tools": [
    (tx) => tx.tools(),
    (memory) => memory.transact((tx) => tx.putTool("new", 2)),
    { anomaly: "phantom_tool", key: "new" },
  ],
  "an effect's own tool": [
    (tx) => tx.effect("mail"),
    (memory) => memory.transact((tx) => tx.putTool("mail", 2)),
    { via: "tool" },
  ],
};

describe.for(Object.entries(STALE))("a change to %s", ([, [read, change, expected]]) => {
  const run = async (seams) => {
    const memory = await openFilled({ "t/1": "milk", "t/2": "bread", "t/3": "eggs" }, {}, seams);
    const tx = await memory.begin();
    await read(tx);
    await change(await memory.reopen({ agent: "bob" }));
    tx.put("answer", 1);
    return [await conflictOf(tx), await memory.get("answer")];
  };
  test("fails the commit, and the conflict says what changed and who changed it", async () => {
    expect(await run()).toMatchObject([{ changes: [{ ...expected, agent: "bob", op: "op2" }] }, undefined]);
  });
  test("control: with no validation, it commits", async () => expect(await run(UNGUARDED)).toEqual([null, 1]));
});

test.for(
  Object.entries({
    "another key": [(tx) => tx.get("t/1"), (memory) => memory.put("t/10", 0)],
    "a key beside the range": [(tx) => tx.list("t/"), (memory) => memory.put("t0", 0)],
    "a key past the page": [(tx) => tx.list("t/", { limit: 1 }), (memory) => memory.put("t/3", 0)],
    "a row that does not match": [(tx) => tx.search("milk"), (memory) => memory.put("x", "buttermilk")],
    "a match outside the prefix": [(tx) => tx.search("milk", { prefix: "t/" }), (memory) => memory.put("x", "milk")],
    "a key that was overwritten blindly": [(tx) => tx.get("t/1"), (memory) => memory.put("answer", 0)],
    "a tool, for a listing of all keys": [(tx) => tx.list(), (memory) => memory.transact((tx) => tx.putTool("t/1", 0))],
  }),
)("a change to %s is no conflict", async ([, [read, change]]) => {
  const memory = await openFilled({ "t/1": "milk", "t/2": "bread", "t/3": "eggs" });
  const tx = await memory.begin();
  await read(tx);
  await change(memory);
  tx.put("answer", 1);
  expect(await tx.commit()).toEqual({ op: "op3", version: 3 });
  await expectConsistent(memory);
});

test("a read-only transaction never conflicts", async () => {
  const memory = await openFilled({ k: "milk" });
  const tx = await memory.begin();
  await tx.get("k");
  await memory.put("k", "tea");
  expect([keysOf(await tx.search("milk")), keysOf(await tx.search("tea")), await tx.commit()]).toEqual([
    ["k"],
    [],
    null,
  ]);
});

test("a tidy-up that saves its old snapshot is refused, and what was written meanwhile stays", async () => {
  const memory = await openFilled({ "m/A": "old" });
  const job = await memory.begin({ agent: "tidy-up" });
  const { items } = await job.list("m/");
  await memory.put("m/B", "added");
  await memory.put("m/A", "edited");
  for (const { key, value } of items) job.put(key, `tidy ${value}`);
  await expect(job.commit()).rejects.toEqual(failure("conflict", /changed "m\/A" from "old" to "edited".*"m\/B"/));
  expect(await contentsOf(memory)).toEqual({ "m/A": "edited", "m/B": "added" });
});

test("of two agents who search, find nothing and add the same fact, the second runs again and finds it", async () => {
  const memory = await open();
  const bothSearched = barrier(2);
  const add = (agent) =>
    memory.transact({ agent }, async (tx) => {
      const { hits } = await tx.search("The user likes tea.");
      await bothSearched();
      if (hits.length === 0) tx.put(`facts/${agent}`, "The user likes tea.");
      return hits.length;
    });
  expect((await Promise.all([add("ann"), add("bob")])).sort()).toEqual([0, 1]);
  expect(keysOf(await memory.list())).toHaveLength(1);
});

test("a conflict over many keys lists some, and says that there are more", async () => {
  const memory = await open();
  const tx = await memory.begin();
  await tx.list();
  await memory.transact((other) => {
    for (let index = 0; index < 25; index++) other.put(`k${index}`, "x".repeat(5000));
  });
  tx.put("answer", 1);
  const { changes, truncated, explanation } = await conflictOf(tx);
  expect([changes.length, truncated, changes[0].new_value.length]).toEqual([20, true, 5000]);
  expect(explanation).toMatch(/^.{0,8000}5 more keys changed\.$/);
});

test("transact gives the callback the last conflict, and gives up after maxAttempts", async () => {
  const memory = await openFilled({ k: 0 });
  const observed = [];
  const doomed = memory.transact({ maxAttempts: 3 }, async (tx) => {
    observed.push([tx.attempt, tx.lastConflict?.changes[0].new_value]);
    tx.put("k", await tx.get("k"));
    // From inside a turn, this must not wait for that turn's end.
    await memory.transact((inner) => inner.increment("k"));
  });
  await expect(doomed).rejects.toEqual(failure("conflict", /3 attempts/));
  expect(observed).toEqual([
    [1, undefined],
    [2, 1],
    [3, 2],
  ]);
  expect(await memory.sql("SELECT * FROM leases WHERE kind = 'turn'")).toEqual([]);
});

test("a throw, an abort or another transaction's conflict commits nothing, and is not retried", async () => {
  const memory = await openFilled({ k: 0 });
  const stopping = new AbortController();
  let runs = 0;
  const endings = [
    [() => Promise.reject(new Error("boom")), /boom/],
    [() => memory.put("k", 1, { ifVersion: null }), /Nothing was written/],
    [(tx) => tx.put("k", 1, { ifVersion: 9 }), /Nothing was written/],
    [(tx) => tx.expect("k", null), /Nothing was written/],
    [(tx) => tx.append("k", 1), /Cannot append/],
    [() => stopping.abort(new Error("stopped")), /stopped/],
  ];
  for (const [end, message] of endings) {
    const work = memory.transact({ signal: stopping.signal }, (tx) => {
      runs++;
      tx.put("other", 1);
      return end(tx);
    });
    await expect(work).rejects.toThrow(message);
  }
  expect([runs, await contentsOf(memory)]).toEqual([endings.length, { k: 0 }]);
});

test("a write after the end of a transaction is an error, not a lost write", async () => {
  const memory = await open();
  const leaked = await memory.transact((tx) => tx);
  expect(() => leaked.put("k", 1)).toThrow(failure("transaction_ended"));
  await expect(leaked.get("k")).rejects.toEqual(failure("transaction_ended"));
  const tx = await memory.begin();
  tx.increment("n");
  await tx.commit();
  await expect(tx.commit()).rejects.toEqual(failure("transaction_ended"));
  expect(await memory.get("n")).toBe(1);
});

async function runEightAgents(keyOf, work, seams) {
  const first = await open({}, seams);
  const allRead = barrier(8);
  let attempts = 0;
  const agents = await Promise.all(Array.from({ length: 8 }, () => first.reopen({}, seams)));
  const runs = agents.map((memory, index) =>
    memory.transact(async (tx) => {
      attempts++;
      await work(tx, keyOf(index));
      await allRead();
    }),
  );
  await Promise.all(runs);
  await expectConsistent(first);
  return { attempts, contents: await contentsOf(first) };
}
const addOne = async (tx, key) => tx.put(key, ((await tx.get(key)) ?? 0) + 1);

test("eight agents on one key take turns after their conflict, and need 15 attempts", async () => {
  // With the clock stopped, no lease runs out on a slow machine.
  const driver = shiftedClock({ stoppedAt: 1e12, offset: 0 });
  expect(await runEightAgents(() => "n", addOne, { driver })).toEqual({ attempts: 15, contents: { n: 8 } });
});

test("agents on disjoint keys, and appends and increments of one key, never retry", async () => {
  expect((await runEightAgents((index) => `n${index}`, addOne)).attempts).toBe(8);
  const { attempts, contents } = await runEightAgents(String, (tx, name) => [
    tx.increment("n"),
    tx.append("log", name),
  ]);
  expect([attempts, contents.n, contents.log.sort().join("")]).toEqual([8, 8, "01234567"]);
});

test("a newcomer waits for the agent whose turn it is, until that agent's lease runs out", async () => {
  const clock = { stoppedAt: 1e12, offset: 0 };
  const holding = signalled();
  const waiting = signalled();
  const release = signalled();
  const memory = await openFilled({ n: 0 }, {}, { driver: shiftedClock(clock) });
  const stalled = memory.transact(async (tx) => {
    await addOne(tx, "n");
    if (tx.attempt === 1) await memory.increment("n");
    if (tx.attempt === 2) await Promise.all([holding.fire(), release]);
  });
  await holding;
  const pause = async () => void (await Promise.all([waiting.fire(), new Promise(setImmediate)]));
  const newcomer = (await memory.reopen({}, { driver: shiftedClock(clock), pause })).transact((tx) => addOne(tx, "n"));
  await waiting;
  expect(await memory.get("n")).toBe(1);
  clock.offset = 3_600_000;
  await newcomer;
  expect(await memory.get("n")).toBe(2);
  release.fire();
  await stalled;
  expect(await memory.get("n")).toBe(3);
});

test("a second commit under an idempotency key writes nothing, and returns the first one's result", async () => {
  const memory = await open();
  const both = barrier(2);
  let runs = 0;
  const pay = (name) =>
    memory.transact({ idempotencyKey: "order 7" }, async (tx) => {
      runs++;
      tx.increment("paid", 10);
      await both();
      return { by: name };
    });
  const [first, second] = await Promise.all([pay("ann"), pay("bob")]);
  expect([second, await pay("cy"), runs, await memory.get("paid")]).toEqual([first, first, 2, 10]);
});

test("an idempotency key also keeps a decision to write nothing, and its result must be JSON", async () => {
  const memory = await openFilled({ funds: 0 });
  const withdraw = () =>
    memory.transact({ idempotencyKey: "w1" }, async (tx) =>
      (await tx.get("funds")) > 0 ? tx.increment("funds", -1) : "refused",
    );
  await withdraw();
  await memory.put("funds", 5);
  expect([await withdraw(), await memory.get("funds")]).toEqual(["refused", 5]);
  await expect(memory.transact({ idempotencyKey: "w2" }, (tx) => [tx.put("funds", 0), new Date()])).rejects.toEqual(
    failure("invalid_value", /idempotencyKey/),
  );
  expect((await memory.history()).map(({ id }) => id)).toEqual(["op1", "op3"]);
  await expectConsistent(memory);
});

const CHANGES = {
  key: (memory) => memory.put("k", 1),
  tool: (memory) => memory.transact((tx) => tx.putTool("mail", 2)),
  retraction: (memory) => memory.retract("op1"),
};

test.for([
  ["key", {}, true, "retried", 1],
  ["key", {}, false, "aborted", 1],
  ["key", {}, undefined, "approval_required", 0],
  ["key", { require_approval_at_or_below: "l0" }, false, "retried", 0],
  ["key", { abort_at_or_below: "l1" }, true, "aborted", 0],
  ["tool", {}, false, "retried", 0],
  ["tool", { require_approval_at_or_below: "l2" }, false, "aborted", 1],
  ["retraction", {}, true, "aborted", 0],
  ["retraction", undefined, false, "retried", 0],
])(
  "a changed %s under the policy %j, with the answer %s, is %s",
  async ([change, policy, answer, outcome, questions]) => {
    const asked = [];
    const approve =
      answer === undefined ? undefined : async (conflict) => asked.push(conflict.changes[0].key) > 0 && answer;
    const memory = await openFilled({ k: 0 }, { policy, approve });
    const work = memory.transact(async (tx) => {
      await Promise.all([tx.get("k"), tx.tool("mail")]);
      if (tx.attempt === 1) await CHANGES[change](memory);
      tx.put("answer", tx.attempt);
      return "retried";
    });
    expect([await work.catch(({ code }) => code), asked.length]).toEqual([outcome, questions]);
    expect(await memory.get("answer")).toBe(outcome === "retried" ? 2 : undefined);
  },
);

test("a short lock is waited out, a long one is a retryable error, and the next write works", async () => {
  const memory = await open();
  const impatient = await memory.reopen({ lockTimeout: 20 });
  const holding = signalled();
  const release = signalled();
  const maintenance = (await memory.reopen()).driver.write(function* () {
    holding.fire();
    yield release;
  });
  await holding;
  const patient = memory.put("a", 1);
  await expect(impatient.put("b", 1)).rejects.toEqual(failure("store_locked", /try again/));
  expect(await memory.get("a")).toBeUndefined();
  release.fire();
  await Promise.all([maintenance, patient]);
  await impatient.put("b", 2);
  expect(await contentsOf(memory)).toEqual({ a: 1, b: 2 });
});

test("writes that are not awaited land in the order of their calls", async () => {
  const memory = await open();
  const items = Array.from({ length: 30 }, (_, index) => index);
  await Promise.all(items.map((item) => memory.append("log", item)));
  expect(await memory.get("log")).toEqual(items);
});

import { SessionRunner } from "@noclobber/memory/internal";
import { describe, expect, test } from "vitest";
import { barrier, contentsOf, expectConsistent, failure, open, openFilled } from "../testing/fixtures.js";
import { MAX_KEYS } from "./read-set.js";
import { mergeSessionStates } from "./state.js";

const saved = (session) => JSON.parse(JSON.stringify(session));
const refusalOf = (promise) =>
  promise.then(
    () => expect.unreachable("It was written."),
    (error) => error,
  );
const statuses = async (promises) => (await Promise.allSettled(promises)).map(({ status }) => status);

describe("the key rule", () => {
  async function overwrite(seams) {
    const memory = await openFilled({ plan: { steps: ["a"], owner: "ann" } });
    const ann = new SessionRunner(memory, { agent: "ann" }, seams);
    await ann.get("plan");
    await memory.put("plan", { steps: ["a", "b"], owner: "bob" }, { agent: "bob" });
    const error = await ann.put("plan", { steps: ["a", "c"] }).then(
      () => null,
      (thrown) => thrown,
    );
    return { error, plan: await memory.get("plan") };
  }

  test("a write over another's change is refused, with who changed what", async () => {
    const { error, plan } = await overwrite({});
    expect(plan.steps).toEqual(["a", "b"]);
    expect(error.code).toBe("conflict");
    expect(error.message).toMatchInlineSnapshot(`
      "Nothing was written. "plan" was changed by "bob" (now version 2). The difference:
      + .steps item 2: "b"
      - .owner: "ann"
      + .owner: "bob"
      It now holds: {"steps":["a","b"],"owner":"bob"}
      Read that key, then work your change into what is there, and write again."
    `);
    expect(error.conflict.changes).toMatchObject([
      { key: "plan", via: "key", agent: "bob", version: 2, new_value: plan },
    ]);
  });

  test("control: without it, the change is lost", async () => {
    expect(await overwrite({ isAsRead: () => true })).toEqual({ error: null, plan: { steps: ["a", "c"] } });
  });

  test("a key that was read by get, list or search can be replaced, and one that was not cannot", async () => {
    const memory = await openFilled({ a: 1, "b/1": 2, c: "green tea", d: 4 });
    const session = memory.session({ agent: "ann" });
    await Promise.all([session.get("a"), session.list("b/"), session.search("tea")]);
    expect(await session.put("a", 10)).toEqual({ op: expect.any(String), version: 2, notices: [] });
    await Promise.all([session.delete("b/1"), session.put("c", 30), session.put("new", 5)]);
    await expect(session.put("d", 0)).rejects.toEqual(failure("conflict", /not read "d".*holds: 4/));
    await expect(session.delete("d")).rejects.toEqual(failure("conflict"));
    expect(await contentsOf(memory)).toEqual({ a: 10, c: 30, d: 4, new: 5 });
    await expectConsistent(memory);
  });

  test("a key that another has deleted is not brought back unseen", async () => {
    const memory = await openFilled({ a: 1 });
    const session = memory.session();
    await session.get("a");
    await memory.delete("a", { agent: "bob" });
    await expect(session.put("a", 2)).rejects.toEqual(failure("conflict", /"a" was deleted by "bob"/));
    await session.get("a");
    await session.put("a", 2);
  });

  test("append, increment and an explicit version need no read, and are no read", async () => {
    const memory = await openFilled({ list: [1], count: 1, a: 1 });
    const session = memory.session();
    await Promise.all([session.append("list", 2), session.increment("count"), session.put("a", 2, { ifVersion: 1 })]);
    await expect(session.put("a", 3, { ifVersion: 1 })).rejects.toEqual(failure("conflict", /- 1\n\+ 2/));
    session.beginTurn();
    await expect(session.put("list", [])).rejects.toEqual(failure("conflict"));
    expect(await contentsOf(memory)).toEqual({ list: [1, 2], count: 2, a: 2 });
  });

  test("another stale read gives one notice, and no refusal", async () => {
    const memory = await openFilled({ a: 1, b: 1 });
    const session = memory.session();
    await session.list();
    await memory.put("a", 2, { agent: "bob" });
    await memory.delete("b");
    expect((await session.put("c", 1)).notices).toEqual([
      '"a" has been changed by "bob" since you read it.',
      '"b" has been deleted since you read it.',
    ]);
    expect((await session.put("d", 1)).notices).toEqual([]);
    await expect(session.put("a", 3)).rejects.toEqual(failure("conflict"));
  });
});

describe("the search rule", () => {
  async function addSameFact(seams) {
    const memory = await open();
    const allSearched = barrier(4);
    const add = async (agent) => {
      const session = new SessionRunner(await memory.reopen(), { agent }, seams);
      expect((await session.search("Ann tea", { prefix: "facts/" })).hits).toEqual([]);
      await allSearched();
      await session.put(`facts/${agent}`, "Ann likes tea");
    };
    const outcomes = await Promise.allSettled(["a", "b", "c", "d"].map(add));
    return { facts: Object.keys(await contentsOf(memory)), errors: outcomes.flatMap(({ reason }) => reason ?? []) };
  }

  test("four agents that search, find nothing and add the same fact make one", async () => {
    const { facts, errors } = await addSameFact({});
    expect(facts).toHaveLength(1);
    expect(errors).toEqual(Array(3).fill(failure("conflict", /search for "Ann tea" would now find.*Ann likes tea/)));
  });

  test("control: without it, they make four", async () => {
    expect((await addSameFact({ searchesToCheck: () => [] })).facts).toHaveLength(4);
  });

  test("it leaves alone other prefixes, replacements, changed hits, own keys, and keys read since", async () => {
    const memory = await openFilled({ "facts/1": "tea", "facts/other": "milk" });
    const session = memory.session();
    await session.search("tea", { prefix: "facts/" });
    await session.get("facts/other");
    await memory.put("facts/1", "more tea");
    await session.put("facts/2", "tea");
    await session.put("facts/3", "tea");
    await memory.put("facts/bob", "tea");
    await session.put("notes/1", "tea");
    await session.put("facts/other", "tea");
    await expect(session.put("facts/4", "tea", { ifVersion: null })).rejects.toEqual(failure("conflict", /facts\/bob/));
    await expect(session.append("facts/4", "tea")).rejects.toEqual(failure("conflict"));
    await session.get("facts/bob");
    await session.put("facts/4", "tea");
  });
});

describe("what counts as a read", () => {
  test("a refused write is refused again, until the key is read", async () => {
    const memory = await openFilled({ a: 1 });
    const session = memory.session();
    for (const _ of [1, 2]) await expect(session.put("a", 2)).rejects.toEqual(failure("conflict", /Read that key/));
    await session.get("a");
    await session.put("a", 2);
  });

  test("of parallel puts after one read, one is written", async () => {
    const session = (await openFilled({ a: [] })).session();
    await session.get("a");
    const [first, ...others] = ["x", "y", "z"].map((item) => session.put("a", [item]));
    const errors = await Promise.all(others.map(refusalOf));
    await first;
    expect(errors).toEqual(Array(2).fill(failure("conflict", /changed by another call of yours/)));
  });

  test("a read does not cover a write that was called before the read ended", async () => {
    const session = (await openFilled({ a: 1 })).session();
    expect(await statuses([session.step(() => session.get("a")), session.put("a", 2)])).toEqual([
      "fulfilled",
      "rejected",
    ]);
  });

  test("with turns, a step's read, a conflict and an own put all count from the next turn", async () => {
    const memory = await openFilled({ a: 1, b: 1 });
    const session = memory.session();
    session.beginTurn(1);
    await session.step(() => session.get("a"));
    await session.put("c", 1);
    session.beginTurn(1);
    for (const key of ["a", "b", "b", "c"])
      await expect(session.put(key, 2)).rejects.toEqual(failure("conflict", /Now work/));
    session.beginTurn(2);
    for (const key of ["a", "b", "c"]) await session.put(key, 3);
    expect(await contentsOf(memory)).toEqual({ a: 3, b: 3, c: 3 });
  });

  test("a conflict that had no room for the change never counts, but a small change to a large value does", async () => {
    const text = Array.from({ length: 2000 }, (_, line) => `line ${line}\n`).join("");
    const memory = await openFilled({ a: text });
    const session = memory.session();
    for (const _ of [1, 2]) {
      session.beginTurn();
      await expect(session.put("a", "")).rejects.toEqual(failure("conflict", /Read that key/));
    }
    await session.get("a");
    await memory.put("a", text.replace("line 1500\n", "new\n"));
    const { message } = await refusalOf(session.put("a", ""));
    expect(message).toContain('- line 1501: "line 1500\\n"\n+ line 1501: "new\\n"');
    expect(message.length).toBeLessThan(300);
    session.beginTurn();
    await session.put("a", "");
  });

  test("a value that only a step's code saw does not let the model replace it", async () => {
    const memory = await openFilled({ a: [1], b: [1] });
    const session = memory.session();
    session.beginTurn();
    await session.update("a", (list) => [...list, 2]);
    await session.step(async () => session.put("b", [...(await session.get("b")), 2]));
    session.beginTurn();
    expect(await statuses([session.put("a", []), session.put("b", [])])).toEqual(["rejected", "rejected"]);
  });
});

describe("steps", () => {
  test("three agents that each make three parallel steps or updates keep all nine writes", async () => {
    const memory = await open();
    const sessions = await Promise.all(
      ["a", "b", "c"].map(async (agent) => (await memory.reopen()).session({ agent })),
    );
    const add = (session, item) => [
      session.update("updated", (list = []) => [...list, item]),
      session.step(async () => session.put("stepped", [...((await session.get("stepped")) ?? []), item])),
    ];
    await Promise.all(
      sessions.flatMap((session, index) => [0, 1, 2].flatMap((call) => add(session, 3 * index + call))),
    );
    for (const list of Object.values(await contentsOf(memory)))
      expect(list.sort()).toEqual([0, 1, 2, 3, 4, 5, 6, 7, 8]);
    await expectConsistent(memory);
  });

  test("a step commits all of its writes or none, and so does one inside it", async () => {
    const memory = await openFilled({ taken: 1 });
    const session = memory.session();
    const both = async () => {
      await session.put("a", 1);
      await session.put("taken", 2);
    };
    await expect(session.step(both)).rejects.toEqual(failure("conflict"));
    await session.step(async () => {
      await refusalOf(session.step(both));
      await session.append("list", 1);
      expect(await session.get("list")).toEqual([1]);
      await session.put("list", [2]);
      void session.put("not awaited", 1);
    });
    expect(await contentsOf(memory)).toEqual({ taken: 1, list: [2], "not awaited": 1 });
  });

  test("an append does not let the same step replace the list", async () => {
    const session = (await openFilled({ list: [1] })).session();
    const step = session.step(() => Promise.all([session.append("list", 2), session.put("list", [])]));
    await expect(step).rejects.toEqual(failure("conflict", /holds: \[1\]/));
  });

  test("a step with one attempt runs once, and its conflict is written for the model", async () => {
    const memory = await openFilled({ a: 1 });
    const session = memory.session();
    let runs = 0;
    const overtaken = async () => {
      runs++;
      const value = await session.get("a");
      await memory.put("a", 5, { agent: "bob" });
      await session.put("a", value + 1);
    };
    await expect(session.step(overtaken, { maxAttempts: 1 })).rejects.toEqual(
      failure("conflict", /"bob".*\n- 1\n\+ 5/),
    );
    expect(runs).toBe(1);
  });

  test("a difference from a value that only a step's code saw does not count as the model's read", async () => {
    const text = "line\n".repeat(2000);
    const memory = await openFilled({ a: text });
    const session = memory.session();
    session.beginTurn();
    const overtaken = async () => {
      await session.get("a");
      await memory.put("a", `${text}more`);
      await session.put("a", "");
    };
    await expect(session.step(overtaken, { maxAttempts: 1 })).rejects.toEqual(failure("conflict"));
    session.beginTurn();
    await expect(session.put("a", "")).rejects.toEqual(failure("conflict"));
  });

  test("a repeat under an idempotency key writes nothing, though the rules would refuse it now", async () => {
    const memory = await open();
    const commit = (session) => session.commitStep(() => session.put("a", 1), { idempotencyKey: "call" });
    const { receipt } = await commit(memory.session());
    expect((await commit(memory.session())).receipt).toEqual({ ...receipt, repeated: true });
  });

  test("an approved step cannot read a key that another has changed since the agent read it", async () => {
    const memory = await openFilled({ order: 20, own: 1, unread: 1 });
    const session = memory.session();
    await session.items(["order", "own"]);
    await Promise.all([memory.put("order", 2000), memory.put("unread", 2), session.increment("own")]);
    const approved = (read) =>
      session.step(() => {
        session.markApproved();
        return read();
      });
    expect(await approved(() => Promise.all([session.get("own"), session.get("unread")]))).toEqual([2, 2]);
    for (const read of [() => session.get("order"), () => session.list(), () => session.update("order", () => 0)])
      await expect(approved(read)).rejects.toEqual(failure("conflict", /- 20\n\+ 2000/));
  });

  test("bad input is refused as such, and the session goes on", async () => {
    const session = (await openFilled({ a: 1 })).session();
    await expect(session.put("a", 1n)).rejects.toEqual(failure("invalid_value"));
    await expect(session.put("", 1)).rejects.toEqual(failure("invalid_key"));
    await expect(session.put("a", 1, { ifVersion: "1" })).rejects.toEqual(failure("invalid_option"));
    await expect(session.put("a", 1, { version: 1 })).rejects.toEqual(failure("invalid_option"));
    await expect(session.step(5)).rejects.toEqual(failure("invalid_option"));
    await session.put("b", 1);
  });
});

describe("state", () => {
  test("it carries reads, searches and the agent to another connection, and holds no values", async () => {
    const memory = await openFilled({ a: "secret", b: 1 });
    const first = memory.session({ agent: "ann" });
    await Promise.all([first.items(["a", "b"]), first.search("tea")]);
    expect(JSON.stringify(first)).not.toContain("secret");
    await memory.put("b", "tea");
    const session = (await memory.reopen()).session({ state: saved(first) });
    expect(await statuses([session.put("a", 2), session.put("b", 2)])).toEqual(["fulfilled", "rejected"]);
    await memory.put("fact", "tea");
    await expect(session.put("c", 1)).rejects.toEqual(failure("conflict", /search for "tea"/));
    expect(await memory.items(["a"])).toMatchObject([{ agent: "ann" }]);
  });

  test("damage to any character of it is refused, and so is a newer version", async () => {
    const memory = await openFilled({ a: 1 });
    const session = memory.session();
    await Promise.all([session.get("a"), session.search("tea")]);
    const text = JSON.stringify(session);
    const damaged = [...text.matchAll(/\w/g)].flatMap(({ index }) => {
      try {
        return [JSON.parse(`${text.slice(0, index)}${text[index] === "0" ? "1" : "0"}${text.slice(index + 1)}`)];
      } catch {
        return [];
      }
    });
    expect(damaged.length).toBeGreaterThan(50);
    for (const state of [...damaged, {}, [], 5, false, text])
      expect(() => memory.session({ state })).toThrow(failure("invalid_session"));
    expect(() => memory.session({ state: { ...saved(session), version: 2 } })).toThrow(failure("unsupported_version"));
  });

  test("state from another store or scope is refused, though the key there looks as it was read", async () => {
    const memory = await openFilled({ a: 1 });
    const session = memory.session();
    await session.get("a");
    const scope = memory.scope("acme");
    await scope.put("a", 1);
    for (const other of [await openFilled({ a: 1 }), scope]) {
      const restored = other.session({ state: saved(session) });
      for (const use of [() => restored.put("a", 2), () => restored.get("a"), () => restored.append("b", 1)])
        await expect(use()).rejects.toEqual(failure("invalid_session", /another store or scope/));
      expect(await contentsOf(other)).toEqual({ a: 1 });
      const native = other.session();
      await native.get("a");
      expect(() => mergeSessionStates(saved(session), saved(native))).toThrow(failure("invalid_session"));
    }
  });

  test("the same version of another value, as after a restore from a backup, is not taken for the one that was read", async () => {
    const memory = await openFilled({ a: "now" });
    const session = memory.session();
    session.noteReads([{ key: "a", item: { version: 1, value: "before the restore" } }]);
    await expect(session.put("a", "blind")).rejects.toEqual(failure("conflict", /It now holds: "now"/));
  });

  test("a read whose version is no longer kept gives a conflict with the whole value", async () => {
    const memory = await openFilled({ a: "old", b: "old" });
    const session = memory.session();
    await session.list();
    await memory.purge(["a", "b"]);
    await memory.put("a", "new");
    await expect(session.put("a", 1)).rejects.toEqual(failure("conflict", /It now holds: "new"/));
    await expect(session.put("b", 1)).rejects.toEqual(failure("conflict", /absent now/));
  });

  test("its size is bounded, and what it forgot gives a conflict", async () => {
    const keys = Array.from({ length: 2 * MAX_KEYS }, (_, index) => `k/${String(index).padStart(4, "0")}`);
    const memory = await openFilled(Object.fromEntries(keys.map((key) => [key, 1])));
    const first = memory.session();
    await first.list();
    for (let index = 0; index < 50; index++) await first.search(`word${index}`);
    expect(JSON.stringify(first).length).toBeLessThan(70_000);
    await memory.delete(keys[1]);
    const session = memory.session({ state: saved(first) });
    const writes = [keys[0], keys[1], keys.at(-1), "fresh"].map((key) => session.put(key, 2));
    expect(await statuses(writes)).toEqual(["rejected", "rejected", "fulfilled", "fulfilled"]);
  });

  test("the states of parallel calls merge in either order", async () => {
    const memory = await openFilled({ a: 1, b: 1, c: 1 });
    const start = memory.session();
    await start.get("c");
    start.beginTurn(1);
    const branch = async (call) => {
      const session = memory.session({ state: saved(start) });
      await session.step(call);
      return saved(session);
    };
    const states = [
      saved(start),
      await branch((branchSession) => branchSession.get("a")),
      await branch((branchSession) => branchSession.put("c", 2)),
    ];
    for (const order of [states, states.toReversed()]) {
      const session = memory.session({ state: order.reduce(mergeSessionStates, undefined) });
      const mayWrite = (key) =>
        session
          .step(() =>
            session.put(key, 0).then(
              () => Promise.reject(true),
              () => false,
            ),
          )
          .catch((allowed) => allowed);
      expect(await mayWrite("a")).toBe(false);
      session.beginTurn(2);
      expect([await mayWrite("a"), await mayWrite("b"), await mayWrite("c")]).toEqual([true, false, true]);
    }
  });
});

test("a write that a session refuses is in the log of conflicts once, whether or not its step catches that", async () => {
  const memory = await openFilled({ plan: "draft" });
  const ann = new SessionRunner(memory, { agent: "ann" });
  await ann.get("plan");
  const { op } = await memory.put("plan", "final", { agent: "bob" });
  await refusalOf(ann.put("plan", "mine"));
  await ann.step(() => refusalOf(ann.put("plan", "mine")));
  await refusalOf(ann.commitStep(() => ann.put("plan", "mine"), { idempotencyKey: "call 1" }));
  await refusalOf(ann.commitStep(() => Promise.reject(new Error("no conflict")), { idempotencyKey: "call 2" }));
  const logged = { agent: "ann", keys: ["plan"], lost_to: [{ agent: "bob", op }] };
  expect(await memory.conflicts()).toMatchObject([logged, logged, logged]);
});

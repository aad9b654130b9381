import { noteShown, readLog, restoreVersion, undo } from "@noclobber/memory/internal";
import { onPostgres, wordEmbedder } from "@noclobber-tooling/testing/stores";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { contentsOf, expectConsistent, failure, keysOf, open, openFilled, shiftedClock } from "../testing/fixtures.js";

const HOUR = 3_600_000;
const copy = (memory, agent, from, to) => memory.transact({ agent }, async (tx) => tx.put(to, await tx.get(from)));

async function openWithClock(options) {
  const clock = { offset: 0 };
  return Object.assign(await open(options, { driver: shiftedClock(clock) }), { clock });
}

/**
 * A store in which a rogue agent has written two keys. Ann's append read neither, and Bob has copied the rogue's value.
 */
async function openWithRogueWrites(options) {
  const memory = await openFilled({ plan: "right", notes: [] }, options);
  await memory.put("plan", "wrong", { agent: "rogue" });
  await memory.append("notes", "lie", { agent: "rogue" });
  await memory.append("notes", "fact", { agent: "ann" });
  await copy(memory, "bob", "plan", "summary");
  return memory;
}

describe("undoing an agent", () => {
  test("takes its commits and those that read them, says whose they are, and leaves the rest", async () => {
    const memory = await openWithRogueWrites();
    expect((await undo(memory, { by: "rogue" })).ops).toMatchObject([
      { op: "op2", agent: "rogue", keys: ["plan"], is_asked: true },
      { op: "op3", agent: "rogue", keys: ["notes"], is_asked: true },
      { op: "op5", agent: "bob", keys: ["summary"], is_asked: false },
    ]);
    expect(await contentsOf(memory)).toEqual({ plan: "right", notes: ["fact"] });
    await expect(undo(memory, { by: "rogue" })).rejects.toEqual(failure("not_found", /latest commits are by "ann"/));
    await expectConsistent(memory);
  });

  test("can refuse to take others' work, or leave it in place", async () => {
    const memory = await openWithRogueWrites();
    const before = await contentsOf(memory);
    expect(await undo(memory, { by: "rogue" }, { others: "refuse" })).toMatchObject({ op: null });
    expect(await contentsOf(memory)).toEqual(before);
    expect(await undo(memory, { by: "rogue" }, { others: "keep" })).toMatchObject({
      retracted: ["op2", "op3"],
      kept: [{ op: "op5", agent: "bob" }],
    });
    expect(await contentsOf(memory)).toEqual({ plan: "right", notes: ["fact"], summary: "wrong" });
    // A later undo does not take what was kept.
    expect((await undo(memory, { op: "op1" }, { others: "refuse" })).retracted).toEqual(["op1"]);
  });

  test("from a time on leaves its earlier commits", async () => {
    const memory = await openWithClock();
    await memory.append("notes", "good", { agent: "ann" });
    memory.clock.offset = 5 * HOUR;
    await memory.append("notes", "bad", { agent: "ann" });
    await undo(memory, { by: "ann", since: Date.now() + 3 * HOUR });
    expect(await memory.get("notes")).toEqual(["good"]);
  });

  test("follows what an agent was shown, and not what its server read for it", async () => {
    const memory = await open();
    const { version } = await memory.append("notes", "lie", { agent: "rogue" });
    await memory.append("notes", "fact");
    for (const [agent, shown] of Object.entries({ ann: 0, bob: version })) {
      await memory.transact({ agent }, async (tx) => {
        await tx.get("notes");
        noteShown(tx, "notes", shown);
        tx.append("notes", agent);
      });
    }
    // A purge rewrites what every op has read.
    await memory.purge("other", { scrub: false });
    await undo(memory, { by: "rogue" });
    expect(await memory.get("notes")).toEqual(["fact", "ann"]);
  });
});

describe("undoing an undo", () => {
  test("brings all back, under what was added since, and the agent can be undone again", async () => {
    const memory = await openWithRogueWrites({ embed: wordEmbedder() });
    const { op } = await undo(memory, { by: "rogue" }, { agent: "admin" });
    await memory.append("notes", "later", { agent: "ann" });
    expect(await undo(memory, { op })).toMatchObject({ retracted: [], revived: ["op2", "op3", "op5"] });
    expect(await contentsOf(memory)).toEqual({ plan: "wrong", notes: ["lie", "fact", "later"], summary: "wrong" });
    expect(keysOf(await memory.search("lie", { mode: "text" }))).toEqual(["notes"]);
    await expect(undo(memory, { op })).rejects.toEqual(failure("cannot_retract", /already/));
    await undo(memory, { by: "rogue" });
    expect(await contentsOf(memory)).toEqual({ plan: "right", notes: ["fact", "later"] });
    await expectConsistent(memory);
  });

  test("never overwrites in silence what was built on the undone state", async () => {
    const memory = await openWithRogueWrites();
    await undo(memory, { by: "rogue" }, { agent: "admin" });
    const { ops } = await undo(memory, { by: "admin" }, { dryRun: true });
    await copy(memory, "ann", "plan", "digest");
    const ifOps = ops.map(({ op }) => op);
    await expect(undo(memory, { by: "admin" }, { ifOps })).rejects.toEqual(failure("cannot_retract", /op7/));
    expect((await undo(memory, { by: "admin" }, { others: "refuse" })).ops.at(-1)).toMatchObject({
      agent: "ann",
      action: "undo",
      is_asked: false,
    });
    expect(await memory.get("digest")).toBe("right");
  });

  test("leaves undone what rests on work that was undone since, until that is back", async () => {
    const memory = await openFilled({ a: 1 });
    await copy(memory, "bob", "a", "b");
    const first = await memory.retract("op2");
    const second = await memory.retract("op1");
    await expect(undo(memory, { op: first.op })).rejects.toEqual(failure("cannot_retract", /op2 read what a later/));
    await undo(memory, { op: second.op });
    await undo(memory, { op: first.op });
    expect(await contentsOf(memory)).toEqual({ a: 1, b: 1 });
  });

  test("does not send the cancelled effects, and says so", async () => {
    const memory = await open();
    await memory.transact((tx) => [tx.put("a", 1), tx.effect("mail")]);
    const { op } = await memory.retract("op1");
    expect((await undo(memory, { op })).still_cancelled_effects).toMatchObject([{ id: "op1.1" }]);
    expect(await memory.dispatch(() => {})).toMatchObject({ sent: 0 });
  });

  test("is refused once part of the undone work is pruned", async () => {
    const memory = await openWithClock();
    await memory.put("a", 1, { agent: "ann" });
    memory.clock.offset = 31 * 24 * HOUR;
    await memory.put("b", 1, { agent: "ann" });
    const { op } = await undo(memory, { by: "ann" });
    await memory.prune();
    await expect(undo(memory, { op })).rejects.toEqual(failure("past_retention"));
  });

  test("does not bring back a purged value, and can still be undone after the purge", async () => {
    const memory = await openFilled({ secret: 1, other: 1 });
    const { op } = await undo(memory, { op: (await memory.retract("op1")).op });
    await memory.purge("secret", { scrub: false });
    const again = await undo(memory, { op });
    expect(await contentsOf(memory)).toEqual({});
    await undo(memory, { op: again.op });
    expect(await contentsOf(memory)).toEqual({ other: 1 });
    await expectConsistent(memory);
  });

  const key = fc.constantFrom("list", "p/1", "p/2");
  const write = fc.record({
    agent: fc.constantFrom("ann", "bob", "cy"),
    reads: fc.uniqueArray(fc.oneof(key, fc.constant("p/")), { maxLength: 1 }),
    key,
    kind: fc.constantFrom("put", "delete", "append", "append"),
  });
  const step = fc.oneof(
    { weight: 4, arbitrary: write },
    fc.record({ undoOp: fc.nat() }),
    fc.record({ undoAgent: fc.constantFrom("ann", "bob", "cy") }),
    { weight: 2, arbitrary: fc.record({ undoUndo: fc.nat() }) },
  );

  /** Replays ops from nothing. An op stands only if it is wanted, and its reads are made of the same ops as at first. */
  function replay(ops, isWanted) {
    const values = {};
    const sources = {};
    const standing = new Set();
    for (const op of ops.filter(isWanted)) {
      // A listing reads the keys that it shows, and the deletes of those that it lacks.
      const keysRead = op.reads.flatMap((read) => (read === "p/" ? ["p/1", "p/2"] : [read]));
      const read = JSON.stringify(keysRead.map((readKey) => sources[readKey] ?? []));
      op.read ??= read;
      if (op.read !== read) continue;
      standing.add(op.id);
      sources[op.key] = op.kind === "append" ? [...(sources[op.key] ?? []), op.id] : [op.id];
      if (op.kind === "delete") delete values[op.key];
      else values[op.key] = [...(op.kind === "append" ? (values[op.key] ?? []) : []), op.id];
    }
    return { values, standing };
  }

  test("any run of writes, undos and undos of those ends as a replay of the ops that stand", async () => {
    const coverage = { revived: 0, readers: 0, blocked: 0 };
    const property = fc.asyncProperty(fc.array(step, { minLength: 12, maxLength: 30 }), async (steps) => {
      const memory = await open();
      const ops = [];
      const undos = [];
      const undoneBy = new Map();
      let standing = new Set();

      async function expectUndo(target, going, coming) {
        const after = replay(
          ops,
          ({ id }) => (standing.has(id) && !going.includes(id)) || coming.includes(id),
        ).standing;
        const retracted = [...standing].filter((id) => !after.has(id));
        const revived = coming.filter((id) => after.has(id)).sort((a, b) => a.slice(2) - b.slice(2));
        coverage.blocked += coming.length - revived.length;
        if (retracted.length + revived.length === 0)
          return expect(undo(memory, target)).rejects.toMatchObject({
            code: expect.stringMatching(/not_found|cannot_retract/),
          });
        const report = await undo(memory, target);
        expect(report).toMatchObject({ retracted, revived });
        for (const id of retracted) undoneBy.set(id, report.op);
        for (const id of revived) undoneBy.delete(id);
        undos.push(report);
        coverage.revived += revived.length;
        if (revived.length > 0) coverage.readers += retracted.filter((id) => !going.includes(id)).length;
        standing = after;
      }

      for (const action of steps) {
        if ("key" in action) {
          const id = `op${ops.length + undos.length + 1}`;
          await memory.transact({ agent: action.agent }, async (tx) => {
            for (const read of action.reads) await (read === "p/" ? tx.list(read) : tx.get(read));
            if (action.kind === "delete") tx.delete(action.key);
            else tx[action.kind](action.key, action.kind === "put" ? [id] : id);
          });
          ops.push({ ...action, id });
          standing.add(id);
        } else if ("undoAgent" in action) {
          const agentOps = ops.filter(({ agent }) => agent === action.undoAgent).map(({ id }) => id);
          await expectUndo({ by: action.undoAgent }, agentOps, []);
        } else if ("undoOp" in action && standing.size > 0) {
          const op = [...standing][action.undoOp % standing.size];
          await expectUndo({ op }, [op], []);
        } else if ("undoUndo" in action && undos.length > 0) {
          const earlier = undos[action.undoUndo % undos.length];
          const coming = [...undoneBy].filter(([, by]) => by === earlier.op).map(([id]) => id);
          const isOpen = !earlier.isUndone || coming.length > 0;
          const count = undos.length;
          await expectUndo({ op: earlier.op }, isOpen ? earlier.revived : [], coming);
          earlier.isUndone ||= undos.length > count;
        }
        const replayed = replay(ops, ({ id }) => standing.has(id));
        expect(replayed.standing).toEqual(standing);
        expect(await contentsOf(memory)).toEqual(replayed.values);
      }
      await expectConsistent(memory);
      await memory.close();
    });
    await fc.assert(property, { numRuns: Number(process.env.FC_RUNS ?? (onPostgres() ? 15 : 80)) });
    if (!onPostgres()) expect(Math.min(...Object.values(coverage))).toBeGreaterThan(0);
  });
});

describe("restoring a version", () => {
  test("writes it again, with its choice of text, and a delete too", async () => {
    const memory = await open();
    await memory.put("k", "hidden tea", { text: false });
    await memory.delete("k");
    await memory.put("k", "coffee");
    expect(await restoreVersion(memory, "k", 1)).toMatchObject({ op: "op4", current_version: 3, old_value: "coffee" });
    expect([await memory.get("k"), keysOf(await memory.search("tea"))]).toEqual(["hidden tea", []]);
    await restoreVersion(memory, "k", 2);
    expect(await memory.get("k")).toBeUndefined();
  });

  test("refuses another key's version, and a preview that has gone stale", async () => {
    const memory = await openFilled({ k: 1 });
    await memory.put("other", 1);
    await expect(restoreVersion(memory, "k", 2)).rejects.toEqual(failure("not_found"));
    const { current_version } = await restoreVersion(memory, "k", 1, { dryRun: true });
    await memory.put("k", "unseen");
    await expect(restoreVersion(memory, "k", 1, { ifVersion: current_version })).rejects.toEqual(failure("conflict"));
  });

  test("keeps an expiry that is ahead, and drops one that has passed", async () => {
    const memory = await openWithClock();
    await memory.put("k", 1, { ttl: HOUR });
    expect(await restoreVersion(memory, "k", 1)).toHaveProperty("expires_at");
    memory.clock.offset = 2 * HOUR;
    await restoreVersion(memory, "k", 1);
    expect((await memory.items(["k"]))[0]).not.toHaveProperty("expires_at");
  });
});

describe("the log", () => {
  const opsIn = async (...args) => (await readLog(...args)).commits.map(({ version }) => version);

  test("has each change with the value before it, newest first", async () => {
    const memory = await openWithRogueWrites();
    await memory.retract("op2");
    const { commits } = await readLog(memory);
    expect(commits[0]).toMatchObject({ kind: "retract", change_count: 2 });
    expect(commits[1]).toMatchObject({ op: "op5", retracted_by: "op6" });
    expect(commits[2].changes).toEqual([
      {
        key: "notes",
        is_tool: false,
        kind: "append",
        old_value: ["lie"],
        old_agent: "rogue",
        new_value: ["lie", "fact"],
      },
    ]);
  });

  test("keeps to an agent, a key, prefixes and a time, and pages", async () => {
    const memory = await openWithClock();
    for (const key of ["a", "p/1", "q/1", "a", "p/2"]) {
      await memory.transact({ agent: key[0] }, (tx) => [tx.put(key, 1), tx.increment("all")]);
      memory.clock.offset += HOUR;
    }
    expect(await opsIn(memory, { agent: "p" })).toEqual([5, 2]);
    expect(await opsIn(memory, { key: "all", agent: "a" })).toEqual([4, 1]);
    expect(await opsIn(memory, { since: Date.now() + 2.5 * HOUR })).toEqual([5, 4]);
    const subject = { key: "a", prefixes: ["p/"], limit: 3 };
    const page = await readLog(memory, subject);
    expect(page.commits.map(({ changes }) => changes.map(({ key }) => key))).toEqual([["p/2"], ["a"], ["p/1"]]);
    expect(await readLog(memory, { ...subject, before: page.next_before })).toMatchObject({
      commits: [{ op: "op1" }],
      next_before: null,
    });
  });

  test("shows nothing of a purged key, or of another scope", async () => {
    const memory = await openFilled({ secret: "pin" });
    await memory.scope("acme").put("theirs", "pin");
    await memory.purge("secret", { scrub: false });
    expect(JSON.stringify(await readLog(memory))).not.toMatch(/secret|pin|theirs/);
  });
});

test("a conflict over long values names what differs", async () => {
  const start = "the same start ".repeat(40);
  const memory = await openFilled({ text: `${start}on Monday`, list: [start, "a"] });
  const tx = await memory.begin();
  tx.put("copy", await tx.items(["text", "list"]));
  await memory.put("text", `${start}on Friday`, { agent: "ann" });
  await memory.append("list", "b", { agent: "bob" });
  const { message } = await tx.commit().catch((error) => error);
  expect(message).toMatch(/"ann" \(op2\) changed "text" as follows: - ….*Monday"; \+ ….*Friday"/);
  expect(message).toContain('"bob" (op3) changed "list" as follows: + item 3: "b".');
});

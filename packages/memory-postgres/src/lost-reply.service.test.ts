import { expect, test, vi } from "vitest";
import { APPEND, COMMIT, startProxy } from "./testing/proxy.ts";
import { failure, newStore, open, rewriteStatements } from "./testing/server.ts";

/** A scope's first commit takes the lock, since the scope has no row yet. The default scope always has one. */
const PATHS = {
  "one call": { statement: APPEND, within: (memory) => memory },
  "the lock": { statement: COMMIT, within: (memory) => memory.scope("new") },
};

const isTokenLookup = (text) => text.endsWith("token = ?");
/** The control: a commit that runs again cannot find its own token. */
const NO_TOKEN_LOOKUP = rewriteStatements((text) => (isTokenLookup(text) ? `${text} AND false` : text));

async function startIncrement(path, { options, seams, writeOptions } = {}) {
  const url = newStore();
  const direct = PATHS[path].within(await open(url));
  const proxy = await startProxy(url);
  const memory = PATHS[path].within(await open(proxy.url, options, seams));
  const holding = proxy.hold(PATHS[path].statement);
  const outcome = memory.increment("n", 1, writeOptions).catch((error) => error);
  return { direct, proxy, memory, outcome, held: await holding };
}

test.for(Object.keys(PATHS))("a commit by %s that never reached the server lands once", async (path) => {
  const { direct, outcome, held } = await startIncrement(path);
  held.drop();
  held.cut();
  expect([await outcome, await direct.get("n")]).toEqual([{ op: "op1", version: 1 }, 1]);
});

test.for([
  ["one call", "lands once", {}, 1],
  ["the lock", "lands once", {}, 1],
  ["one call", "lands twice in the control, which does not look first", NO_TOKEN_LOOKUP, 2],
  ["the lock", "lands twice in the control, which does not look first", NO_TOKEN_LOOKUP, 2],
])("a commit by %s whose reply is lost %s", async ([path, , seams, count]) => {
  const { direct, outcome, held } = await startIncrement(path, { seams });
  await held.deliver();
  held.cut();
  expect([(await outcome).version, await direct.get("n")]).toEqual([count, count]);
});

test.for(Object.keys(PATHS))(
  "a commit by %s lands once if a pooler gives its own error in place of the reply",
  async (path) => {
    const { direct, outcome, held } = await startIncrement(path);
    await held.deliver();
    held.cut({ code: "XX000", message: "the connection to the database was closed" });
    expect([await outcome, await direct.get("n")]).toEqual([{ op: "op1", version: 1 }, 1]);
  },
);

test("a lost reply to a call that landed after other commits gives the version that it got", async () => {
  const { direct, outcome, held } = await startIncrement("one call");
  await direct.put("before", 1);
  await held.deliver();
  await direct.put("after", 1);
  held.cut();
  expect([(await outcome).version, await direct.entry("n")]).toEqual([2, { value: 1, version: 2 }]);
});

test("a call that reaches the server after its commit was made again adds nothing", async () => {
  const { direct, outcome, held } = await startIncrement("one call");
  held.cut();
  expect(await outcome).toEqual({ op: "op1", version: 1 });
  await held.deliver();
  expect(await direct.entry("n")).toEqual({ value: 1, version: 1 });
});

// Nothing is written instead of the aborted commit, so no later write makes the server refuse the late call. Only the
// epoch does.
test.for([
  ["is fenced off", "epoch + 1", undefined],
  ["lands in the control, which keeps the epoch", "epoch", 1],
])("a call that reaches the server after its caller was told that it was aborted %s", async ([, nextEpoch, value]) => {
  const aborting = new AbortController();
  const seams = rewriteStatements((text) => {
    if (isTokenLookup(text)) {
      // However slow the machine, the aborted caller is to wait for the outcome.
      vi.useFakeTimers({ toFake: ["setTimeout"] });
      aborting.abort();
      vi.useRealTimers();
    }
    return text.replace("epoch + 1", nextEpoch);
  });
  const { direct, outcome, held } = await startIncrement("one call", {
    seams,
    writeOptions: { signal: aborting.signal },
  });
  held.cut();
  expect(await outcome).toMatchObject({ name: "AbortError" });
  await held.deliver();
  expect(await direct.get("n")).toBe(value);
});

test.for(Object.keys(PATHS))(
  "if the server cannot be asked about a commit by %s, its outcome is unknown, and an idempotency key settles it",
  async (path) => {
    const writeOptions = { idempotencyKey: "one" };
    const { proxy, memory, outcome, held } = await startIncrement(path, {
      options: { lockTimeout: 300 },
      writeOptions,
    });
    await held.deliver();
    proxy.isDown = true;
    proxy.reset();
    expect(await outcome).toEqual(failure("commit_unknown"));
    await expect(memory.increment("n")).rejects.toEqual(failure("store_unreachable", /Nothing was written/));
    proxy.isDown = false;
    expect(await memory.increment("n", 1, writeOptions)).toEqual({ op: "op1", version: 1, repeated: true });
    expect(await memory.get("n")).toBe(1);
  },
);

test.for(Object.keys(PATHS))("a commit by %s whose reply is lost, and whose op is pruned, is unknown", async (path) => {
  const { direct, outcome, held } = await startIncrement(path, { options: { retentionDays: 0, lockTimeout: 60_000 } });
  await held.deliver();
  await direct.put("later", 1);
  await direct.prune();
  held.cut();
  expect(await outcome).toEqual(failure("commit_unknown", /pruned/));
  expect(await direct.get("n")).toBe(1);
});

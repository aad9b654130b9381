import { expect, test } from "vitest";
import { failure, open, openFilled, runInChildProcess, shiftedClock, signalled } from "../testing/fixtures.js";

const drain = async (memory, options) => {
  const inputs = [];
  return { ...(await memory.dispatch(({ input }) => inputs.push(input), options)), inputs };
};
const states = async (memory) => (await memory.effects()).map(({ state }) => state);

test("effects come only from commits, in the order of commits, and once", async () => {
  const memory = await openFilled({ k: 0 });
  const early = await memory.begin();
  const late = await memory.begin();
  const stale = await memory.begin();
  early.effect("mail", "began first");
  late.effect("mail", "began second");
  late.effect("log", { second: "of two" });
  await stale.get("k");
  stale.effect("mail", "stale");
  expect((await drain(memory)).inputs).toEqual([]);
  await late.commit();
  await early.commit();
  await memory.put("k", 1);
  await expect(stale.commit()).rejects.toEqual(failure("conflict"));
  expect(await drain(memory)).toEqual({
    sent: 3,
    blocked: [],
    failed: [],
    inputs: ["began second", { second: "of two" }, "began first"],
  });
  expect((await drain(memory)).inputs).toEqual([]);
  expect((await memory.effects({ after: "op2.1", limit: 1 })).map(({ id }) => id)).toEqual(["op2.2"]);
});

test("a tool that changes after the commit blocks the effects that were planned with it", async () => {
  const memory = await open();
  await memory.transact((tx) => [
    tx.putTool("mail", { version: 1 }),
    tx.putTool("pay", 1),
    tx.effect("pay", "own change"),
  ]);
  await memory.transact(async (tx) => tx.effect("notify", `with ${(await tx.tool("mail")).version}`));
  await memory.transact((tx) => tx.effect("mail", "by name"));
  await memory.transact((tx) => tx.effect("pay", "untouched"));
  await memory.transact((tx) => tx.deleteTool("mail"));
  const { inputs, blocked } = await drain(memory);
  expect(inputs).toEqual(["own change", "untouched"]);
  expect(blocked).toMatchObject([{ id: "op2.1", reason: expect.stringContaining('"mail" changed') }, { id: "op3.1" }]);
  expect(await memory.effects({ state: "blocked" })).toEqual(blocked);

  await memory.resolveEffect("op2.1", "retry");
  await memory.resolveEffect("op3.1", "cancel");
  expect((await drain(memory)).inputs).toEqual(["with 1"]);
  for (const id of ["op2.1", "op3.1", "op9.1"])
    await expect(memory.resolveEffect(id, "retry")).rejects.toEqual(failure("not_found"));
  expect((await memory.history())[1]).toMatchObject({
    tools_read: ["mail", "notify"],
    depends_on: ["op1"],
    write_set: [],
  });
});

test("a handler that throws is tried again under the same key, holds the line, and is parked in the end", async () => {
  const memory = await open();
  await memory.transact((tx) => ["flaky", "broken", "fine"].map((name) => tx.effect(name)));
  const calls = [];
  const handler = ({ name, attempts, idempotency_key }) => {
    calls.push([name, idempotency_key]);
    if (name === "broken" || (name === "flaky" && attempts === 1)) throw new Error("refused \0");
  };
  const report = await memory.dispatch(handler, { maxAttempts: 2 });
  expect(calls.map(([name]) => name)).toEqual(["flaky", "flaky", "broken", "broken", "fine"]);
  expect(new Set(calls.map(([, key]) => key)).size).toBe(3);
  expect(report).toMatchObject({ sent: 2, failed: [{ name: "broken", reason: expect.stringContaining("refused") }] });
  expect(await states(memory)).toEqual(["sent", "failed", "sent"]);
});

test("a second dispatcher waits for the first, and takes over when its lease runs out", async () => {
  const clock = { offset: 0 };
  const sending = signalled();
  const waiting = signalled();
  const release = signalled();
  const memory = await open();
  await memory.transact((tx) => [tx.effect("mail", 1), tx.effect("mail", 2)]);
  const stalled = memory.dispatch(() => Promise.all([sending.fire(), release]), { lease: 600_000 });
  await sending;
  const pause = async () => void (await Promise.all([waiting.fire(), new Promise(setImmediate)]));
  const second = drain(await memory.reopen({}, { driver: shiftedClock(clock), pause }));
  await waiting;
  expect(await states(memory)).toEqual(["pending", "pending"]);
  clock.offset = 700_000;
  expect((await second).inputs).toEqual([1, 2]);
  release.fire();
  await stalled;
  expect(await states(memory)).toEqual(["sent", "sent"]);
});

test.for(["signal", "close"])("a dispatcher that follows takes later effects, until a %s ends it", async (ending) => {
  const memory = await open();
  const stopping = new AbortController();
  const got = signalled();
  const following = memory.dispatch(({ input }) => got.fire(input), { follow: true, signal: stopping.signal });
  await (await memory.reopen()).transact((tx) => tx.effect("mail", "later"));
  expect(await got).toBe("later");
  await expect.poll(() => states(memory), { timeout: 60_000 }).toEqual(["sent"]);
  await (ending === "signal" ? stopping.abort() : memory.close());
  expect(await following).toMatchObject({ sent: 1 });
});

test("an effect whose handler kills its process is parked after maxAttempts, and the rest are delivered", async () => {
  const memory = await open();
  await memory.transact((tx) => [tx.effect("job", "poison"), tx.effect("job", "next")]);
  const dying = `await memory.dispatch(() => process.kill(process.pid, "SIGKILL"), { maxAttempts: 2, lease: 1 });`;
  expect([runInChildProcess(memory.name, dying).signal, runInChildProcess(memory.name, dying).signal]).toEqual([
    "SIGKILL",
    "SIGKILL",
  ]);
  expect(await drain(memory, { maxAttempts: 2 })).toMatchObject({
    inputs: ["next"],
    failed: [{ id: "op1.1", state: "failed", attempts: 2, reason: expect.stringContaining("died") }],
  });
  await memory.resolveEffect("op1.1", "retry");
  expect((await drain(memory, { maxAttempts: 2 })).inputs).toEqual(["poison"]);
});

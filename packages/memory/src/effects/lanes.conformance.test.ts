import { once } from "node:events";
import { expect, test } from "vitest";
import { barrier, failure, open, overriding, signalled } from "../testing/fixtures.js";

async function withEffects(...effects) {
  const memory = await open();
  for (const [name, input, lane] of effects) await memory.transact((tx) => tx.effect(name, input, { lane }));
  return memory;
}

const statesOf = async (memory) => (await memory.effects()).map(({ state }) => state);

test("a dispatcher leaves the effects that it has no handler for, and says what waits behind them", async () => {
  const memory = await withEffects(["email", 1, "mail"], ["refund", 2, "money"], ["constructor", 3], ["refund", 4]);
  const report = await memory.dispatch({ refund: ({ input }) => ({ receipt: input }) });
  expect(report).toMatchObject({ sent: 1, unhandled: [{ name: "constructor" }, { name: "email", lane: "mail" }] });
  expect(await statesOf(memory)).toEqual(["pending", "sent", "pending", "pending"]);
  expect((await memory.effects({ state: "sent" }))[0].result).toEqual({ receipt: 2 });
});

test("a dispatcher that follows warns of the effects that it has no handler for", async () => {
  const memory = await withEffects(["email", 1]);
  const stopping = new AbortController();
  const following = memory.dispatch({ emial: () => {} }, { follow: true, signal: stopping.signal });
  expect((await once(process, "warning"))[0]).toMatchObject({
    code: "unhandled_effect",
    message: expect.stringMatching(/"email"/),
  });
  stopping.abort();
  await following;
});

test("lanes run side by side, and each keeps its order under any number of dispatchers", async () => {
  const numbers = [0, 1, 2, 3, 4, 5];
  const memory = await withEffects(...numbers.flatMap((number) => ["a", "b"].map((lane) => ["send", number, lane])));
  const delivered = { a: [], b: [] };
  const bothLanes = barrier(2);
  const send = async ({ lane, input }) => {
    if (input === 0) await bothLanes();
    delivered[lane].push(input);
  };
  await Promise.all(
    [memory, await memory.reopen(), await memory.reopen()].map((connection) => connection.dispatch({ send })),
  );
  expect(delivered).toEqual({ a: numbers, b: numbers });
});

/** The seam that takes the lease out: a dispatcher finds every lane free. */
function withoutLeases(real) {
  const blind = (session) =>
    overriding(session, {
      *all(sql, ...values) {
        const rows = yield* session.all(sql, ...values);
        return sql.includes("FROM {leases}") ? [] : rows;
      },
    });
  const through = (run) => (section, options) => run((session, head) => section(blind(session), head), options);
  return overriding(real, { read: through(real.read.bind(real)), write: through(real.write.bind(real)) });
}

test.for([
  ["waits for a lane that another is delivering", {}, [1, 2]],
  ["overtakes it in the control, which sees no leases", { driver: withoutLeases }, [1, 2, 1]],
])("a second dispatcher %s", async ([, seams, order]) => {
  const memory = await withEffects(["send", 1, "a"], ["send", 2, "a"]);
  const delivered = [];
  const started = signalled();
  const release = signalled();
  const stopping = new AbortController();
  const first = memory.dispatch(async ({ input }) => {
    await Promise.all([started.fire(), release]);
    delivered.push(input);
  });
  await started;
  // The second dispatcher stops once it is done, or once it has nothing to do but wait.
  const pause = async (signal) => (seams.driver ? signal.aborted || once(signal, "abort") : stopping.abort());
  const second = await memory.reopen({}, { ...seams, pause });
  await second.dispatch(({ input }) => delivered.push(input), { signal: stopping.signal }).catch(() => {});
  release.fire();
  await first;
  expect(delivered).toEqual(order);
});

test("a lane that is added while another hangs is delivered", async () => {
  const memory = await withEffects(["hang", 1, "a"]);
  const hanging = signalled();
  const sent = signalled();
  const dispatching = memory.dispatch({ hang: () => Promise.all([hanging.fire(), sent]), send: () => sent.fire() });
  await hanging;
  await (await memory.reopen()).transact((tx) => tx.effect("send", 2, { lane: "b" }));
  expect(await dispatching).toEqual({ sent: 2, blocked: [], failed: [] });
});

test("a dispatcher that follows goes on once another has parked the effect in its way", async () => {
  const memory = await withEffects(["email", 1], ["refund", 2]);
  await memory.transact((tx) => tx.putTool("email", "changed"));
  const hasLooked = signalled();
  const driver = (real) => overriding(real, { read: (...args) => real.read(...args).finally(() => hasLooked.fire()) });
  const stopping = new AbortController();
  const follower = await memory.reopen({}, { driver });
  const following = follower.dispatch({ refund: () => stopping.abort() }, { follow: true, signal: stopping.signal });
  await hasLooked;
  expect((await memory.dispatch({ email: () => {} })).blocked).toHaveLength(1);
  expect((await following).sent).toBe(1);
});

test("more lanes than run at once are all delivered", async () => {
  const memory = await open();
  await memory.transact((tx) => {
    for (const number of Array(70).keys()) tx.effect("send", number, { lane: `customer ${number}` });
  });
  expect((await memory.dispatch(() => {})).sent).toBe(70);
});

test("a handler that hangs is aborted at its timeout, and the effects behind it are delivered", async () => {
  const memory = await withEffects(["hang", 1], ["send", 2]);
  const aborts = [];
  const hang = (_, { signal }) => new Promise(() => aborts.push(once(signal, "abort")));
  const report = await memory.dispatch({ hang, send: () => new Map() }, { timeout: 20, maxAttempts: 2 });
  expect(report).toMatchObject({ sent: 1, failed: [{ attempts: 2, reason: expect.stringMatching(/timeout of 20/) }] });
  expect(await Promise.all(aborts)).toHaveLength(2);
  expect(await memory.effects({ state: "sent" })).toEqual([expect.not.objectContaining({ result: expect.anything() })]);
});

test.for([{}, { send: "a function" }, null])("the handlers %j are refused", async (handlers) => {
  await expect((await open()).dispatch(handlers)).rejects.toEqual(failure("invalid_option"));
});

import { expect, test } from "vitest";
import { contentsOf, expectConsistent, failure, open } from "../testing/fixtures.js";

const STEP = { idempotencyKey: "step-1" };
const WRITES = {
  put: (memory) => memory.put("a", [1], STEP),
  "put of another value": (memory) => memory.put("a", [2], STEP),
  "put of another key": (memory) => memory.put("b", [1], STEP),
  "put with other text": (memory) => memory.put("a", [1], { ...STEP, text: false }),
  "put of null": (memory) => memory.put("a", null, STEP),
  delete: (memory) => memory.delete("a", STEP),
  append: (memory) => memory.append("a", 1, STEP),
  increment: (memory) => memory.increment("a", 1, STEP),
};

test.for(Object.keys(WRITES))("after a %s, its key replays that write and refuses every other", async (first) => {
  const memory = await open({ agent: "ann" });
  expect(await WRITES[first](memory)).toStrictEqual({ op: "op1", version: 1 });
  const contents = await contentsOf(memory);
  const other = await memory.reopen({ agent: "bob" });
  for (const [name, write] of Object.entries(WRITES)) {
    if (name === first) expect(await write(other)).toEqual({ op: "op1", version: 1, repeated: true });
    else await expect(write(other)).rejects.toEqual(failure("idempotency_mismatch", /Nothing was written: op1/));
  }
  expect([await contentsOf(memory), (await memory.history()).length]).toEqual([contents, 1]);
});

test("of agents who write different things under one key at once, one commits and the others are told", async () => {
  const memory = await open();
  const agents = await Promise.all([0, 1, 2].map(() => memory.reopen()));
  const outcomes = await Promise.allSettled(agents.map((agent, index) => agent.put(`k${index}`, index, STEP)));
  const winner = outcomes.findIndex(({ status }) => status === "fulfilled");
  expect(outcomes.flatMap(({ reason }) => reason?.code ?? [])).toEqual(Array(2).fill("idempotency_mismatch"));
  expect(await contentsOf(memory)).toEqual({ [`k${winner}`]: winner });
  await expectConsistent(memory);
});

test("a retry is the same request with its fields in another order, or with the version read anew", async () => {
  const memory = await open();
  await memory.put("k", { a: 1, b: { c: 2, d: 3 } }, { ...STEP, ifVersion: null });
  const retried = await memory.put("k", { b: { d: 3, c: 2 }, a: 1 }, { ...STEP, ifVersion: 1 });
  expect(retried).toEqual({ op: "op1", version: 1, repeated: true });
});

async function commitManually(memory, value, options) {
  const tx = await memory.begin({ ...STEP, ...options });
  tx.put("k", value);
  return tx.commit();
}

test("a commit by hand tells a replay from another request, if it is given the request's hash", async () => {
  const memory = await open();
  expect(await commitManually(memory, 1, { requestHash: "one" })).toStrictEqual({ op: "op1", version: 1 });
  expect(await commitManually(memory, 1, { requestHash: "one" })).toEqual({ op: "op1", version: 1, repeated: true });
  await expect(commitManually(memory, 2, { requestHash: "two" })).rejects.toEqual(failure("idempotency_mismatch"));
  expect(await memory.get("k")).toBe(1);
});

test("where either commit has no request's hash, the second is a replay whatever it writes", async () => {
  const hashed = await open();
  const unhashed = await open();
  await hashed.put("k", 1, STEP);
  expect(await commitManually(hashed, 2)).toStrictEqual({ op: "op1", version: 1 });
  expect(await hashed.transact(STEP, (tx) => tx.put("k", 3))).toBeUndefined();
  await commitManually(unhashed, 1);
  expect(await unhashed.put("k", 2, STEP)).toEqual({ op: "op1", version: 1, repeated: true });
  expect([await hashed.get("k"), await unhashed.get("k")]).toEqual([1, 1]);
});

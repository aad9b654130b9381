import { expect, test } from "vitest";
import { contentsOf, expectConsistent, open, shiftedClock } from "../testing/fixtures.js";

/** A lasting plan, which a wrong one replaced that has since expired. */
async function withExpiredMistake(isSwept) {
  const clock = { offset: 0 };
  const memory = await open({}, { driver: shiftedClock(clock) });
  await memory.put("plans/today", "right");
  const { op } = await memory.put("plans/today", "wrong", { ttl: 60_000 });
  clock.offset = 60_500;
  if (isSwept) await memory.prune();
  return { memory, op };
}

test.for([false, true])(
  "retracting a put that has expired brings back what it replaced (swept: %s)",
  async (isSwept) => {
    const { memory, op } = await withExpiredMistake(isSwept);
    await memory.retract(op);
    expect(await contentsOf(memory)).toEqual({ "plans/today": "right" });
    await expectConsistent(memory);
  },
);

test.for([false, true])("a retraction follows those who found the expired key absent (swept: %s)", async (isSwept) => {
  const { memory, op } = await withExpiredMistake(isSwept);
  await memory.transact(async (tx) => tx.put("by key", (await tx.get("plans/today")) ?? "none"));
  await memory.transact(async (tx) => tx.put("by listing", (await tx.list("plans/")).items.length));
  await memory.retract(op);
  expect(await contentsOf(memory)).toEqual({ "plans/today": "right" });
  await expectConsistent(memory);
});

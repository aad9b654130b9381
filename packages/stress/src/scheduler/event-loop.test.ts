import { expect, test } from "vitest";
import { afterMicrotasks } from "./event-loop.ts";

test("in Node, the scheduler goes on after all microtasks, and before the event loop turns", async () => {
  const order = [];
  setImmediate(() => order.push("next turn"));
  const done = new Promise((resolve) => afterMicrotasks(() => resolve(order.push("scheduler"))));
  Promise.resolve()
    .then(() => {})
    .then(() => order.push("microtask"));
  await done;
  expect(order).toEqual(["microtask", "scheduler"]);
});

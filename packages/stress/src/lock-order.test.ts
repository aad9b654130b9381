import { expect, test } from "vitest";
import { createLockOrder } from "./scheduler.js";

function nest(order, holder, ...locks) {
  for (const lock of locks) order.acquire(holder, lock);
  for (const lock of locks) order.release(holder, lock);
}

test("one order, taken by many, and a lock taken again, are no inversion", () => {
  const order = createLockOrder();
  nest(order, "a", "x", "y", "x");
  nest(order, "b", "x", "y");
  nest(order, "b", "y");
  expect(order.edges()).toEqual([{ held: "x", taken: "y", by: "a" }]);
  expect(order.inversions()).toEqual([]);
});

test("a cycle of three is found, though no two holders ever met", () => {
  const order = createLockOrder();
  nest(order, "a", "x", "y");
  nest(order, "b", "y", "z");
  expect(order.inversions()).toEqual([]);
  nest(order, "c", "z", "x");
  expect(order.inversions().map(({ edges }) => edges.map(({ by }) => by))).toEqual([["a", "b", "c"]]);
});

test("with a documented order, one use against it is enough", () => {
  const order = createLockOrder({ order: ["x", "y"] });
  nest(order, "a", "unlisted", "y", "x");
  expect(order.inversions()).toMatchObject([{ explanation: 'a took "x" while holding "y", but the order is x, y.' }]);
});

test("releasing a lock that is not held is refused", () => {
  expect(() => createLockOrder().release("a", "x")).toThrow(expect.objectContaining({ code: "invalid_scenario" }));
});

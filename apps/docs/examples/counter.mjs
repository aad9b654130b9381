import assert from "node:assert/strict";

export default async (world) => {
  const store = new Map([["count", 0]]);
  const addOne = async (task) => {
    const shared = task.wrap(store);
    await shared.set("count", (await shared.get("count")) + 1);
  };
  await world.run({ planner: addOne, critic: addOne });
  assert.ok(store.get("count") === 2, "an update was lost");
};

import { join } from "node:path";
import { ROOT } from "@noclobber-tooling/testing";
import { expect, test } from "vitest";
import { barrier, contentsOf, expectSound, open, overriding } from "./testing/fixtures.js";

const { board } = await import(join(ROOT, "apps/docs/examples/board.mjs"));
const IDS = [1, 2, 3, 4, 5, 6, 7, 8];

/** Four agents, who all list the board before any claims. Returns the keys that they each came to own. */
async function race(alter) {
  const memory = await open();
  for (const id of IDS) await board(memory).add(id, `task ${id}`);
  const [allListed, owned] = [barrier(4), []];
  const work = async (agent) => {
    const own = await memory.reopen();
    const list = (...args) => own.list(...args).finally(allListed);
    const tasks = board(overriding(own, { list, ...alter(own) }));
    for (let claim = await tasks.claim(agent); claim !== null; claim = await tasks.claim(agent)) {
      owned.push(claim.key);
      await tasks.finish(claim, agent);
    }
  };
  await Promise.all(["ann", "bob", "cy", "di"].map(work));
  return { memory, owned: owned.sort() };
}

test("every task gets one owner, and is finished by it", async () => {
  const { memory, owned } = await race(() => ({}));
  expect(owned).toEqual(IDS.map((id) => `tasks/${id}`));
  for (const task of Object.values(await contentsOf(memory)))
    expect(task).toMatchObject({ state: "done", result: task.owner });
  await expectSound(memory);
});

test("control: with no ifVersion, a task gets two owners", async () => {
  const { owned } = await race((own) => ({ put: (key, value) => own.put(key, value) }));
  expect(owned.length).toBeGreaterThan(IDS.length);
});

test("a claim that is renewed holds, a dead agent's runs out, and its late result is refused", async () => {
  let time = 0;
  const memory = await open();
  const tasks = board(memory, { lease: 10, now: () => time });
  await tasks.add(1, "write the report");
  const first = await tasks.claim("ann");
  time = 9;
  expect(await tasks.renew(first)).toBe(true);
  time = 18;
  expect(await tasks.claim("bob")).toBeNull();
  time = 19;
  const second = await tasks.claim("ann");
  expect([await tasks.renew(first), await tasks.finish(first, "late"), await tasks.finish(second, "done")]).toEqual([
    false,
    false,
    true,
  ]);
  time = 99;
  expect([await tasks.claim("bob"), (await memory.get("tasks/1")).result]).toEqual([null, "done"]);
});

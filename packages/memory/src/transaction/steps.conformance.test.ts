import { expect, test } from "vitest";
import { contentsOf, open, openFilled, signalled } from "../testing/fixtures.js";

const addTo = async (tx, item) => tx.put("notes", [...((await tx.get("notes")) ?? []), item]);

test("parallel calls that each read and write one key keep all their writes as steps, and lose some without", async () => {
  const run = async (call) => {
    const memory = await open();
    await memory.transact((tx) => Promise.all(["a", "b", "c"].map((item) => call(tx, item))));
    return memory.get("notes");
  };
  expect(await run((tx, item) => tx.step(() => addTo(tx, item)))).toEqual(["a", "b", "c"]);
  expect(await run((tx, item) => tx.update("notes", (notes = []) => [...notes, item]))).toEqual(["a", "b", "c"]);
  expect(await run(addTo)).toHaveLength(1);
});

test("a step that throws leaves no write, effect or condition, and takes none that was made beside it", async () => {
  const memory = await openFilled({ balance: 100, log: ["opened"] });
  const started = signalled();
  const mayFail = signalled();
  await memory.transact(async (tx) => {
    tx.append("log", "before");
    const failing = tx.step(async () => {
      tx.put("balance", 80, { ifVersion: 99 });
      tx.append("log", "refund");
      tx.effect("refund");
      await tx.step(() => tx.put("nested", 1));
      started.fire();
      await mayFail;
      throw new Error("declined");
    });
    await started;
    tx.append("log", "beside");
    mayFail.fire();
    await expect(failing).rejects.toThrow("declined");
    expect(await tx.get("balance")).toBe(100);
  });
  expect(await contentsOf(memory)).toEqual({ balance: 100, log: ["opened", "before", "beside"] });
  expect(await memory.effects()).toEqual([]);
});

test("update deletes a key when its function returns undefined", async () => {
  const memory = await openFilled({ k: 1 });
  await memory.transact((tx) => tx.update("k", () => undefined));
  expect(await contentsOf(memory)).toEqual({});
});

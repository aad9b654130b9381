import { expect, test } from "vitest";
import { z } from "zod";
import { isNoclobberError } from "../index.js";
import { contentsOf, failure, keysOf, open, openFilled } from "../testing/fixtures.js";

const PERSON = z.object({ name: z.string(), visits: z.number().default(0) });

test("keys are relative to the prefix, and values are checked on the way in and out", async () => {
  const memory = await openFilled({ "other/ann": "tea" });
  const people = memory.collection("people/", PERSON);
  for (const name of ["ann", "bob"]) await people.put(name, { name: `${name} tea` });
  expect(await people.get("ann")).toEqual({ name: "ann tea", visits: 0 });
  expect([keysOf(await people.list("", { after: "ann" })), keysOf(await people.search("ann"))]).toEqual([
    ["bob"],
    ["ann"],
  ]);
  await expect(people.put("cy", { name: 5 })).rejects.toEqual(failure("invalid_value", /"people\/cy".*name: /));
  await expect(people.update("ann", () => ({}))).rejects.toEqual(failure("invalid_value"));
  await expect(people.put("ann", { name: "" }, { ifVersion: null })).rejects.toEqual(failure("conflict"));
  await memory.put("people/bob", "damaged");
  for (const read of [
    () => people.get("bob"),
    () => people.list(),
    () => people.search("damaged"),
    () => people.update("bob", (old) => old),
  ])
    await expect(read()).rejects.toEqual(failure("invalid_value", /stored value of "people\/bob"/));
  await people.delete("bob");
  expect(await contentsOf(memory)).toEqual({ "other/ann": "tea", "people/ann": { name: "ann tea" } });
});

test("a schema's transform is applied once, and a schema may be asynchronous", async () => {
  const memory = await open();
  const doubled = memory.collection(
    "n/",
    z
      .number()
      .refine(async (n) => n > 0)
      .transform((n) => 2 * n),
  );
  await doubled.put("a", 2);
  await expect(doubled.put("b", -1)).rejects.toEqual(failure("invalid_value"));
  expect([await doubled.get("a"), await contentsOf(memory)]).toEqual([4, { "n/a": 2 }]);
});

test("parallel updates are all kept, on the memory, in a transaction and in a session", async () => {
  const memory = await open();
  const people = memory.collection("people/", PERSON);
  const visit = (collection) =>
    Promise.all(
      [1, 2, 3].map(() => collection.update("ann", (old) => ({ name: "Ann", visits: (old?.visits ?? 0) + 1 }))),
    );
  await Promise.all([visit(people), memory.transact((tx) => visit(people.in(tx))), visit(people.in(memory.session()))]);
  expect((await people.get("ann")).visits).toBe(9);
});

test("a transaction's writes are all or nothing, and a session's follow its rules", async () => {
  const memory = await openFilled({ "people/ann": { name: "Ann" } });
  const people = memory.collection("people/", PERSON);
  const both = async (tx) => {
    await people.in(tx).put("bob", { name: "Bob" });
    await people.in(tx).put("cy", {});
  };
  await expect(memory.transact(both)).rejects.toEqual(failure("invalid_value"));
  const inSession = people.in(memory.session());
  const error = await inSession.put("ann", { name: "blind" }).catch((thrown) => thrown);
  expect([
    isNoclobberError(error),
    isNoclobberError(error, "closed", "conflict"),
    isNoclobberError(error, "closed"),
  ]).toEqual([true, true, false]);
  expect([new Error("x"), { code: "conflict" }, null].map((other) => isNoclobberError(other))).toEqual([
    false,
    false,
    false,
  ]);
  await inSession.get("ann");
  await inSession.put("ann", { name: "Anne" });
  expect(await contentsOf(memory)).toEqual({ "people/ann": { name: "Anne" } });
});

test("what is no schema, or no transaction, is refused", async () => {
  const memory = await open();
  expect(() => memory.collection("a/", { parse() {} })).toThrow(failure("invalid_option"));
  expect(() => memory.collection("a/", PERSON).in({})).toThrow(failure("invalid_option"));
  await expect(memory.collection("a/", PERSON).get(5)).rejects.toEqual(failure("invalid_key"));
});

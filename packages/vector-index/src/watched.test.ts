import { readdirSync, readFileSync } from "node:fs";
import { PUBLISHED, watchedModule, watching } from "@noclobber/vector-index/internal";
import { expect, test } from "vitest";
import { inspectable } from "./testing/reference.js";

test("the watched build refuses an access outside its own array", async () => {
  const { index, attachment } = await inspectable(
    { dimensions: 2, m: 4 },
    { instantiate: watching(() => {}) },
    watchedModule(),
  );
  index.upsert(1, [1, 2]);
  const core = attachment.graph.on(PUBLISHED);
  expect(core.linkOf(1, 0, 7)).toBe(0);
  expect(() => core.linkOf(1, 0, 8)).toThrow("linkOf: links reached offset 36 of 36.");
  expect(() => core.linkCount(1, core.levelOf(1) + 1)).toThrow(RangeError);
  expect(() => core.idOf(0)).toThrow(RangeError);
  expect(() => core.idOf(100_000)).toThrow(RangeError);
});

test("no load or store bypasses the file that watches them", () => {
  const folder = new URL("../assembly/", import.meta.url);
  const touchesMemory = (file) =>
    /\b(load|store)\w*\s*[<(]|\b(memory|atomic)\.\w/.test(readFileSync(new URL(file, folder), "utf8"));
  expect(readdirSync(folder).filter(touchesMemory)).toEqual(["access.ts"]);
});

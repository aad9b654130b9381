import { expect, test } from "vitest";
import { KnownFiles } from "./files.js";

test("past the limit of memory, the files that were used longest ago are forgotten", () => {
  const files = new KnownFiles();
  const actor = {};
  const text = "x".repeat(10 * 2 ** 20);
  for (const path of ["a", "b", "c", "a", "d"])
    files.update(path, actor, (file) => {
      file.observe(text, 0);
      file.recordRead(actor, 0, text);
    });
  expect(files.paths()).toEqual(["c", "a", "d"]);
});

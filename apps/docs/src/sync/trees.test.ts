import { expect, test } from "vitest";
import { filesIn, synchronize } from "./trees.js";

test("for all small trees, the two sides end alike, and keep every file that changed", () => {
  const trees = ["", "a: 1", "a: 2", "b: 1", "a/x: 1", "a: 3\nb: 2", "a: 1\na (conflict): 4"];
  for (const texts of trees.flatMap((base) => trees.flatMap((local) => trees.map((remote) => [base, local, remote])))) {
    const [base, local, remote] = texts.map((text) => filesIn(text, "tree"));
    const changed = [...local, ...remote]
      .filter(([path, contents]) => base.get(path) !== contents)
      .map(([, contents]) => contents);
    synchronize({ base, local, remote });
    expect(local, texts.join(" | ")).toEqual(remote);
    expect([...local.values()]).toEqual(expect.arrayContaining(changed));
  }
});

test("a line that is no file is refused by its number", () => {
  expect(filesIn("\r\n a.txt : x: y \r\nempty", "Local")).toEqual(
    new Map([
      ["a.txt", "x: y"],
      ["empty", ""],
    ]),
  );
  for (const text of ["a: 1\n../b: 2", "a: 1\na: 2", "a: 1\na/b: 2", "a/b: 1\na: 2"])
    expect(() => filesIn(text, "Local")).toThrow("Local, line 2");
});

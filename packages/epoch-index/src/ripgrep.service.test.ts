import { execFile } from "node:child_process";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { ROOT, scratchFolder } from "@noclobber-tooling/testing";
import { dice } from "@noclobber-tooling/testing/vectors";
import { expect, test } from "vitest";
import { folderSource } from "./index.js";
import { openForTest, searchPaths, write } from "./testing/fixtures.js";

/** Installed packages with code, prose and data in several scripts. */
const PACKAGES = [
  "@types/node",
  "chardet",
  "commander",
  "fast-check",
  "iconv-lite",
  "js-yaml",
  "picomatch",
  "semver",
  "string-width",
  "human-id",
  "pure-rand",
  "chai",
  "assemblyscript/std",
  "better-sqlite3/lib",
  "undici-types",
];
const TYPED_QUERIES = [
  "POL-358",
  "a.b(c)",
  '"',
  "*",
  "NOT",
  "c++",
  "=>",
  "\\",
  "%",
  "_",
  "é",
  "É",
  "ü",
  "ß",
  "ſ",
  "K",
  "σ",
  "设备",
  "的",
  "中文",
  "😀",
  "no such text anywhere",
];

async function ripgrep(folder, query, flags) {
  const args = [
    "--no-config",
    "--files-with-matches",
    "--null",
    "--fixed-strings",
    "--ignore-case",
    "--no-ignore",
    "--hidden",
    ...flags,
    "-e",
    query,
    ".",
  ];
  const { stdout } = await promisify(execFile)("rg", args, { cwd: folder }).catch((error) =>
    error.code === 1 ? error : Promise.reject(error),
  );
  return stdout
    .split("\0")
    .filter(Boolean)
    .map((path) => path.slice(2));
}

test("on a real tree, the index, the scan and ripgrep find the same files", async () => {
  const folder = write(scratchFolder(), { "notes.md": "POL-358：设备的中文说明 Café Über Straße ΟΔΟΣ a.b(c) c++ 😀" });
  for (const name of PACKAGES) cpSync(join(ROOT, "node_modules", name), join(folder, name), { recursive: true });
  const source = folderSource(folder, { ignore: false });
  const [index, scanner] = ["index.db", "none.db"].map((name) => openForTest(join(scratchFolder(), name), { source }));
  const { documents, skipped } = await index.build();
  expect(documents).toBeGreaterThan(400);

  // Pieces of the tree's own lines, a third of them from around characters that are not ASCII.
  const { below } = dice(1);
  const pick = (items) => items[below(items.length)];
  const linesOf = ({ key }) =>
    source
      .read(key)
      .text?.split(/[\r\n\ufffd\ufeff]/)
      .filter(Boolean) ?? [];
  const files = source
    .list()
    .map(linesOf)
    .filter((lines) => lines.length > 0);
  const foreign = files
    .map((lines) => lines.flatMap((line) => line.match(/.?[^\0-\x7f].{0,30}/gu) ?? []))
    .filter((lines) => lines.length > 0);
  const sampled = Array.from({ length: 300 }, (_, number) => {
    const line = [...pick(pick(number % 3 === 0 ? foreign : files))];
    const start = below(number % 3 === 0 ? Math.min(2, line.length) : line.length);
    const piece = line.slice(start, start + pick([1, 2, 2, 3, 5, 8, 13, 40])).join("");
    return number % 5 === 0 ? piece.toUpperCase() : piece;
  });

  const isSearched = (path) => !skipped.some((file) => file.path === path);
  const words = sampled.filter((query) => /^\w{3,}$/.test(query));
  const cases = [
    ...[...TYPED_QUERIES, ...sampled].map((query) => [query, false]),
    ...words.map((query) => [query, true]),
  ];
  let found = 0;
  for (const [query, wholeWord] of cases) {
    const theirs = ripgrep(folder, query, wholeWord ? ["--word-regexp"] : []);
    const ours = await searchPaths(index, query, { wholeWord });
    expect(await searchPaths(scanner, query, { wholeWord }), query).toEqual(ours);
    expect(ours.sort(), query).toEqual((await theirs).filter(isSearched).sort());
    found += Number(ours.length > 0);
  }
  expect(found).toBeGreaterThan(280);
});

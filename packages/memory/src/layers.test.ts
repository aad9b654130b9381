import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";

const sources = readdirSync(import.meta.dirname, { recursive: true })
  .filter((path) => path.endsWith(".ts") && !/\.test\.ts$|^testing/.test(path))
  .map((path) => ({ path, text: readFileSync(join(import.meta.dirname, path), "utf8") }));
const SQL = /\b(SELECT|INSERT INTO|DELETE FROM|UPDATE \S+ SET|CREATE TABLE|PRAGMA)\b|session\.(all|insert|define)\b/;

test("all SQL is in storage/", () => {
  const folders = sources.filter(({ text }) => SQL.test(text)).map(({ path }) => path.split("/")[0]);
  expect(new Set(folders)).toEqual(new Set(["storage"]));
});

test("model/ imports nothing that does I/O, and reads no clock and no randomness", () => {
  const model = sources.filter(({ path }) => path.startsWith("model/"));
  const imported = model.flatMap(({ path, text }) =>
    Array.from(text.matchAll(/from "(.+)";/g), ([, name]) => (name.startsWith(".") ? join(dirname(path), name) : name)),
  );
  expect([...new Set(imported.filter((name) => !name.startsWith("model/")))].sort()).toEqual([
    "@noclobber/epoch-index/internal",
    "@noclobber/errors",
    "@noclobber/merge",
    "@noclobber/text",
    "errors.js",
    "keys.js",
    "node:crypto",
    "stemmer",
    "values.js",
  ]);
  expect(
    model.filter(({ text }) =>
      /Date\.now|new Date\(\)|performance\.|random|await /i.test(
        text.replace(/\/\*[\s\S]*?\*\/|\/\/.*|"[^"\n]*"/g, ""),
      ),
    ),
  ).toEqual([]);
});

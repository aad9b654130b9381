import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { suites } from "@noclobber/suites";
import { ROOT } from "@noclobber-tooling/testing";
import { createMarkdownRenderer } from "vitepress";
import { expect, test } from "vitest";
import { sidebar } from "../.vitepress/navigation.ts";

const read = (path) => readFileSync(join(ROOT, path), "utf8");
const pageOf = (name) => `apps/docs/pages/${name}.md`;

const FILES = execFileSync("git", ["ls-files"], { cwd: ROOT, encoding: "utf8" }).trim().split("\n");
const DOCUMENTS = FILES.filter((path) => path.endsWith(".md"));
const SOURCES = FILES.filter((path) => /^(packages|apps)\//.test(path));

test("every link between documents leads to a file, and to a heading in it", async () => {
  const markdown = await createMarkdownRenderer(ROOT, { highlight: (code) => code });
  const html = new Map(DOCUMENTS.map((path) => [path, markdown.render(read(path).replace(/^<<< .*/gm, ""))]));
  const broken = DOCUMENTS.flatMap((document) =>
    [...read(document).matchAll(/\]\((?!\w+:|\/)([^)#]*)(?:#([^)]*))?\)/g)]
      .filter(([, file, anchor]) => {
        const target = file === "" ? document : join(dirname(document), file);
        if (!existsSync(join(ROOT, target))) return true;
        return anchor !== undefined && !html.get(target)?.includes(` id="${anchor}"`);
      })
      .map(([link]) => `${document}: ${link}`),
  );
  expect(broken).toEqual([]);
});

test("every page of the manual is in the sidebar", () => {
  const linksIn = (items) => items.flatMap((item) => [item.link ?? [], linksIn(item.items ?? [])].flat());
  const pages = DOCUMENTS.filter((path) => dirname(path) === "apps/docs/pages" && basename(path) !== "index.md");
  expect(linksIn(sidebar)).toEqual(expect.arrayContaining(pages.map((path) => `/${basename(path, ".md")}`)));
});

test("every file that the architecture names exists", () => {
  const sections = read(pageOf("architecture")).split(/^## /m);
  const missing = sections.flatMap((section) => {
    const folder = /The code is in `([^`]+)`/.exec(section)?.[1] ?? ".";
    const names = section.match(/(?<=`)[\w/-]+(\.ts|\/)(?=`)/g) ?? [];
    return names.filter(
      (name) => !SOURCES.some((path) => path.startsWith(name) || path.startsWith(join(folder, name))),
    );
  });
  expect(missing).toEqual([]);
});

test("every error code is on the page of errors, and the page has no other", () => {
  const sources = ["apps/cli", ...readdirSync(join(ROOT, "packages")).map((name) => `packages/${name}`)].flatMap(
    (folder) =>
      readdirSync(join(ROOT, folder, "src"), { recursive: true })
        .filter((file) => /(?<!\.test)\.ts$/.test(file))
        .map((file) => read(join(folder, "src", file))),
  );
  const declarations = sources.flatMap(
    (text) => text.match(/type ErrorCode =[^;]+|(?:NoclobberError|printError)\(\s*"\w+"/g) ?? [],
  );
  const codes = new Set([
    "cannot_read",
    "cannot_write",
    ...declarations.flatMap((text) => text.match(/(?<=")\w+(?=")/g)),
  ]);
  const listed = new Set(
    read(pageOf("errors"))
      .match(/^\|[^|]+/gm)
      .flatMap((cell) => cell.match(/(?<=`)\w+(?=`)/g) ?? []),
  );
  expect([...listed].sort()).toEqual([...codes].sort());
});

test("every proof on the page of guarantees is a suite's mode, a mutant or a test file, and every suite is there", () => {
  const cells = read(pageOf("guarantees")).match(/[^|\n]+(?=\|$)/gm);
  const files = cells.flatMap((cell) => cell.match(/[\w/.-]+\.test\.ts/g) ?? []);
  expect(files).not.toEqual([]);
  const exists = (file) => [".", "packages/memory/src"].some((folder) => existsSync(join(ROOT, folder, file)));
  expect(files.filter((file) => !exists(file))).toEqual([]);
  const mutants = suites.flatMap((suite) => Object.keys(suite.mutants ?? {}));
  const proofs = cells
    .flatMap((cell) => cell.match(/(?<=`)\w[\w -]*(?=`)/g) ?? [])
    .filter((name) => !mutants.includes(name));
  const real = suites.flatMap(({ name, modes }) => [name, ...Object.keys(modes).map((mode) => `${name} ${mode}`)]);
  expect(real).toEqual(expect.arrayContaining(proofs));
  expect(new Set(proofs.map((proof) => proof.split(" ")[0]))).toEqual(new Set(suites.map(({ name }) => name)));
});

// A reader pastes an example into a TypeScript project, so each must compile there as it stands.
import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { ROOT } from "@noclobber-tooling/testing";
import { expect, onTestFinished, test } from "vitest";

const GUIDES = [
  "memory",
  "memory-search",
  "transactions",
  "contention",
  "scopes",
  "effects",
  "sessions",
  "queues",
  "collections",
  "undo",
  "upkeep",
  "postgres",
];
const ADAPTERS = ["mcp", "langgraph", "langchain", "ai-sdk", "openai-agents", "anthropic"];
const PAGES = [
  "README.md",
  ...["index", ...GUIDES, ...ADAPTERS].map((name) => `apps/docs/pages/${name}.md`),
  ...["memory", "memory-postgres", "mcp", "tools", "langgraph"].map((name) => `packages/${name}/README.md`),
];

/** The JavaScript and TypeScript of a page, written in it or included from a file, each under a name that leads back to it. */
function examplesOf(page) {
  const text = readFileSync(join(ROOT, page), "utf8");
  return Array.from(text.matchAll(/^```[jt]s\n(.*?)^```|^<<< (\S+\.m?[jt]s)\b/gms), ({ 1: code, 2: file, index }) => {
    const line = text.slice(0, index).split("\n").length;
    return [`${page.replaceAll("/", "_")}.${line}.mts`, code ?? readFileSync(join(ROOT, dirname(page), file), "utf8")];
  });
}

function errorsIn(examples) {
  // The folder is inside the checkout, where the examples' imports resolve.
  const cache = join(ROOT, "node_modules/.cache");
  mkdirSync(cache, { recursive: true });
  const folder = mkdtempSync(join(cache, "examples-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [name, code] of examples) writeFileSync(join(folder, name), code);
  const compilerOptions = {
    strict: true,
    noEmit: true,
    skipLibCheck: true,
    module: "nodenext",
    target: "es2023",
    types: ["node"],
  };
  writeFileSync(
    join(folder, "tsconfig.json"),
    JSON.stringify({ compilerOptions, files: examples.map(([name]) => name) }),
  );
  const { stdout, status } = spawnSync(join(ROOT, "node_modules/.bin/tsc"), { cwd: folder, encoding: "utf8" });
  return { status, errors: stdout.split("\n").filter((line) => line !== "") };
}

test("every example of the memory, its adapters and its tools passes strict TypeScript", () => {
  const examples = PAGES.flatMap(examplesOf);
  expect(examples.length).toBeGreaterThan(15);
  expect(errorsIn(examples)).toEqual({ status: 0, errors: [] });
});

test("a collection's values and an error's codes are typed, so that a mistake does not compile", () => {
  const mistakes = `import { isNoclobberError, openMemory } from "@noclobber/memory";
    import { z } from "zod";
    const memory = await openMemory(":memory:");
    const people = memory.collection("people/", z.object({ name: z.string() }));
    await people.in(memory.session()).put("ann", { name: 5 });
    (await people.get("ann"))?.age;
    isNoclobberError(null, "conflcit");
    const error: unknown = null;
    if (isNoclobberError(error) && error.code === "conflict") error.conflict.changes;
    if (isNoclobberError(error, "closed")) error.conflict;`;
  const { errors } = errorsIn([["mistakes.mts", mistakes]]);
  expect(errors.flatMap((line) => /^mistakes\.mts\((\d+)/.exec(line)?.[1] ?? [])).toEqual(["5", "6", "7", "10"]);
});

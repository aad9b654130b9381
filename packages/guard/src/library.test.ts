import { realpathSync } from "node:fs";
import { join } from "node:path";
import { runExamples, scratchFolder, write } from "@noclobber-tooling/testing";
import { expect, test } from "vitest";
import { openGuard } from "./index.js";
import { createProject } from "./testing/project.js";

const withCode = (code) => expect.objectContaining({ code });

test("the README's example prints what it says", () => {
  const examples = runExamples("packages/guard/README.md");
  expect(examples).not.toEqual([]);
  for (const { printed, says } of examples) expect(printed).toEqual(says);
});

test("a library agent and a coding agent respect each other's work", async () => {
  const project = createProject();
  const guard = openGuard({ agent: "mine", cwd: project.root, store: project.store });
  await project.agent("b").write("f.md", "one\ntwo\n");
  expect(await guard.read("f.md", { last: 1 })).toBe("one\n");
  await expect(guard.write("f.md", "x\n")).rejects.toEqual(withCode("conflict"));
  await expect(guard.delete("f.md")).rejects.toEqual(withCode("conflict"));
  await expect(guard.run("rm f.md", () => project.sh("rm f.md"))).rejects.toEqual(withCode("conflict"));
  expect(await guard.run("tail -1 f.md", () => project.sh("tail -1 f.md"))).toEqual({ output: "two\n", notice: null });
  expect(await guard.write("f.md", "three\n")).toEqual({ merged: false, notice: null });
  expect((await project.agent("b").write("f.md", "four\n")).told).toContain("by agent mine");
  await guard.delete("f.md");
  expect(project.text("f.md")).toBeNull();
});

test("agents that add lines at the same time keep them all", async () => {
  const project = createProject({ "f.md": "" }, { git: false });
  const add = async (agent) => {
    const guard = openGuard({ agent, cwd: project.root, store: project.store });
    for (let round = 0; round < 5; round++) await guard.write("f.md", `${await guard.read("f.md")}${agent}${round}\n`);
  };
  await Promise.all(["a", "b", "c"].map(add));
  expect(new Set(project.text("f.md").trim().split("\n")).size).toBe(15);
});

test("bad arguments, a missing file and a closed guard each have their error", async () => {
  const { root, store } = createProject({ "folder/": "" }, { git: false });
  for (const options of [undefined, {}, { agent: "" }, { agent: "a", merg: false }])
    expect(() => openGuard(options)).toThrow(withCode("invalid_option"));
  const guard = openGuard({ agent: "a", cwd: root, store });
  await expect(guard.write("f.md", 3)).rejects.toEqual(withCode("invalid_option"));
  await expect(guard.read("missing.md")).rejects.toEqual(withCode("cannot_read"));
  await expect(guard.write("folder", "x")).rejects.toEqual(withCode("cannot_write"));
  await guard.close();
  await expect(guard.read("f.md")).rejects.toEqual(withCode("closed"));
});

test("a command's loss is reported below an empty .git folder, which is no repository", async () => {
  const outer = write(realpathSync(scratchFolder()), { ".git/": "", "project/": "" });
  const cwd = join(outer, "project");
  const [ann, bob] = ["ann", "bob"].map((agent) => openGuard({ agent, cwd, store: join(outer, "store") }));
  await ann.write("notes.md", "by ann\n");
  const { notice } = await bob.run("./tidy notes.md", () => void write(cwd, { "notes.md": "gone\n" }));
  expect(notice).toContain("by ann");
});

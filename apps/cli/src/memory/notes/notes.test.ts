import { chmodSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Layout } from "@noclobber/mcp/internal/store";
import { openMemory } from "@noclobber/memory";
import { scratchFolder } from "@noclobber-tooling/testing";
import { newStoreName } from "@noclobber-tooling/testing/stores";
import fc from "fast-check";
import MarkdownIt from "markdown-it";
import { expect, onTestFinished, test } from "vitest";
import { noclobber } from "../../testing/cli.js";
import { renderEntityNote, renderKeyNote } from "./markdown.js";
import { assignFileNames, foldCase } from "./names.js";

const layout = new Layout(undefined);

async function setUpNotes(names) {
  const store = newStoreName();
  const memory = await openMemory(store);
  onTestFinished(() => memory.close());
  const put = (name, ...observations) => memory.put(layout.entity(name), { name, entityType: "service", observations });
  for (const name of names) await put(name, "a fact");
  const parent = scratchFolder();
  const path = (name) => join(parent, "notes", name);
  const run = () => noclobber(["memory", "export", "--markdown", path(""), "--store", store, "--json"]);
  return { store, memory, put, parent, path, run, read: (name) => readFileSync(path(name), "utf8") };
}

test("each entity gets a note, whose links lead to the others' notes, and no name leaves the folder", async () => {
  const { store, memory, parent, path, run, read } = await setUpNotes(["auth", "../../billing"]);
  await memory.transact((tx) => layout.putRelation(tx, { from: "auth", to: "../../billing", relationType: "calls" }));
  await memory.put("../plan", "ship it");
  chmodSync(store, 0o600);
  expect(run().status).toBe(0);
  const link = /^- calls \[\[(.*)\]\]$/m.exec(read("auth.md"))[1];
  expect(read(`${link}.md`)).toMatch(/^name: "..\/..\/billing"$.*^- a fact$.*^- \[\[auth\]\] calls this$/ms);
  expect(readdirSync(parent, { recursive: true }).sort()).toEqual([
    "notes",
    "notes/auth.md",
    `notes/${link}.md`,
    "notes/keys",
    expect.stringMatching(/^notes\/keys\/plan \w+\.md$/),
  ]);
  expect(statSync(path("auth.md")).mode & 0o077).toBe(0);
});

test("another export changes only its own notes, and never a file that a person wrote or edited", async () => {
  const { memory, put, parent, path, run, read } = await setUpNotes(["same", "grown", "gone", "edited", "annotated"]);
  run();
  writeFileSync(path("same.md"), `\ufeff${read("same.md").replaceAll("\n", "\r\n")}`);
  writeFileSync(path("edited.md"), read("edited.md").replace("a fact", "my own words"));
  writeFileSync(path("annotated.md"), `${read("annotated.md")}my own words\n`);
  for (const file of [path("Mine.md"), path("diary.md"), join(parent, "outside")]) writeFileSync(file, "my own words");
  symlinkSync(join(parent, "outside"), path("linked.md"));
  for (const name of ["grown", "edited", "mine", "linked"]) await put(name, "a fact", "another");
  for (const name of ["gone", "annotated"]) await memory.delete(layout.entity(name));

  const { status, json } = run();
  expect(json).toMatchObject({ written: ["grown.md"], removed: ["gone.md"], unchanged: 1 });
  expect([status, json.skipped.sort()]).toEqual([1, ["annotated.md", "edited.md", "linked.md", "mine.md"]]);
  for (const name of ["edited", "annotated", "Mine", "diary", "linked"])
    expect(read(`${name}.md`)).toContain("my own words");
});

const PIECES = [
  ..."./\\ aA-#|[]<>*_`!&:\n\r\t\0=+~\u202e\u001béß😀",
  "..",
  "con",
  ".md",
  "e\u0301",
  "1.",
  "```",
  "    ",
  "<img src=x>",
  "![](x)",
  "---",
];
const hostile = fc.array(fc.constantFrom(...PIECES), { maxLength: 8 }).map((pieces) => pieces.join(""));

test("any names get files of their own, which any system and a link can hold", () => {
  fc.assert(
    fc.property(
      fc.uniqueArray(
        fc.oneof(
          hostile,
          hostile.map((name) => name.repeat(100)),
        ),
      ),
      (names) => {
        const files = [...assignFileNames(names).values()];
        expect(new Set(files.map(foldCase)).size).toBe(names.length);
        for (const file of files) {
          expect(file).not.toMatch(/^$|^[. -]|[. ]$|[\\/:*?"<>|#^[\]\p{C}]|^con(\.|$)/iu);
          expect(Buffer.byteLength(`${file}.md`)).toBeLessThanOrEqual(255);
        }
      },
    ),
    { numRuns: 500 },
  );
});

test("whatever the agents wrote stays text when a note is rendered", () => {
  const markdown = new MarkdownIt({ html: true });
  const tagsIn = (note) => markdown.render(note.replace(/^---\n.*\n.*\n---\n/, "")).match(/(?<=<)\w+/g);
  fc.assert(
    fc.property(hostile, hostile, (name, text) => {
      const links = { outbound: [{ to: "b", relationType: text }], inbound: [], fileNames: assignFileNames(["b"]) };
      const note = renderEntityNote({ name, entityType: text, observations: [text] }, links);
      expect(tagsIn(note).filter((tag) => tag !== "p")).toEqual(["h1", "h2", "ul", "li", "h2", "ul", "li"]);
      expect(tagsIn(renderKeyNote({ key: name, value: text, agent: text }))).toEqual(["h1", "pre", "code"]);
    }),
    { numRuns: 2000 },
  );
});

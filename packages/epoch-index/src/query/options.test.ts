// The options that widen a search: further lines, file names and accents.
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { allPages, indexedFolder, MODES, mapSource, openForTest, searchPaths } from "../testing/fixtures.js";

test("every matching line is given once, by the index and the scan, also across chunks and in very long lines", async () => {
  const filler = fc.constantFrom("", "hay", "hay ".repeat(40), "hay ".repeat(900), "hay ".repeat(2500));
  const line = fc
    .array(fc.oneof(filler, fc.constantFrom("Needle ", "pin ")), { maxLength: 4 })
    .map((parts) => parts.join(" "));
  await fc.assert(
    fc.asyncProperty(fc.array(line, { maxLength: 12 }), fc.constantFrom(...MODES), async (lines, mode) => {
      const text = lines.join("\n");
      const source = mapSource(new Map([["a", text]]));
      const [index, scanner] = [openForTest(":memory:", { source }), openForTest(":memory:", { source })];
      await index.build();
      const words = mode.ranked ? ["Needle", "pin"] : ["Needle"];
      const expected = lines.flatMap((each, at) => (words.some((word) => each.includes(word)) ? [at + 1] : []));
      for (const searcher of [index, scanner]) {
        const hitWith = async (lines) => (await searcher.search(words.join(" "), { ...mode, lines })).hits[0];
        const [plain, counted, all] = [await hitWith(undefined), await hitWith("count"), await hitWith("all")];
        expect(plain !== undefined).toBe(words.every((word) => text.includes(word)));
        if (plain === undefined) continue;
        expect(counted).toEqual({ ...plain, more_lines: expected.length - 1 });
        expect(all.lines.map((each) => each.line)).toEqual(expected);
        for (const { snippet, highlights } of all.lines) expect(words).toContain(snippet.slice(...highlights[0]));
      }
    }),
    { numRuns: 60 },
  );
});

describe.for(MODES)("with %j", (mode) => {
  test("foldAccents finds a word however its accents are written, in the text or in the query", async () => {
    const { index, scanner } = await indexedFolder({
      composed: "le CHÂTEAU (a.b)",
      apart: "le cha\u0302teau",
      plain: "le chateau",
      other: "le chatéxu, Łódź, Việt, ΆΛΦΑ, が, -\u0301",
    });
    const found = { lodz: ["other"], viet: ["other"], αλφα: ["other"], か: [], "(à.b)": ["composed"], "a.c": [] };
    for (const query of ["chateau", "château", "cha\u0302teau"]) found[query] = ["apart", "composed", "plain"];
    for (const searcher of [index, scanner]) {
      for (const [query, paths] of Object.entries(found))
        expect((await searchPaths(searcher, query, { ...mode, foldAccents: true })).sort(), query).toEqual(paths);
    }
    const [hit] = (await index.search("chateau", { ...mode, foldAccents: true, pathGlob: "apart" })).hits;
    expect(hit.snippet.slice(...hit.highlights[0])).toBe("cha\u0302teau");
    expect(await searchPaths(index, "\u0301", { foldAccents: true })).toEqual(["other"]);
  });

  test("names finds a file by its name, even a binary one, and pages give each file once", async () => {
    const { index, scanner } = await indexedFolder({
      "budget.md": "the budget",
      "budget/other.md": "nothing",
      "notes.md": "a budget",
      "old/Budget 2024.xlsx": "\0",
    });
    for (const searcher of [index, scanner]) {
      const pages = await allPages((cursor) => searcher.search("budget", { ...mode, names: true, limit: 1, cursor }));
      const hits = pages.flatMap((page) => page.hits).map(({ path, in_name, snippet }) => [path, in_name, snippet]);
      expect(hits).toEqual([
        ["budget.md", true, "the budget"],
        ["notes.md", false, "a budget"],
        ["old/Budget 2024.xlsx", true, ""],
      ]);
    }
  });
});

test("a ranked query's words may be split between the name and the text", async () => {
  const { index } = await indexedFolder({ "budget.md": "for March", "plan.md": "for March", "budget.txt": "for May" });
  expect(await searchPaths(index, "march budget", { ranked: true, names: true })).toEqual(["budget.md"]);
});

test("a cursor outlives a change of lines, and not one of names; a wrong value is refused", async () => {
  const { index } = await indexedFolder({ a: "x", b: "x" });
  const { next_cursor: cursor } = await index.search("x", { limit: 1 });
  expect(await searchPaths(index, "x", { cursor, lines: "all" })).toEqual(["b"]);
  await expect(index.search("x", { cursor, names: true })).rejects.toMatchObject({ code: "invalid_cursor" });
  await expect(index.search("x", { lines: true })).rejects.toThrow('"count" or "all"');
});

import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { openIndex } from "../index.js";
import { indexedFolder, MODES, mapSource, openForTest, searchPaths } from "../testing/fixtures.js";
import { foldCase, isWholeWordAt, spaceWords } from "./words.js";

describe.for(MODES)("with %j", (mode) => {
  test("a query is plain text, whatever it means to FTS5, SQL or a regular expression", async () => {
    const queries = [
      "POL-358",
      "2026-03-14",
      "38.101",
      "a.b(c)",
      '"',
      "*",
      "NOT",
      "c++",
      "x OR y",
      "NEAR(p q)",
      "text:z",
      "^w",
      "50%",
      "_",
      "'; --",
      "\\",
      "[j]",
      "$_head",
      "\0",
    ];
    const { index, scanner } = await indexedFolder({
      "decoy.txt": "POL 358 2026 03 14 38 101 a b c p q z w j 50 head",
    });
    for (const [number, query] of queries.entries()) index.put({ key: `${number}`, text: `see ${query} here` });
    for (const [number, query] of queries.entries()) {
      const paths = await searchPaths(index, query, mode);
      expect(paths, query).toContain(`${number}`);
      expect([paths.includes("decoy.txt"), await searchPaths(scanner, query, mode)], query).toEqual([false, []]);
    }
  });

  test("Chinese without spaces is found by one character, a word, or a Latin word inside it", async () => {
    const { index, scanner } = await indexedFolder({
      "a.txt": "今天设备出现故障，请用Docker重启服务",
      "b.txt": "设，备 container",
    });
    for (const query of ["设备", "故障", "障", "docker", "重启服务", "务", "用docker重"]) {
      for (const each of [index, scanner]) expect(await searchPaths(each, query, mode), query).toEqual(["a.txt"]);
    }
  });

  test("a file with a BOM and CRLF gives the clean file's hit", async () => {
    const { index } = await indexedFolder({ clean: "one two\nthree\n", saved: "\ufeffone two\r\nthree\r\n" });
    for (const query of ["one", "THREE", "two\nthree", "two\r\nthree"]) {
      const [clean, saved] = (await index.search(query, mode)).hits;
      expect({ ...saved, key: "clean", path: "clean" }).toEqual(clean);
    }
  });
});

test("several Chinese words, in any order, are found by a ranked query", async () => {
  const { index } = await indexedFolder({ "a.txt": "今天设备出现故障", "b.txt": "设备正常" });
  for (const query of ["故障 设备", "设备\u3000故障", "设备，故障？"])
    expect(await searchPaths(index, query, { ranked: true })).toEqual(["a.txt"]);
});

test("a ranked query finds a Korean noun with its particle, and a whole-word query does not", async () => {
  const { index } = await indexedFolder({ "a.txt": "회의는 서울에서 열립니다", "b.txt": "동서울 터미널" });
  expect(await searchPaths(index, "서울 회의", { ranked: true })).toEqual(["a.txt"]);
  expect(await searchPaths(index, "서울", { wholeWord: true })).toEqual([]);
});

test("letter case is ignored in every script, and accents are not", async () => {
  const { index } = await indexedFolder({
    de: "GRÖSSE Straße",
    el: "ΟΔΟΣΤΡΩΜΑ",
    ru: "Привет",
    ka: "ᲥᲐᲠᲗᲣᲚᲘ",
    fr: "café",
  });
  const found = {
    grösse: ["de"],
    STRAẞE: ["de"],
    οδος: ["el"],
    пРИВЕТ: ["ru"],
    ქართ: ["ka"],
    CAFÉ: ["fr"],
    É: ["fr"],
    cafe: [],
    strasse: [],
  };
  for (const [query, paths] of Object.entries(found)) expect(await searchPaths(index, query), query).toEqual(paths);
});

test("all characters that match as one letter fold to the same text, and are all in words or all not", () => {
  const cased = Array.from({ length: 0x1f000 }, (_, code) => String.fromCodePoint(code)).filter((one) =>
    /\p{Cased}|\p{CWCM}/u.test(one),
  );
  const all = cased.join("");
  const differing = cased.filter((one) =>
    all
      .match(new RegExp(one, "giu"))
      .some(
        (other) =>
          foldCase(other) !== foldCase(one) || isWholeWordAt(`a${one}`, 0, 1) !== isWholeWordAt(`a${other}`, 0, 1),
      ),
  );
  expect(differing).toEqual([]);
  // What ends a word for a match must end it in the index too.
  expect(cased.filter((one) => isWholeWordAt(`a${one}`, 0, 1) && spaceWords(foldCase(one)).trim() !== "")).toEqual([]);
});

test("a whole word is no part of a longer one", async () => {
  const { index } = await indexedFolder({
    a: "concat",
    b: "cat_food",
    c: "a cat!",
    d: "écat",
    e: "cat🥲",
    f: "catcat cat",
    g: "c++x",
    h: "(c++)",
  });
  expect(await searchPaths(index, "CAT", { wholeWord: true })).toEqual(["c", "e", "f"]);
  expect(await searchPaths(index, "c++", { wholeWord: true })).toEqual(["h"]);
});

test("ranked hits have all the words, and the best comes first", async () => {
  const filler = " and so on".repeat(50);
  const { index } = await indexedFolder({
    a: `deadline${filler} friday`,
    b: "friday deadline, the deadline",
    c: "deadline",
    d: "x",
    e: "y",
    f: "z",
    g: "w",
  });
  const { hits } = await index.search("Deadline friday?", { ranked: true });
  expect(hits).toMatchObject([
    {
      path: "b",
      highlights: [
        [0, 6],
        [7, 15],
        [21, 29],
      ],
    },
    { path: "a" },
  ]);
  expect(hits[0].score).toBeGreaterThan(hits[1].score);
});

test("a hit has its first line that matches, cut to size around the match", async () => {
  const { index, folder } = await indexedFolder({
    long: `\n${"😀".repeat(9000)}x Needle ${"y".repeat(9000)}`,
    short: "one\n\t two needle, NEEDLE\nneedle",
  });
  const [long, short] = (await index.search("needle")).hits;
  expect(short).toEqual({
    project: folder.split("/").at(-1),
    key: "short",
    path: "short",
    line: 2,
    snippet: "two needle, NEEDLE",
    highlights: [
      [4, 10],
      [12, 18],
    ],
  });
  expect([
    long.line,
    long.snippet.length,
    long.snippet.isWellFormed(),
    long.snippet.slice(...long.highlights[0]),
  ]).toEqual([2, 200, true, "Needle"]);
});

test.for([
  [{ lang: "typescript" }, ["src/a.test.ts", "src/a.ts", "vite.config.ts"]],
  [{ lang: "TS", category: "code" }, ["src/a.ts"]],
  [{ lang: ".md" }, ["docs/deep/GUIDE.MD"]],
  [{ lang: "go" }, ["x_test.go"]],
  [{ category: "test" }, ["src/a.test.ts", "tests/b.py", "x_test.go"]],
  [{ category: "docs" }, ["README", "docs/deep/GUIDE.MD"]],
  [{ category: "config" }, [".github/ci.yml", "vite.config.ts"]],
  [{ pathGlob: "src/*" }, ["src/a.test.ts", "src/a.ts"]],
  [{ pathGlob: "./docs/" }, ["docs/deep/GUIDE.MD"]],
  [{ pathGlob: "*.{py,yml}" }, [".github/ci.yml", "tests/b.py"]],
  [{ pathGlob: "!*.*" }, ["README"]],
  [{ pathGlob: "(" }, []],
  [{ kind: "file", lang: "python" }, ["tests/b.py"]],
  [{ kind: "function" }, []],
])("the filter %j", async ([filter, paths]) => {
  const names = [
    "src/a.ts",
    "src/a.test.ts",
    "tests/b.py",
    "x_test.go",
    "README",
    "docs/deep/GUIDE.MD",
    ".github/ci.yml",
    "vite.config.ts",
  ];
  const { index, scanner } = await indexedFolder(Object.fromEntries(names.map((name) => [name, "needle"])));
  for (const each of [index, scanner])
    for (const mode of MODES) expect(await searchPaths(each, "needle", { ...mode, ...filter })).toEqual(paths);
});

test("another source can index symbols, several to a file", async () => {
  const symbols = [
    { key: "a.ts#parse", path: "a.ts", line: 10, kind: "function", version: "1" },
    { key: "a.ts#Parser", path: "a.ts", line: 40, kind: "class", version: "1" },
  ];
  const index = openForTest(":memory:", {
    source: { name: "code", list: () => symbols, read: (key) => ({ text: `/** doc */\n${key}` }) },
  });
  await index.build();
  expect((await index.search("parse", { kind: "class" })).hits).toMatchObject([
    { project: "code", key: "a.ts#Parser", path: "a.ts", line: 41 },
  ]);
});

test("the index, the scan and a plain search agree on any text, also across the cuts of a long one", async () => {
  const piece = fc.constantFrom(
    "a",
    "B",
    "ab",
    "ß",
    "ſ",
    "s",
    "É",
    "é",
    "İ",
    "σ",
    "Σ",
    "设",
    "备",
    "😀",
    " ",
    "\n",
    "_",
    "-",
    '"',
    "\0",
    "\ud800",
    "\uffff",
  );
  const short = (maxLength) =>
    fc.array(piece, { minLength: 1, maxLength, size: "max" }).map((pieces) => pieces.join(""));
  // Padding puts the pieces on either side of the first cut, at a line break or in a line.
  const padding = fc.oneof(fc.constant(0), fc.integer({ min: 3960, max: 4000 }));
  const text = fc
    .tuple(padding, short(60), fc.boolean())
    .map(([length, body, isLong]) => ".".repeat(length) + body + ".".repeat(isLong ? 4100 : 0));
  const query = fc.oneof(short(3), fc.tuple(fc.nat(), fc.nat(60), fc.integer({ min: 1, max: 50 })));
  const keys = fc.uniqueArray(
    short(2).map((key) => key.toWellFormed()),
    { minLength: 5, maxLength: 5 },
  );
  const property = fc.asyncProperty(
    keys,
    fc.array(text, { minLength: 5, maxLength: 5 }),
    fc.array(query, { minLength: 8 }),
    async (names, bodies, queries) => {
      const texts = new Map(names.map((name, place) => [name, bodies[place]]));
      const [index, scanner] = [0, 1].map(() => openIndex(":memory:", { source: mapSource(texts) }));
      await index.build();
      for (const wish of queries) {
        const body = Array.isArray(wish) ? bodies[wish[0] % 5] : "";
        const start = Math.max(0, body.search(/[^.]/) - 2) + wish[1];
        const query = (Array.isArray(wish) ? body.slice(start, start + wish[2]) : wish) || "a";
        for (const mode of query.trim() ? MODES : MODES.slice(0, 2)) {
          const [fromIndex, scanned] = await Promise.all([index, scanner].map((each) => each.search(query, mode)));
          expect([fromIndex.source, scanned.source]).toEqual(["index", "live_scan"]);
          const hits = fromIndex.hits.map(({ score: _, ...hit }) => hit);
          expect(mode.ranked ? new Set(hits) : hits).toEqual(mode.ranked ? new Set(scanned.hits) : scanned.hits);
        }
        const plain = new RegExp(
          [...query.toWellFormed()].map((one) => `\\u{${one.codePointAt(0).toString(16)}}`).join(""),
          "iu",
        );
        expect((await searchPaths(index, query)).sort()).toEqual(
          names.filter((name) => plain.test(texts.get(name).toWellFormed())).sort(),
        );
      }
      for (const each of [index, scanner]) each.close();
    },
  );
  await fc.assert(property, {
    numRuns: Math.ceil(fc.readConfigureGlobal().numRuns / (process.env.LONG_TESTS ? 4 : 10)),
  });
});

test.for([
  ["an empty query", [""], "invalid_query"],
  ["no query", [undefined], "invalid_query"],
  ["a query past the limit", ["x".repeat(2001)], "invalid_query"],
  ["a ranked query of spaces", [" \n", { ranked: true }], "invalid_query"],
  ["a misspelled filter", ["x", { path_glob: "*" }], "invalid_option"],
  ["a limit of 0", ["x", { limit: 0 }], "invalid_option"],
  ["an empty filter", ["x", { lang: "" }], "invalid_option"],
])("%s is refused", async ([, args, code]) => {
  await expect(openForTest(":memory:").search(...args)).rejects.toMatchObject({ code });
});

test("the longest query is found across a cut", async () => {
  const query = Array.from({ length: 400 }, (_, number) => `w${number}`.padEnd(5)).join("");
  const { index } = await indexedFolder({ a: `${"x".repeat(3990)} ${query} ${"y".repeat(5000)}` });
  for (const mode of MODES) expect(await searchPaths(index, query, mode)).toEqual(["a"]);
});

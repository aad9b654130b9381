import { rmSync } from "node:fs";
import { dirname } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { searchMany } from "../index.js";
import { openWithSeams } from "../open.js";
import { allPages, indexedFolder, MODES, mapSource, numbered, openForTest, write } from "../testing/fixtures.js";

const invalidCursor = (message) => ({ code: "invalid_cursor", message: expect.stringMatching(message) });
const pathsIn = (page) => page.hits.map(({ path }) => path);

describe("paging under random edits, updates, promotions and rollbacks", () => {
  const edit = fc.record({ side: fc.nat(1), key: fc.nat(11), weight: fc.option(fc.nat(4), { freq: 4 }) });
  const action = fc.oneof(
    { weight: 6, arbitrary: edit },
    { weight: 6, arbitrary: fc.constant("page") },
    { weight: 4, arbitrary: fc.constantFrom("update", "put") },
    { weight: 1, arbitrary: fc.constantFrom("build", "stage", "promote", "rollback") },
  );
  const textOf = (weight) => `${"needle ".repeat(weight)}hay hay`;

  function property(seams, seen) {
    const actions = fc.array(action, { maxLength: 30, size: "max" });
    return fc.asyncProperty(
      fc.constantFrom(...MODES),
      fc.boolean(),
      fc.integer({ min: 1, max: 4 }),
      actions,
      async (mode, isFan, limit, steps) => {
        const maps = [0, 1]
          .slice(0, isFan ? 2 : 1)
          .map(() => new Map(Array.from({ length: 8 }, (_, key) => [`k${key}`, textOf(1 + (key % 3))])));
        const indexes = maps.map((texts, side) =>
          openWithSeams(":memory:", { source: mapSource(texts), project: `${side}` }, seams),
        );
        for (const index of [...indexes, ...indexes]) await index.build();
        const search = (cursor) =>
          isFan
            ? searchMany({ ...indexes }, "needle", { ...mode, limit, cursor })
            : indexes[0].search("needle", { ...mode, limit, cursor });
        const throughout = new Set(maps.flatMap((texts, side) => [...texts.keys()].map((key) => `${side}/${key}`)));
        const served = [];
        let [cursor, hasSwapped, last] = [null, false, { side: 0, key: "k0" }];
        try {
          for (const step of ["page", ...steps, ...Array(30).fill("page")]) {
            const index = indexes[last.side];
            const { epoch } = index.status();
            if (step === "page") {
              const page = await search(cursor);
              expect([page.cursor_verified, hasSwapped]).toEqual([true, false]);
              served.push(...page.hits.map(({ project, key }) => `${project}/${key}`));
              cursor = page.next_cursor;
              if (cursor === null) break;
            } else if (typeof step === "object") {
              last = { side: step.side % maps.length, key: `k${step.key}` };
              if (step.weight === null) maps[last.side].delete(last.key);
              else maps[last.side].set(last.key, textOf(step.weight));
              if (!step.weight) throughout.delete(`${last.side}/${last.key}`);
            } else if (step === "put") {
              const text = maps[last.side].get(last.key);
              if (text === undefined) index.delete(last.key);
              else index.put({ key: last.key, text });
            } else {
              await (step === "stage" ? index.build({ promote: false }) : index[step]());
            }
            hasSwapped ||= index.status().epoch !== epoch;
          }
          expect([...throughout].filter((name) => !served.includes(name))).toEqual([]);
          seen.add(mode.ranked ? "ranked to the end" : "to the end");
        } catch (error) {
          // Only a swap may stop an unranked search.
          if (error.code !== "invalid_cursor" || !(hasSwapped || mode.ranked)) throw error;
          seen.add(hasSwapped ? "refused after a swap" : "refused after a new ranking");
        } finally {
          for (const index of indexes) index.close();
        }
        expect(new Set(served).size).toBe(served.length);
      },
    );
  }

  test("never repeats or skips, or else refuses", async () => {
    const seen = new Set();
    await fc.assert(property({}, seen), { numRuns: Math.ceil(fc.readConfigureGlobal().numRuns / 2) });
    expect(seen).toEqual(
      new Set(["to the end", "ranked to the end", "refused after a swap", "refused after a new ranking"]),
    );
  });

  test("does not hold if the epoch is taken out of the stamp", async () => {
    expect((await fc.check(property({ stamp: () => "c0ffee00" }, new Set()), { endOnFailure: true })).failed).toBe(
      true,
    );
  });
});

test.for([
  ["does not outlive a write", {}, 0],
  ["would, if the revision were taken out of its key", { freshness: ({ epoch }) => epoch }, 1],
])("a cached answer %s", async ([, seams, hits]) => {
  const index = openWithSeams(":memory:", {}, seams);
  index.put({ key: "a", text: "needle" });
  await index.search("needle");
  index.delete("a");
  expect((await index.search("needle")).hits).toHaveLength(hits);
  index.close();
});

describe("a cursor of one index", () => {
  test("is the offset and the epoch, then the query and the place", async () => {
    const { index } = await indexedFolder(numbered(5));
    const pages = await allPages((cursor) => index.search("needle", { limit: 2, cursor }));
    const { epoch } = index.status();
    expect(pages.map(({ next_cursor }) => next_cursor?.split(".")[0])).toEqual([`2@${epoch}`, `4@${epoch}`, undefined]);
    expect(epoch).toMatch(/^[0-9a-f]{8}$/);
    expect((await index.search("needle", { limit: 5 })).next_cursor).toBeNull();
  });

  test("survives edits before and after it, the loss of its own file, a new limit and a new connection", async () => {
    const { index, folder, file, source } = await indexedFolder(numbered(6));
    const { next_cursor: cursor } = await index.search("needle", { limit: 3 });
    write(folder, { "a.txt": "needle", "f000.txt": "hay", "f004.txt": "a needle" });
    rmSync(`${folder}/f002.txt`);
    await index.update();
    index.close();
    const page = await openForTest(file, { source }).search("needle", { cursor });
    expect([pathsIn(page), page.cursor_verified]).toEqual([["f003.txt", "f004.txt", "f005.txt"], true]);
  });

  test("is refused by an index that was deleted and built again, even on a handle that stayed open", async () => {
    const { index, file, source } = await indexedFolder(numbered(6));
    const { next_cursor: cursor } = await index.search("needle", { limit: 3 });
    rmSync(dirname(file), { recursive: true });
    await openForTest(file, { source }).build();
    await expect(index.search("needle", { cursor })).rejects.toMatchObject(invalidCursor(/promotion.*Start again/));
  });

  test.for(MODES)("with no stamp, or no place, is accepted and not verified, under %j", async (mode) => {
    const { index } = await indexedFolder(numbered(6));
    for (const cursor of ["2", `2@${index.status().epoch}`]) {
      const pages = await allPages((next) => index.search("needle", { ...mode, limit: 2, cursor: next }), cursor);
      expect(pages.map((page) => [pathsIn(page), page.cursor_verified])).toEqual([
        [["f002.txt", "f003.txt"], false],
        [["f004.txt", "f005.txt"], true],
      ]);
    }
  });

  test.for(MODES)(
    "goes on through a scan and back, and is not verified where the epoch cannot be read, under %j",
    async (mode) => {
      const { index, scanner } = await indexedFolder(numbered(8));
      const pages = [];
      for (const each of [index, scanner, index, index])
        pages.push(await each.search("needle", { ...mode, limit: 2, cursor: pages.at(-1)?.next_cursor }));
      expect(pages.flatMap(pathsIn)).toEqual(Object.keys(numbered(8)));
      expect(pages.map(({ cursor_verified }) => cursor_verified)).toEqual([true, false, true, true]);

      const fromScan = await scanner.search("needle", { ...mode, limit: 6 });
      expect(await index.search("needle", { ...mode, cursor: fromScan.next_cursor })).toMatchObject({
        cursor_verified: false,
        hits: [{ path: "f006.txt" }, {}],
      });
    },
  );

  test("that is ranked survives a write that leaves its hits in place, and no other", async () => {
    const { index } = await indexedFolder(numbered(6, (number) => `needle${" hay".repeat(number + 1)}`));
    const { next_cursor: cursor } = await index.search("needle", { ranked: true, limit: 3 });
    index.put({ key: "late", text: `needle${" hay".repeat(30)}` });
    expect(pathsIn(await index.search("needle", { ranked: true, cursor }))).toEqual([
      "f003.txt",
      "f004.txt",
      "f005.txt",
      "late",
    ]);
    index.put({ key: "late", text: "needle" });
    await expect(index.search("needle", { ranked: true, cursor })).rejects.toMatchObject(invalidCursor(/ranking/));
  });

  test("is refused by another query, mode, filter or dialect", async () => {
    const { index } = await indexedFolder(numbered(6));
    const { next_cursor: cursor } = await index.search("needle", { limit: 3 });
    for (const [query, options] of [
      ["needl", {}],
      ["needle", { wholeWord: true }],
      ["needle", { lang: "text" }],
    ]) {
      await expect(index.search(query, { ...options, cursor })).rejects.toMatchObject(invalidCursor(/another search/));
    }
    await expect(searchMany({ index }, "needle", { cursor })).rejects.toMatchObject(invalidCursor(/another search/));
  });

  test("is refused if it is malformed, cut short or changed", async () => {
    const { index } = await indexedFolder(numbered(6));
    const { next_cursor: whole } = await index.search("needle", { limit: 3 });
    const cuts = Array.from({ length: whole.length - 11 }, (_, length) => whole.slice(0, 11 + length));
    for (const cursor of [
      ...cuts,
      "",
      "-1",
      "1.5",
      "1e3",
      "3@xyz",
      "9".repeat(20),
      3,
      {},
      `4${whole.slice(1)}`,
      whole.replace(".kZ", ".kY"),
      "fan:",
    ]) {
      await expect(index.search("needle", { cursor }), String(cursor)).rejects.toMatchObject(
        invalidCursor(/malformed/),
      );
    }
  });
});

describe("several indexes", () => {
  const NAMES = ["a|b=c:d,e%", "__proto__", "设备"];
  async function openThreeIndexes() {
    const parts = await Promise.all([3, 0, 4].map((count) => indexedFolder(numbered(count))));
    return { parts, indexes: Object.fromEntries(parts.map(({ index }, place) => [NAMES[place], index])) };
  }
  const namesIn = (page) => page.hits.map(({ project, path }) => `${NAMES.indexOf(project)}${path[3]}`);

  test.for(MODES)("page through all their hits once, under any names and %j", async (mode) => {
    const { indexes } = await openThreeIndexes();
    const pages = await allPages((cursor) => searchMany(indexes, "needle", { ...mode, limit: 2, cursor }));
    expect(pages.flatMap(namesIn).sort()).toEqual(["00", "01", "02", "20", "21", "22", "23"]);
    expect(pages[0].next_cursor).toMatch(
      /^fan:v3:[0-9a-f]{8}:[^:]+:a%7Cb%3Dc%3Ad%2Ce%25=\d\|__proto__=0\|%E8%AE%BE%E5%A4%87=\d$/,
    );
  });

  test("take the older form, and do not verify it", async () => {
    const { indexes } = await openThreeIndexes();
    const [, , query, , offsets] = (await searchMany(indexes, "needle", { limit: 4 })).next_cursor.split(":");
    const page = await searchMany(indexes, "needle", { cursor: `fan:v2:${query}:${offsets}` });
    expect([namesIn(page), page.cursor_verified]).toEqual([["21", "22", "23"], false]);
    await expect(searchMany(indexes, "hay", { cursor: `fan:v2:${query}:${offsets}` })).rejects.toMatchObject(
      invalidCursor(/another search/),
    );
    await expect(searchMany(indexes, "needle", { cursor: `fan:v2:${query}:x=1` })).rejects.toMatchObject(
      invalidCursor(/malformed/),
    );
  });

  test("may be given in another order, but not be others", async () => {
    const { indexes } = await openThreeIndexes();
    const { next_cursor: cursor } = await searchMany(indexes, "needle", { limit: 2 });
    const entries = Object.entries(indexes);
    expect(namesIn(await searchMany(Object.fromEntries(entries.toReversed()), "needle", { cursor }))).toEqual([
      "20",
      "21",
      "22",
      "23",
      "02",
    ]);
    await expect(searchMany(Object.fromEntries(entries.slice(1)), "needle", { cursor })).rejects.toMatchObject(
      invalidCursor(/another search/),
    );
  });

  test("each report their state, and one that cannot be read hides no other's swap", async () => {
    const { parts, indexes } = await openThreeIndexes();
    const { next_cursor: cursor } = await searchMany(indexes, "needle", { limit: 2 });
    const mixed = { ...indexes, [NAMES[0]]: parts[0].scanner };
    expect(await searchMany(mixed, "needle", { cursor })).toMatchObject({
      source: "live_scan",
      cursor_verified: false,
      hits: { length: 5 },
      indexes: [
        { project: NAMES[0], reason: "missing", cursor_verified: false },
        { source: "index", cursor_verified: true },
        { source: "index" },
      ],
    });
    await parts[2].index.build();
    await expect(searchMany(mixed, "needle", { cursor })).rejects.toMatchObject(
      invalidCursor(/promotion of the index "设备"/),
    );
  });

  test("are merged by score when ranked", async () => {
    const hay = numbered(9, () => "hay hay hay");
    const [a, b] = await Promise.all(
      [
        { x: "needle hay hay hay hay hay", y: "needle needle needle" },
        { x: "needle hay", y: "needle hay hay" },
      ].map((files) => indexedFolder({ ...hay, ...files })),
    );
    const { hits } = await searchMany({ a: a.index, b: b.index }, "needle", { ranked: true });
    expect(hits.map(({ project, path }) => project + path)).toEqual(["ay", "bx", "by", "ax"]);
  });

  test.for([[{}], [undefined], [{ a: "path" }]])("%j is not a set of indexes", async ([indexes]) => {
    await expect(searchMany(indexes, "x")).rejects.toMatchObject({ code: "invalid_option" });
  });
});

test("a caller that changes a page does not change the cached one", async () => {
  const { index } = await indexedFolder(numbered(2));
  const first = await index.search("needle");
  const copy = structuredClone(first);
  first.hits[0].highlights[0][0] = 99;
  first.hits.pop();
  expect(await index.search("needle")).toEqual(copy);
});

import { existsSync, readdirSync, readFileSync, rmSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { runExamples, scratchFolder } from "@noclobber-tooling/testing";
import Sqlite from "better-sqlite3";
import { describe, expect, onTestFinished, test } from "vitest";
import { folderSource } from "./index.js";
import { openWithSeams } from "./open.js";
import { indexedFolder, mapSource, numbered, openForTest, searchPaths, write } from "./testing/fixtures.js";

const rolesOf = (index) => index.status().generations.map(({ id, role }) => `${id} ${role}`);
const errorWithCode = (code) => expect.objectContaining({ code });

function connect(file) {
  const database = new Sqlite(file);
  onTestFinished(() => database.close());
  return database;
}

describe("generations", () => {
  test("a staged one is not searched until it is promoted, and is then up to date", async () => {
    const { index, folder } = await indexedFolder({ a: "old" });
    write(folder, { b: "new" });
    await index.build({ promote: false });
    write(folder, { c: "newer" });
    expect([await searchPaths(index, "new"), rolesOf(index)]).toEqual([[], ["1 active", "2 staged"]]);
    expect([index.promote(), index.promote()]).toEqual([true, false]);
    expect([await searchPaths(index, "new"), rolesOf(index)]).toEqual([
      ["b", "c"],
      ["1 previous", "2 active"],
    ]);
  });

  test("a rollback catches up with the source, under the settings of the generation it goes back to", async () => {
    const { index, folder, file } = await indexedFolder({ ".gitignore": "*.log", a: "needle", "b.log": "needle" });
    await openForTest(file, { source: folderSource(folder, { ignore: false }) }).build();
    write(folder, { "c.log": "needle" });
    await index.update();
    expect(await searchPaths(index, "needle")).toEqual(["a", "b.log", "c.log"]);
    write(folder, { a: "hay", d: "needle" });
    index.rollback();
    expect([await searchPaths(index, "needle"), rolesOf(index)]).toEqual([["d"], ["1 active", "2 previous"]]);
    expect(index.promote()).toBe(true);
    expect(await searchPaths(index, "needle")).toEqual(["b.log", "c.log", "d"]);
  });

  test("every swap has a new epoch, and old generations are dropped and their space used again", async () => {
    const { index, file } = await indexedFolder(numbered(50, (number) => `needle ${number} `.repeat(2000)));
    const [epochs, pages] = [new Set(), []];
    for (let round = 0; round < 8; round++) {
      await index.build();
      epochs.add(index.status().epoch);
      index.rollback();
      epochs.add(index.status().epoch);
      pages.push(connect(file).pragma("page_count", { simple: true }));
    }
    expect([epochs.size, rolesOf(index)]).toEqual([16, ["1 active", "9 previous"]]);
    expect(pages[7]).toBeLessThan(1.1 * pages[2]);
  });

  test("with no index, or nothing before it, each call says so and creates nothing", async () => {
    const folder = write(scratchFolder(), { a: "x" });
    const index = openForTest(join(folder, "sub", "index.db"), { source: folderSource(folder) });
    for (const call of ["promote", "rollback", "status"])
      expect(() => index[call]()).toThrow(errorWithCode("index_missing"));
    await expect(index.update()).rejects.toMatchObject({ code: "index_missing" });
    expect(readdirSync(folder)).toEqual(["a"]);
    await index.build();
    expect(() => index.rollback()).toThrow(errorWithCode("nothing_to_roll_back"));
  });

  test("a build reports its progress, and an aborted one leaves the active generation alone", async () => {
    const { index, folder } = await indexedFolder({ a: "needle" });
    write(folder, numbered(999));
    const controller = new AbortController();
    const seen = [];
    const onProgress = (progress) => seen.push(progress) && controller.abort(new Error("enough"));
    await expect(index.build({ signal: controller.signal, onProgress })).rejects.toThrow("enough");
    expect([seen, await searchPaths(index, "needle"), rolesOf(index)]).toEqual([
      [{ done: 500, total: 1000 }],
      ["a"],
      ["1 active", "2 unfinished"],
    ]);
    expect(index.promote()).toBe(false);
    await index.build();
    expect(rolesOf(index)).toEqual(["1 previous", "3 active"]);
  });

  test.for([
    ["take turns", {}, ["fulfilled", "fulfilled"]],
    [
      "break each other if the build lock is taken out",
      { locks: (real) => ({ ...real, build: () => () => {} }) },
      ["rejected", "fulfilled"],
    ],
  ])("two builds at once %s", async ([, seams, outcomes]) => {
    const database = connect(join(scratchFolder(), "shared.db"));
    const source = mapSource(new Map(Object.entries(numbered(700))));
    const builds = [0, 1].map(() => openWithSeams(database, { source }, seams).build());
    expect((await Promise.allSettled(builds)).map(({ status }) => status)).toEqual(outcomes);
  });
});

describe("an update", () => {
  test("writes what changed, and nothing for a file that was only touched", async () => {
    const { index, folder } = await indexedFolder({ a: "one", b: "two", c: "three", d: "four" });
    write(folder, { a: "one", b: "owt", e: "five" });
    rmSync(join(folder, "c"));
    expect(await index.update()).toMatchObject({ added: 1, changed: 1, removed: 1, documents: 4 });
    expect(await Promise.all(["two", "owt", "three", "five"].map((query) => searchPaths(index, query)))).toEqual([
      [],
      ["b"],
      [],
      ["e"],
    ]);
  });

  test("reads only the documents whose version moved, and moves indexed_at", async () => {
    const texts = new Map(Object.entries(numbered(5)));
    const reads = [];
    const index = openForTest(":memory:", {
      source: { ...mapSource(texts), read: (key) => reads.push(key) && { text: texts.get(key) } },
    });
    await index.build();
    texts.set("f002.txt", "hay");
    const before = new Date().toISOString();
    reads.length = 0;
    await index.update();
    expect([reads, (await index.search("hay")).indexed_at >= before]).toEqual([["f002.txt"], true]);
  });

  test("does not delete a document that another writer put after the listing", async () => {
    const texts = new Map([["a", "needle"]]);
    const { list, read } = mapSource(texts);
    let afterListing = () => {};
    const index = openForTest(":memory:", { source: { read, list: () => [list(), afterListing()][0] } });
    await index.build();
    texts.delete("a");
    afterListing = () => index.put({ key: "a", text: "needle again" });
    await index.update();
    expect(await searchPaths(index, "needle")).toEqual(["a"]);
  });

  test("that a swap overtakes goes on in the new generation", async () => {
    const texts = new Map();
    const index = openForTest(":memory:", { source: mapSource(texts) });
    await index.build();
    await index.build();
    for (const [key, text] of Object.entries(numbered(600))) texts.set(key, text);
    const onProgress = ({ done }) => {
      if (done !== 500) return;
      index.rollback();
      texts.set("late", "needle");
    };
    expect(await index.update({ onProgress })).toMatchObject({ generation: 1, documents: 601 });
  });

  test("of a folder that is gone is an error, and deletes nothing", async () => {
    const folder = write(scratchFolder(), { a: "needle" });
    const index = openForTest(join(scratchFolder(), "index.db"), { source: folderSource(folder) });
    await index.build();
    rmSync(folder, { recursive: true });
    await expect(index.update()).rejects.toMatchObject({ code: "no_source" });
    expect(await searchPaths(index, "needle")).toEqual(["a"]);
  });

  test.for([
    [
      "lists a key twice",
      {
        list: () => [
          { key: "a", version: "1" },
          { key: "a", version: "2" },
        ],
      },
    ],
    ["lists no version", { list: () => [{ key: "a" }] }],
    ["lists half a surrogate pair", { list: () => [{ key: "\ud800", version: "1" }] }],
    ["lists asynchronously", { list: async () => [] }],
    ["reads asynchronously", { read: async () => ({ text: "x" }) }],
    ["reads a bare string", { read: () => "x" }],
  ])("a source that %s is refused", async ([, flaw]) => {
    const source = { ...mapSource(new Map([["a", "x"]])), ...flaw };
    await expect(openForTest(":memory:", { source }).build()).rejects.toMatchObject({ code: "invalid_document" });
  });

  test("passes on a source's own error, and takes it for no damage to the index", async () => {
    const file = join(scratchFolder(), "index.db");
    const texts = new Map([["a", "needle"]]);
    await openForTest(file, { source: mapSource(texts) }).build();
    texts.set("a", "changed");
    const index = openForTest(file, {
      source: { ...mapSource(texts), read: () => connect(":memory:").exec("SELECT * FROM absent") },
    });
    for (const call of ["update", "build"]) await expect(index[call]()).rejects.toThrow("no such table: absent");
    await expect(index.update()).rejects.toMatchObject({ code: "source_failed", cause: { code: "SQLITE_ERROR" } });
    expect(await index.search("needle")).toMatchObject({ source: "index", hits: [{}] });
  });
});

describe("on a caller's connection", () => {
  function notes() {
    const database = connect(join(scratchFolder(), "app.db")).defaultSafeIntegers();
    database.exec("CREATE TABLE notes (key TEXT PRIMARY KEY, text TEXT)");
    const source = {
      list: () => database.prepare("SELECT key, text AS version FROM notes").all(),
      read: (key) => database.prepare("SELECT text FROM notes WHERE key = ?").get(key),
    };
    const index = openForTest(database, { source, tablePrefix: "search" });
    const save = database.transaction((key, text, then = () => {}) => {
      database.prepare("INSERT OR REPLACE INTO notes VALUES (?, ?)").run(key, text);
      index.put({ key, text, version: text });
      then();
    });
    return { database, index, save };
  }

  test("a row and its entry commit together or not at all, and no cache remembers what was rolled back", async () => {
    const { index, save } = notes();
    await index.build();
    save("a", "needle");
    let inside = null;
    const fail = () => {
      inside = searchPaths(index, "needle");
      throw new Error("no");
    };
    expect(() => save("b", "needle", fail)).toThrow("no");
    save("c", "needle");
    expect([await inside, await searchPaths(index, "needle")]).toEqual([
      ["a", "b"],
      ["a", "c"],
    ]);
  });

  test("rows from before the first build are found by a scan, and rows saved during it by the index", async () => {
    const { database, index, save } = notes();
    save("a", "needle");
    expect(await index.search("needle")).toMatchObject({ source: "live_scan", hits: [{ key: "a" }] });
    await index.build({ onProgress: () => save("b", "needle") });
    expect(await index.search("needle")).toMatchObject({ source: "index", hits: [{ key: "a" }, { key: "b" }] });
    index.close();
    expect([database.open, database.pragma("journal_mode", { simple: true })]).toEqual([true, "delete"]);
  });

  test("a build or a swap inside a transaction is refused, as against the order of locks", async () => {
    const { database, index } = notes();
    await index.build();
    await index.build();
    expect(database.transaction(() => index.rollback())).toThrow(errorWithCode("lock_order"));
    database.exec("BEGIN");
    await expect(index.build()).rejects.toMatchObject({ code: "lock_order" });
  });

  test("two indexes share a database, and one with no source holds what is put", async () => {
    const database = connect(":memory:");
    const [a, b] = ["a", "b"].map((tablePrefix) => openForTest(database, { tablePrefix }));
    await expect(a.search("x")).rejects.toMatchObject({ code: "index_missing" });
    a.put({ key: "1", text: "needle" });
    b.put({ key: "2", text: "needle" });
    expect([await searchPaths(a, "needle"), await searchPaths(b, "needle")]).toEqual([["1"], ["2"]]);
    await expect(a.build()).rejects.toMatchObject({ code: "no_source" });
    expect(() => openForTest(database, { tablePrefix: "x; DROP TABLE a_head" })).toThrow(
      errorWithCode("invalid_option"),
    );
  });

  test("a full disk is a clear error, and the active generation stays whole", async () => {
    const { database, index, save } = notes();
    for (let number = 0; number < 20; number++) save(`${number}`, `needle ${number} `.repeat(200));
    await index.build();
    database.pragma(`max_page_count = ${database.pragma("page_count", { simple: true }) + 25n}`);
    await expect(index.build()).rejects.toMatchObject({ code: "disk_full" });
    expect(await index.search("needle")).toMatchObject({ source: "index", hits: { length: 20 } });
  });
});

describe("never silence", () => {
  const halfZeroed = (file) => writeFileSync(file, readFileSync(file).fill(0, statSync(file).size / 2));
  test.for([
    ["deleted", (file) => rmSync(file), "missing"],
    ["emptied", (file) => truncateSync(file), "missing"],
    ["overwritten", (file) => writeFileSync(file, "not a database at all, ".repeat(50)), "corrupt"],
    ["cut short", (file) => truncateSync(file, 8192), "corrupt"],
    ["half zeroed", halfZeroed, "corrupt"],
    ["robbed of a table", (file) => new Sqlite(file).exec("DROP TABLE epoch_index_g1_chunks").close(), "corrupt"],
    [
      "robbed of a row",
      (file) => new Sqlite(file).exec("DELETE FROM epoch_index_g1_chunks WHERE id = 1").close(),
      "corrupt",
    ],
  ])("an index that was %s answers by a scan, and a build mends it", async ([, damage, reason]) => {
    const { index, file, source } = await indexedFolder(numbered(30, () => "needle hay ".repeat(900)));
    const { hits } = await index.search("needle", { limit: 30 });
    index.close();
    damage(file);
    const again = openForTest(file, { source });
    expect(await again.search("needle", { limit: 30 })).toMatchObject({
      source: "live_scan",
      reason,
      index_locked: false,
      hits,
    });
    await expect(openForTest(file).search("needle", { limit: 30 })).rejects.toMatchObject({ code: `index_${reason}` });
    await again.build();
    expect(await again.search("needle", { limit: 30 })).toMatchObject({ source: "index", reason: null, hits });
  });

  test("a file that is no database is moved aside by a build, and not destroyed", async () => {
    const folder = write(scratchFolder(), { "thesis.txt": "years of work, ".repeat(50) });
    await openForTest(join(folder, "thesis.txt"), { source: mapSource(new Map()) }).build();
    const aside = readdirSync(folder).find((name) => /^thesis.txt-damaged-\d+$/.test(name));
    expect(readFileSync(join(folder, aside), "utf8")).toContain("years of work");
  });

  test("a locked index scans under the settings it was built with, and with nothing to scan is an error", async () => {
    const { index, folder, file } = await indexedFolder(
      { ".gitignore": "*.log", "a.log": "needle" },
      { ignore: false },
    );
    index.close();
    connect(file).exec("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE");
    const reader = openForTest(file, { source: folderSource(folder), lockTimeout: 0 });
    expect(await reader.search("needle")).toMatchObject({
      source: "live_scan",
      index_locked: true,
      hits: [{ path: "a.log" }],
    });
    await expect(reader.update()).rejects.toMatchObject({ code: "index_locked" });
    await expect(openForTest(file).search("needle")).rejects.toMatchObject({ code: "index_locked" });
  });

  test("a write waits out a short lock without blocking the event loop", async () => {
    const { index, folder, file } = await indexedFolder({});
    write(folder, { a: "needle" });
    const other = connect(file).exec("BEGIN IMMEDIATE");
    const update = index.update();
    setImmediate(() => other.exec("COMMIT"));
    expect(await update).toMatchObject({ added: 1 });
  });

  test.for([
    ["of a newer format", "UPDATE epoch_index_head SET format = 2", "unsupported_version"],
    ["that is another program's", "DROP TABLE epoch_index_head", "not_an_index"],
  ])("a database %s is refused, and left untouched", async ([, sql, code]) => {
    const { index, file, source } = await indexedFolder({ a: "needle" });
    index.close();
    new Sqlite(file).exec(`${sql}; PRAGMA journal_mode = DELETE`).close();
    const before = readFileSync(file);
    const again = openForTest(file, { source });
    for (const call of [
      () => again.search("x"),
      () => again.build(),
      () => again.update(),
      () => again.promote(),
      () => again.put({ key: "a", text: "" }),
    ]) {
      await expect((async () => call())()).rejects.toMatchObject({ code });
    }
    expect([readFileSync(file).equals(before), existsSync(`${file}-wal`)]).toEqual([true, false]);
    expect(readdirSync(dirname(file)).filter((name) => name.includes("damaged"))).toEqual([]);
  });

  test("a closed index is an error, and no empty list", async () => {
    const { index } = await indexedFolder({ a: "needle" });
    index.close();
    await expect(index.search("needle")).rejects.toMatchObject({ code: "closed" });
  });
});

test("the README's example prints what it says", () => {
  const examples = runExamples("packages/epoch-index/README.md");
  expect(examples).not.toEqual([]);
  for (const { printed, says } of examples) expect(printed).toEqual(says);
});

import { describe, expect, onTestFinished, test, vi } from "vitest";
import { runPass } from "./engine.js";
import { createMemoryEngine, MemorySide } from "./sides/memory.js";
import { QUIET } from "./testing/fixtures.js";

const FIRST = "one\ntwo\nthree\nfour\nfive\n";

/** Clients in memory, which have all synced one file. */
async function setUpClients({ first = FIRST, name = "a.md", count = 2, merges = true } = {}) {
  const remote = new MemorySide("remote");
  remote.save(name, first);
  const editorOf = (side) => ({
    side,
    read: () => side.texts().get(name),
    save: (text) => side.save(name, text),
    files: () => Object.fromEntries(side.texts()),
  });
  const clients = Array.from({ length: count }, (_, number) => {
    const engine = { ...createMemoryEngine(new MemorySide(`client ${number}`), remote), merges };
    return { ...editorOf(engine.sides.local), engine, sync: (options) => runPass(engine, options) };
  });
  for (const { sync } of clients) await sync();
  return [...clients, editorOf(remote)];
}

async function edit(client, text) {
  client.save(text);
  return client.sync();
}

describe("two edits of one file", () => {
  test.for([
    ["of different lines", FIRST, `1\n${FIRST}`, FIRST.replace("five", "5"), `1\n${FIRST.replace("five", "5")}`],
    ["that both append", "a\n", "a\nours\n", "a\ntheirs\n", "a\ntheirs\nours\n"],
    ["with CRLF and a BOM", "\ufeffa\r\nb\r\nc", "\ufeffA\r\nb\r\nc", "\ufeffa\r\nb\r\nC", "\ufeffA\r\nb\r\nC"],
    ["with no final newline", "a", "a\nours", "a\ntheirs", "a\ntheirs\nours"],
    ["of an empty file", "", "ours\n", "theirs\n", "theirs\nours\n"],
  ])("%s are merged", async ([, first, ours, theirs, merged]) => {
    const [one, two, remote] = await setUpClients({ first });
    await edit(two, theirs);
    one.save(ours);
    expect(await one.sync({ dryRun: true })).toMatchObject({ merged: 1, conflicts: [] });
    expect([one.read(), remote.read()]).toEqual([ours, theirs]);
    expect(await one.sync()).toMatchObject({ actions: [{ type: "merge", path: "a.md" }], errors: [], warnings: [] });
    expect([one.files(), remote.files()]).toEqual([{ "a.md": merged }, { "a.md": merged }]);
    expect(await one.sync()).toMatchObject(QUIET);
  });

  test.for([
    ["of one line", {}, FIRST.replace("two", "ours"), FIRST.replace("two", "theirs")],
    ["that are not text", { first: `\0${FIRST}` }, `\0${FIRST}6\n`, `\0!${FIRST}`],
    ["without merging", { merges: false }, `0\n${FIRST}`, `${FIRST}6\n`],
    [
      "that would repeat a key of JSON",
      { name: "a.json", first: '{\n"a": 1,\n"b": 2\n}\n' },
      '{\n"x": 1,\n"a": 1,\n"b": 2\n}\n',
      '{\n"a": 1,\n"x": 2,\n"b": 2\n}\n',
    ],
  ])("%s are both kept", async ([, options, ours, theirs]) => {
    const [one, two] = await setUpClients(options);
    await edit(two, theirs);
    const { conflicts, merged } = await edit(one, ours);
    expect([merged, one.read(), one.files()[conflicts[0].copy]]).toEqual([0, theirs, ours]);
  });

  test("are merged after a rename, and when merging is turned on after the last pass", async () => {
    const [one, remote] = await setUpClients({ count: 1, merges: false });
    one.save(null);
    one.side.save("b.md", FIRST);
    expect(await one.sync()).toMatchObject({ moved: 1 });
    one.side.save("b.md", `0\n${FIRST}`);
    remote.side.save("b.md", `${FIRST}6\n`);
    await runPass({ ...one.engine, merges: true });
    expect(one.files()).toEqual({ "b.md": `0\n${FIRST}6\n` });
  });

  test("are merged in a file whose text was not kept, once a pass that merges has seen it", async () => {
    const long = "a long line\n".repeat(30_000);
    const [one, remote] = await setUpClients({ first: long, count: 1, merges: false });
    one.engine.merges = true;
    expect(await one.sync()).toMatchObject(QUIET);
    remote.save(`${long}last\n`);
    await edit(one, `first\n${long}`);
    expect(remote.read() === `first\n${long}last\n`).toBe(true);
  });

  test.for(["local", "remote"])("and a third, made on the %s side in mid-merge, are all merged", async (where) => {
    const [one, two, remote] = await setUpClients();
    await edit(two, `${FIRST}6\n`);
    const desk = where === "local" ? one : remote;
    const { write } = MemorySide.prototype;
    vi.spyOn(remote.side, "write").mockImplementationOnce((...args) => {
      desk.save(desk.read().replace("three", "3"));
      return write.apply(remote.side, args);
    });
    expect(await edit(one, `0\n${FIRST}`)).toMatchObject({ conflicts: [], errors: [] });
    expect([one.read(), remote.read()]).toEqual(Array(2).fill(`0\n${FIRST.replace("three", "3")}6\n`));
  });
});

describe("a save from before the last download", () => {
  const THEIRS = `their line\n${FIRST}`;
  const STALE = `${FIRST}our line\n`;

  async function afterDownload(options) {
    const [one, two, remote] = await setUpClients(options);
    await edit(two, THEIRS);
    await one.sync();
    return [one, two, remote];
  }

  test("is merged once, and a second removal stands on every machine", async () => {
    const [one, two] = await afterDownload();
    expect(await edit(one, STALE)).toMatchObject({
      merged: 1,
      warnings: [expect.stringMatching(/a\.md.*"their line"/)],
    });
    await two.sync();
    expect([one.read(), two.read()]).toEqual(Array(2).fill(`${THEIRS}our line\n`));
    expect(await edit(one, STALE)).toMatchObject({ merged: 0, warnings: [expect.stringContaining("second time")] });
    expect((await two.sync()).warnings).toEqual([]);
    await one.sync();
    expect([one.read(), two.read()]).toEqual([STALE, STALE]);
  });

  test("is uploaded with a warning without merging", async () => {
    const [one, , remote] = await afterDownload({ merges: false });
    expect((await edit(one, STALE)).warnings).toEqual([
      expect.stringMatching(/a\.md.*"their line".*noclobber versions/),
    ]);
    expect([remote.read(), (await one.sync()).warnings]).toEqual([STALE, []]);
  });

  test("keeps both versions if it clashes, and so does the next save of the same agent", async () => {
    const [one, two] = await setUpClients();
    await edit(two, THEIRS);
    await one.sync();
    for (const mine of ["our line\n", "our line\nour next line\n"])
      expect(await edit(one, mine + FIRST)).toMatchObject({
        conflicts: [{}],
        warnings: [expect.stringContaining("conflict")],
      });
    expect(one.read()).toBe(THEIRS);
  });

  test("is taken as meant after a day", async () => {
    const [one] = await afterDownload();
    vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 86_400_001 });
    onTestFinished(() => vi.useRealTimers());
    expect(await edit(one, STALE)).toMatchObject({ uploaded: 1, warnings: [] });
  });

  test("is not confused with taking back a line of one's own", async () => {
    const [one, two] = await setUpClients();
    await edit(two, FIRST.replace("two", "2"));
    await one.sync();
    await edit(one, `${one.read()}ours\n`);
    expect(await edit(one, FIRST.replace("two", "2"))).toMatchObject({ uploaded: 1, warnings: [] });
  });
});

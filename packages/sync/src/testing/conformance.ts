// The conformance suite, which every kind of side must pass.
import { buffer } from "node:stream/consumers";
import { expect, test } from "vitest";
import { hashOf } from "../bytes.js";
import { sleepWithJitter, withRetries } from "../retry.js";

const CHANGED = { code: "changed" };
const AWKWARD_NAMES = [
  "%.md",
  "a+b.pdf",
  "a b",
  "a#b",
  "a?b",
  "a%20b",
  "a&b;c=d",
  "<'\">",
  "é",
  "设备/😀",
  " lead",
  "x.gz",
  "(a)*!~",
];

export const readBytes = (side, file) =>
  buffer(
    (async function* () {
      yield* side.read(file);
    })(),
  );

/** `open` gives a side that is empty, probed and begun. */
export function conformance(open) {
  async function start(files = {}) {
    const side = await open();
    const list = async () =>
      (await side.list((name) => name !== ".noclobber")).filter(({ name }) => !name.startsWith(".noclobber"));
    const put = (name, text, old = null) =>
      side.write(name, [Buffer.from(text)], { size: Buffer.byteLength(text) }, old);
    const hashedFile = async (name) => {
      const file = (await list()).find((entry) => entry.name === name);
      return { ...file, hash: await hashOf(side.read(file)) };
    };
    const texts = async () => {
      const found = (await list()).filter(({ kind }) => kind === "file");
      return Object.fromEntries(
        await Promise.all(found.map(async (file) => [file.name, String(await readBytes(side, file))])),
      );
    };
    for (const file of Object.entries(files)) await put(...file);
    return { side, list, put, hashedFile, texts };
  }

  test("it gives back what was written, with its folders and an empty file", async () => {
    const { list, texts } = await start({ "x/y/a": "one", empty: "" });
    expect(await texts()).toEqual({ "x/y/a": "one", empty: "" });
    expect((await list()).map(({ kind, name, size }) => `${name} ${size ?? kind}`).sort()).toEqual([
      "empty 0",
      "x folder",
      "x/y folder",
      "x/y/a 3",
    ]);
  });

  test("every name stays distinct and unchanged through upload, listing, download, move and delete", async () => {
    const files = Object.fromEntries(AWKWARD_NAMES.map((name) => [name, `of ${name}`]));
    const { side, hashedFile, texts } = await start(files);
    expect(await texts()).toEqual(files);
    for (const name of AWKWARD_NAMES) {
      await side.move(await hashedFile(name), `${name}+%`);
      await side.remove(await hashedFile(`${name}+%`));
    }
    expect(await texts()).toEqual({});
  });

  test("a token that a write returns is the one that a listing gives", async () => {
    const { put, hashedFile } = await start();
    const token = await put("a", "one");
    expect([null, (await hashedFile("a")).token]).toContain(token);
  });

  test("nothing is done on the strength of a version that is no longer there, even one of the same size", async () => {
    const { side, put, hashedFile, texts } = await start({ a: "one" });
    const stale = await hashedFile("a");
    await put("a", "two", stale);
    await expect(put("a", "new")).rejects.toMatchObject(CHANGED);
    await expect(put("a", "six", stale)).rejects.toMatchObject(CHANGED);
    await expect(side.remove(stale)).rejects.toMatchObject(CHANGED);
    expect(await texts()).toEqual({ a: "two" });
    await put("a", "three", await hashedFile("a"));
    await expect(readBytes(side, stale)).rejects.toMatchObject(CHANGED);
    await expect(side.move(stale, "b")).rejects.toMatchObject(CHANGED);
    expect((await texts()).a).toBe("three");
  });

  test("deleting what is gone is success, and replacing it is not", async () => {
    const { side, put, hashedFile, texts } = await start({ a: "one" });
    const file = await hashedFile("a");
    await side.remove(file);
    await side.remove(file);
    await expect(put("a", "two", file)).rejects.toMatchObject(CHANGED);
    expect(await texts()).toEqual({});
  });

  test("a move makes its folders, and never replaces", async () => {
    const { side, hashedFile, texts } = await start({ a: "one", b: "two" });
    await expect(side.move(await hashedFile("a"), "b")).rejects.toMatchObject(CHANGED);
    await side.move(await hashedFile("a"), "x/a");
    expect(await texts()).toEqual({ "x/a": "one", b: "two" });
  });

  test("a folder is removed only if it is empty", async () => {
    const { side, list, hashedFile, texts } = await start({ "x/a": "one" });
    await expect(side.removeFolder("x")).rejects.toMatchObject(CHANGED);
    expect(await texts()).toEqual({ "x/a": "one" });
    await side.remove(await hashedFile("x/a"));
    await side.removeFolder("x");
    await side.removeFolder("x");
    expect(await list()).toEqual([]);
  });

  test("a large file arrives whole, and a write whose source fails leaves the old one", async () => {
    const { side, hashedFile, list } = await start({ a: "one" });
    const large = Buffer.alloc(20 * 2 ** 20, "0123456789abcde");
    async function* failing() {
      yield large.subarray(0, -1);
      throw new Error("the source failed");
    }
    const old = await hashedFile("a");
    for (const [name, before] of [
      ["a", old],
      ["b", null],
    ]) {
      await expect(side.write(name, failing(), { size: large.length }, before)).rejects.toThrow("the source failed");
    }
    expect((await list()).map(({ name, size }) => [name, size])).toEqual([["a", 3]]);
    await withRetries(
      async () => side.write("a", [large], { size: large.length }, await hashedFile("a")),
      sleepWithJitter,
      undefined,
    );
    expect((await hashedFile("a")).hash).toBe(await hashOf([large]));
  });

  test("of several writers that saw the same, exactly one wins", async () => {
    const { put, hashedFile, texts } = await start();
    for (let round = 0; round < 5; round++) {
      const old = round === 0 ? null : await hashedFile("a");
      const bodies = [0, 1, 2, 3].map((writer) => `round ${round}, writer ${writer}`);
      const outcomes = await Promise.allSettled(bodies.map((body) => put("a", body, old)));
      const winners = bodies.filter((_, writer) => outcomes[writer].status === "fulfilled");
      expect(winners).toEqual([(await texts()).a]);
    }
  });

  test("it keeps markers", async () => {
    const { side } = await start();
    await side.addMarker("v1-a");
    expect(await side.markers()).toContain("v1-a");
  });
}

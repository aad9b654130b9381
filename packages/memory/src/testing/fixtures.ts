// What the memory's tests share. A conformance test gets SQLite or PostgreSQL from `open`, according to its project.
import { spawnSync } from "node:child_process";
import { analyze } from "@noclobber/anomaly";
import { openWithSeams } from "@noclobber/memory/internal";
import { newStoreName, SHARED_SERVER_OPTIONS, toMemoryTarget } from "@noclobber-tooling/testing/stores";
import { expect, onTestFinished } from "vitest";

/**
 * Opens a new store until the test ends. `reopen` gives another connection to it, and `sql` runs SQL on it directly.
 */
export async function open(options = {}, { name = newStoreName(), ...seams } = {}) {
  let real: unknown;
  const driver = (realDriver) => {
    real = realDriver;
    return seams.driver?.(realDriver) ?? realDriver;
  };
  const memory = await openWithSeams(
    toMemoryTarget(name),
    { ...SHARED_SERVER_OPTIONS, ...options },
    { ...seams, driver },
  );
  onTestFinished(() => memory.close());
  return Object.assign(memory, {
    name,
    driver: real,
    reopen: (otherOptions = options, otherSeams = {}) => open(otherOptions, { ...otherSeams, name }),
    sql: (text, ...values) => real.write((session) => session.all(text, ...values)),
  });
}

/** Opens a new store that has these entries, all written by its first commit. */
export async function openFilled(entries, options, seams) {
  const memory = await open(options, seams);
  await memory.transact((tx) => {
    for (const [key, value] of Object.entries(entries)) tx.put(key, value);
  });
  return memory;
}

/** Matches one of our errors, by its code and message. */
export const failure = (code, message = /./) =>
  expect.objectContaining({ name: "NoclobberError", code, message: expect.stringMatching(message) });

export const keysOf = (page) => (page.items ?? page.hits).map(({ key }) => key);

export const contentsOf = async (memory) =>
  Object.fromEntries((await memory.list()).items.map(({ key, value }) => [key, value]));

/** Expects that the store passes `verify`, and that its history is serializable. */
export async function expectConsistent(memory) {
  expect(await memory.verify()).toMatchObject({ ok: true, problems: [] });
  expect(analyze(await memory.history())).toMatchObject({ level: "l4", serializable: true });
}

export { barrier, signalled } from "@noclobber-tooling/testing";

/** A seam that moves the database's clock by `clock.offset` milliseconds, from `clock.stoppedAt` if it has that. */
export function shiftedClock(clock) {
  const shift = (head) => ({ ...head, now: (clock.stoppedAt ?? head.now) + clock.offset });
  const shifted = (run) => (section, options) => run((session, head) => section(session, shift(head)), options);
  // With no transaction, the time comes in a row.
  const withShiftedRows = (session) =>
    overriding(session, {
      *all(...statement) {
        return (yield* session.all(...statement)).map((row) => ("now" in row ? shift(row) : row));
      },
    });
  return (real) =>
    overriding(real, {
      read: shifted(real.read.bind(real)),
      write: shifted(real.write.bind(real)),
      readCommitted: (program, options) => real.readCommitted((session) => program(withShiftedRows(session)), options),
    });
}

/** `real`, with some of its members replaced. */
export function overriding(real, replacements) {
  return new Proxy(replacements, { get: (_, name) => replacements[name] ?? real[name]?.bind?.(real) ?? real[name] });
}

/** Follows `next_cursor` to the end, and gives the keys of all pages. */
export async function allPages(fetchPage) {
  const keys = [];
  for (let cursor = null, isFirst = true; isFirst || cursor !== null; isFirst = false) {
    const page = await fetchPage(cursor);
    keys.push(...keysOf(page));
    cursor = page.next_cursor;
  }
  return keys;
}

/** Node's arguments for a script in which `memory` is the store of that name. */
export function scriptArguments(name, script) {
  const opening = `
    const name = process.argv[1];
    const location = name.startsWith("postgres:") ? (await import("@noclobber/memory-postgres")).postgres(name) : name;
    const memory = await (await import("@noclobber/memory")).openMemory(location);`;
  return ["--input-type=module", "-e", opening + script, name];
}

/** Runs such a script in another process, to its end. */
export function runInChildProcess(name, script) {
  return spawnSync(process.execPath, scriptArguments(name, script), { cwd: import.meta.dirname, encoding: "utf8" });
}

// The stored formats of what agents leave behind: sessions, queues, notes and the guard's store.
// As with the fixtures of formats.conformance.test.ts, never write one again: add one for a new version.
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { openGuard } from "@noclobber/guard";
import { defaultParts, readLog } from "@noclobber/guard/internal";
import { openMemory } from "@noclobber/memory";
import { scratchFolder, write } from "@noclobber-tooling/testing";
import { expect, onTestFinished, test, vi } from "vitest";
import { CLI } from "./packages.ts";

const fixture = (name) => join(import.meta.dirname, "../fixtures", name);

/** A minute after the fixtures were written. The guard drops old records, and a task is due only from its own time. */
function setClockToFixtures() {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.parse("2026-12-31T20:48:18Z"), shouldAdvanceTime: true });
  onTestFinished(() => vi.useRealTimers());
}

async function importMemory() {
  const store = join(scratchFolder(), "agents.db");
  const noclobber = (...args) =>
    execFileSync(process.execPath, [join(CLI.folder, CLI.bin.noclobber), "memory", ...args, "--store", store]);
  noclobber("import", fixture("session-and-queue-1.jsonl"));
  const memory = await openMemory(store);
  onTestFinished(() => memory.close());
  return { memory, noclobber };
}

test("a session's state of format 1 still knows its reads and its searches", async () => {
  const { memory } = await importMemory();
  await memory.put("budget", 50, { agent: "critic" });
  await memory.put("facts/a", "Likes tea.", { agent: "critic" });
  const resume = () => memory.session({ state: JSON.parse(readFileSync(fixture("session-1.json"), "utf8")) });

  await expect(resume().put("budget", 200)).rejects.toMatchObject({ code: "conflict" });
  await expect(resume().put("facts/b", "Drinks tea.")).rejects.toMatchObject({ code: "conflict" });
  await resume().put("plan", "final");
  expect(await memory.items(["plan"])).toMatchObject([{ value: "final", agent: "planner" }]);
});

test("a queue of format 1 opens whole, and its waiting task can be claimed", async () => {
  setClockToFixtures();
  const queue = (await importMemory()).memory.queue("reports");
  expect((await queue.list()).tasks).toMatchObject([
    { id: "done", input: { month: "May" }, state: "done", attempts: 1, result: "written" },
    { id: "dead", input: { month: "June" }, state: "dead", attempts: 1, error: "no data" },
    { id: "ready", input: { month: "July" }, state: "ready", attempts: 0 },
  ]);
  expect((await queue.deadLetters()).tasks).toMatchObject([{ id: "dead" }]);
  expect(await queue.claim()).toMatchObject({ id: "ready", input: { month: "July" } });
});

test("a note of format 1 is known as an export's own, and so is brought up to date", async () => {
  const { memory, noclobber } = await importMemory();
  const notes = write(scratchFolder(), { "keys/plan.md": readFileSync(fixture("note-1.md")) });
  await memory.put("plan", "final");
  noclobber("export", "--markdown", notes);
  expect(readFileSync(join(notes, "keys/plan.md"), "utf8")).toContain("final");
});

test("the guard's store of format 1 still has its log, and each agent's view", async () => {
  setClockToFixtures();
  // The store is keyed by real path, so the project has to be where it was when the fixture was written.
  const cwd = "/tmp/noclobber-guard-1";
  mkdirSync(cwd, { recursive: true });
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  write(cwd, { "plan.md": "Migrate first.\nThen test.\n" });
  const store = join(scratchFolder(), "guard");
  cpSync(fixture("guard-1"), store, { recursive: true });

  expect(readLog({ path: cwd, limit: 100 }, defaultParts(store)).entries).toMatchObject([
    { kind: "change", agent: { session: "planner" }, added: [{ text: "Migrate first." }] },
    { kind: "change", agent: { session: "tester" }, added: [{ text: "Then test." }] },
  ]);
  const planner = openGuard({ agent: "planner", cwd, store });
  expect(await planner.write("plan.md", "Migrate first.\nShip.\n")).toMatchObject({ merged: true });
  expect(readFileSync(join(cwd, "plan.md"), "utf8")).toBe("Migrate first.\nThen test.\nShip.\n");
});

// Kills a pass that merges, on real folders, while two other clients have edits of the same files.
import assert from "node:assert/strict";
import { join } from "node:path";
import { type Result, runCrashes, type Trial } from "@noclobber/stress";
import { readTexts, saveTexts, syncOnDisk } from "./disk.js";
import { joinLines, LineLedger, splitLines } from "./line-ledger.js";

const ROLES = new URL("./sync-roles.js", import.meta.url);
/** The first is the one that is killed. The second has synced its edits by then, and the third has not. */
const CLIENTS = ["local", "early", "late"];
const HEADINGS = CLIENTS.map((name) => `section of ${name}`);

function editedFiles(client: string): Record<string, string> {
  const sections = HEADINGS.flatMap((line) => (line.endsWith(client) ? [line, `note of ${client}`] : [line]));
  return { "notes.md": joinLines(sections), "log.md": joinLines(["log", `entry of ${client}`]) };
}

async function setup(parent: string): Promise<void> {
  saveTexts(join(parent, "local"), Object.entries({ "notes.md": joinLines(HEADINGS), "log.md": "log\n" }));
  for (const name of CLIENTS) await syncOnDisk(parent, name, true);
  for (const name of CLIENTS) saveTexts(join(parent, name), Object.entries(editedFiles(name)));
  await syncOnDisk(parent, "early", true);
}

async function check(parent: string): Promise<void> {
  const sides = [...CLIENTS, "remote"].map((name) => join(parent, name));
  const ledger = new LineLedger(CLIENTS.flatMap((name) => Object.values(editedFiles(name)).flatMap(splitLines)));
  for (const side of sides) ledger.checkNothingInvented(readTexts(side));
  // The killed client comes back to a remote that has moved on.
  for (const name of ["late", ...CLIENTS]) assert.deepEqual((await syncOnDisk(parent, name, true)).errors, []);
  const settled = sides.map((side) => readTexts(side));
  ledger.checkSettled(settled);
  assert.deepEqual([...(settled[0] ?? []).keys()].sort(), ["log.md", "notes.md"], "Lines went into a conflict copy");
  for (const name of CLIENTS) assert.deepEqual((await syncOnDisk(parent, name, true)).actions, [], "No fixpoint");
}

export function runMergeCrash({ seeds = 200, ...trial }: Trial): Promise<Result> {
  return runCrashes({
    ...trial,
    module: ROLES,
    work: "mergingVictim",
    maxRuns: seeds,
    setup,
    check: ({ folder }) => check(folder),
  });
}

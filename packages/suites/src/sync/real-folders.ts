// The modes on real folders, in real processes.
import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { type Result, runCrashes, runParallel, type Trial } from "@noclobber/stress";
import { withTempFolder } from "@noclobber/stress/internal";
import { runInSequence } from "../results.js";
import { readTexts, saveTexts, syncOnDisk } from "./disk.js";
import { Ledger } from "./edits.js";
import type { ClientResult } from "./sync-roles.js";

const ROLES = new URL("./sync-roles.js", import.meta.url);

const SYNCED = ["kept", "up", "down", "both", "gone here", "gone there", "old name", "becomes a folder"].map(
  (name) => [name, `first ${name}`] as const,
);
const EDITS = {
  local: {
    up: "second up",
    both: "ours",
    "gone here": null,
    "old name": null,
    "dir/new name": "first old name",
    "becomes a folder": null,
    "becomes a folder/in": "inside",
  },
  remote: { down: "second down", both: "theirs", "gone there": null, "new/file": "new there" },
};
const EXPECTED = {
  ...Object.fromEntries(Object.entries({ ...EDITS.local, ...EDITS.remote }).filter(([, body]) => body !== null)),
  kept: "first kept",
  "both (conflict)": "ours",
};
const CLIENTS = ["local", "other"];

async function checkAfterCrash(parent: string, hasJournal: boolean): Promise<void> {
  const sides = [...CLIENTS, "remote"].map((name) => join(parent, name));
  const ledger = new Ledger(
    [...SYNCED.map(([, body]) => body), ...Object.values(EXPECTED)],
    SYNCED.map(([, body]) => body),
  );
  for (const side of sides) ledger.checkNothingInvented(readTexts(side));
  if (!hasJournal) for (const side of sides) rmSync(join(side, ".noclobber/aside"), { recursive: true, force: true });

  // Another client comes first, and must not take what the kill left for deletes.
  const { actions } = await syncOnDisk(parent, "other");
  const deletes = actions.filter(({ type }) => type === "delete").map(({ path }) => path);
  assert(
    !hasJournal || deletes.every((path) => !Object.hasOwn(EXPECTED, path)),
    `A gap was read as a delete: ${deletes}`,
  );
  for (const name of [...CLIENTS, ...CLIENTS]) assert.deepEqual((await syncOnDisk(parent, name)).errors, []);
  const settled = sides.map((side) => readTexts(side));
  ledger.checkSettled(settled);
  // A kill in the middle of a move may leave the file under both names.
  for (const [name, body] of Object.entries(EXPECTED)) assert.equal(settled[0]?.get(name), body, `Lost: ${name}`);
  for (const name of CLIENTS) assert.deepEqual((await syncOnDisk(parent, name)).actions, [], "No fixpoint");
}

export function runCrash(hasJournal: boolean, { seeds = 200, ...trial }: Trial): Promise<Result> {
  return runCrashes({
    ...trial,
    module: ROLES,
    work: "victim",
    maxRuns: seeds,
    async setup(parent) {
      saveTexts(join(parent, "local"), SYNCED);
      for (const name of CLIENTS) await syncOnDisk(parent, name);
      for (const [side, edits] of Object.entries(EDITS)) saveTexts(join(parent, side), Object.entries(edits));
    },
    check: ({ folder }) => checkAfterCrash(folder, hasJournal),
  });
}

export function runInProcesses({ seed = 1, signal }: Trial): Promise<Result> {
  const names = ["client 0", "client 1"];
  return runInSequence([0, 1, 2], (offset) =>
    withTempFolder((parent) => {
      async function check({ client = [] }: Record<string, unknown[]>): Promise<void> {
        const results = client as ClientResult[];
        for (const name of [...names, ...names]) await syncOnDisk(parent, name);
        const ledger = new Ledger(
          results.flatMap(({ written }) => written),
          results.flatMap(({ discarded }) => discarded),
        );
        ledger.checkSettled([...names, "remote"].map((name) => readTexts(join(parent, name))));
        for (const name of names) assert.deepEqual((await syncOnDisk(parent, name)).actions, [], "No fixpoint");
        assert(
          results.some(({ conflicts }) => conflicts > 0),
          "The clients never met in a conflict",
        );
      }
      const data = { parent, seed: (3 * seed + offset) % 2 ** 30 };
      return runParallel({
        module: ROLES,
        roles: { client: 2 },
        using: "processes",
        data,
        check,
        timeout: 120_000,
        signal,
      });
    }),
  );
}

// The modes on real folders, in real processes.
import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { type Result, runCrashes, runParallel, type Trial } from "@noclobber/stress";
import { withScratch } from "@noclobber/stress/internal";
import { inSequence } from "../results.js";
import { saveIn, syncIn, textsIn } from "./disk.js";
import { Ledger } from "./edits.js";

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

async function checkRemains(site: string, hasJournal: boolean): Promise<void> {
  const sides = [...CLIENTS, "remote"].map((name) => join(site, name));
  const ledger = new Ledger(
    [...SYNCED.map(([, body]) => body), ...Object.values(EXPECTED)],
    SYNCED.map(([, body]) => body),
  );
  for (const side of sides) ledger.checkNothingInvented(textsIn(side));
  if (!hasJournal) for (const side of sides) rmSync(join(side, ".noclobber/aside"), { recursive: true, force: true });

  // Another client comes first, and must not take what the kill left for deletes.
  const { actions } = await syncIn(site, "other");
  const deletes = actions.filter(({ type }) => type === "delete").map(({ path }) => path);
  assert(
    !hasJournal || deletes.every((path) => !Object.hasOwn(EXPECTED, path)),
    `A gap was read as a delete: ${deletes}`,
  );
  for (const name of [...CLIENTS, ...CLIENTS]) assert.deepEqual((await syncIn(site, name)).errors, []);
  const settled = sides.map((side) => textsIn(side));
  ledger.checkSettled(settled);
  // A kill in the middle of a move may leave the file under both names.
  for (const [name, body] of Object.entries(EXPECTED)) assert.equal(settled[0]?.get(name), body, `Lost: ${name}`);
  for (const name of CLIENTS) assert.deepEqual((await syncIn(site, name)).actions, [], "No fixpoint");
}

export function crash(hasJournal: boolean, { seeds = 200, ...trial }: Trial): Promise<Result> {
  return runCrashes({
    ...trial,
    module: ROLES,
    work: "victim",
    maxRuns: seeds,
    async setup(site) {
      saveIn(join(site, "local"), SYNCED);
      for (const name of CLIENTS) await syncIn(site, name);
      for (const [side, edits] of Object.entries(EDITS)) saveIn(join(site, side), Object.entries(edits));
    },
    check: ({ folder }) => checkRemains(folder, hasJournal),
  });
}

export function processes({ seed = 1, signal }: Trial): Promise<Result> {
  const names = ["client 0", "client 1"];
  return inSequence([0, 1, 2], (offset) =>
    withScratch((site) => {
      async function check({ client = [] }: Record<string, unknown[]>): Promise<void> {
        const returned = client as [string[], string[], number][];
        for (const name of [...names, ...names]) await syncIn(site, name);
        const ledger = new Ledger(
          returned.flatMap(([written]) => written),
          returned.flatMap(([, doomed]) => doomed),
        );
        ledger.checkSettled([...names, "remote"].map((name) => textsIn(join(site, name))));
        for (const name of names) assert.deepEqual((await syncIn(site, name)).actions, [], "No fixpoint");
        assert(
          returned.some(([, , conflicts]) => conflicts > 0),
          "The clients never met in a conflict",
        );
      }
      const data = { site, seed: (3 * seed + offset) % 2 ** 30 };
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

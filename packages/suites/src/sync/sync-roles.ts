// What the processes of the suite do.
import assert from "node:assert/strict";
import { join } from "node:path";
import type { Role, Victim } from "@noclobber/stress";
import { DISK, type Disk, FolderSide } from "@noclobber/sync/internal";
import { runOnePass } from "./clients.js";
import { createDiskEngine, readTexts, saveTexts, syncOnDisk } from "./disk.js";
import { createRandom, Ledger, randomEdits } from "./edits.js";

const ROUNDS = 25;

/** Runs one pass, and may be killed before any call that changes a disk. */
async function killablePass({ folder, point }: Victim, merges: boolean): Promise<void> {
  const calls = Object.entries(DISK).map(([name, call]) => [
    name,
    (...args: unknown[]) => {
      point(name);
      return call(...args);
    },
  ]);
  const disk = Object.fromEntries(calls) as Disk;
  const sides = {
    local: new FolderSide(join(folder, "local"), { disk }),
    remote: new FolderSide(join(folder, "remote"), { disk }),
  };
  await runOnePass({ ...createDiskEngine(folder, "local"), sides, merges });
}

export function victim(context: Victim): Promise<void> {
  return killablePass(context, false);
}

export function mergingVictim(context: Victim): Promise<void> {
  return killablePass(context, true);
}

/** What a client's process returns: its ledger, and how many conflicts it met. */
export interface ClientResult {
  readonly written: string[];
  readonly discarded: string[];
  readonly conflicts: number;
}

/** Edits its own folder and syncs it, again and again. */
export async function client({
  name,
  index,
  data,
  work,
  barrier,
}: Role<{ parent: string; seed: number }>): Promise<ClientResult> {
  const root = join(data.parent, name);
  const randomBelow = createRandom(2 * data.seed + index);
  const ledger = new Ledger();
  let conflicts = 0;
  saveTexts(root, []);
  for (let round = 0; round < ROUNDS; round++) {
    for (const edit of randomEdits(randomBelow, 1, `${index}.${round}`))
      saveTexts(root, ledger.record(edit, readTexts(root)) ?? []);
    await barrier();
    const report = await work(() => syncOnDisk(data.parent, name));
    assert.deepEqual(report.errors, []);
    conflicts += report.conflicts.length;
  }
  return { written: [...ledger.written], discarded: [...ledger.discarded], conflicts };
}

// The `faults` mode: three clients sync at once, while users edit and calls fail.
import type { Result, Step, Trial } from "@noclobber/stress";
import { checkFixpoint, createClient, createMemoryFolder, createRemote, type Flaw, runOnePass } from "./clients.js";
import { createRandom, describeEdit, Ledger, randomEdits } from "./edits.js";
import { FaultInjector } from "./fault-injector.js";
import { type Coverage, countEvent, runSeeds } from "./run-seeds.js";

const CLIENTS = 3;
const ROUNDS = 12;
const SETTLING_PASSES = 5;

/** The passes of all clients run at once. */
async function runSeed(flaw: Flaw, seed: number, steps: Step[], coverage: Coverage): Promise<void> {
  const randomBelow = createRandom(seed);
  const remote = createRemote(seed);
  const locals = Array.from({ length: CLIENTS }, (_, number) => createMemoryFolder(`client ${number}`));
  const folders = [...locals, remote];
  const ledger = new Ledger();
  let batches = 0;

  function makeEdits(): void {
    for (const edit of randomEdits(randomBelow, folders.length, String(batches++))) {
      const folder = folders[edit.folder] as typeof remote;
      const saves = ledger.record(edit, folder.texts());
      if (saves !== null) steps.push({ task: folder.name, point: describeEdit(edit), fault: null });
      for (const save of saves ?? []) folder.save(...save);
    }
  }

  const injector = new FaultInjector({ randomBelow, steps, coverage, hasFaults: true, edit: makeEdits });
  const clients = locals.map(({ side, name }) => injector.wrap(createClient(side, remote.side, flaw), name));
  try {
    for (let round = 0; round < ROUNDS; round++) {
      makeEdits();
      for (const report of await injector.runPasses(clients))
        countEvent(coverage, "conflicts", report.conflicts.length);
      for (const folder of folders) ledger.checkNothingInvented(folder.texts());
    }
    injector.isStopped = true;
    for (let pass = 0; pass < SETTLING_PASSES; pass++) for (const client of clients) await runOnePass(client);
    ledger.checkSettled(folders.map((folder) => folder.texts()));
    for (const client of clients) await checkFixpoint(client, remote.texts());
  } finally {
    for (const { state } of clients) state.close();
  }
}

export function runFaults(flaw: Flaw, trial: Partial<Trial>): Promise<Result> {
  return runSeeds(trial, ["conflicts", "edits during a pass", "failed calls", "lost replies"], (...args) =>
    runSeed(flaw, ...args),
  );
}

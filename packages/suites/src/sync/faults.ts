import type { Result, Step, Trial } from "@noclobber/stress";
import { NoclobberError, type Side } from "@noclobber/sync/internal";
import { describeEdit, diceOf, Ledger, randomEdits } from "./edits.js";
import { overSeeds, tally } from "./seeds.js";
import { altered, checkFixpoint, clientOf, type Flaw, memoryDesk, passOf, remoteFor } from "./world.js";

const [CLIENTS, ROUNDS, SETTLING_PASSES] = [3, 12, 5];
const CALLS = ["markers", "list", "write", "remove", "move", "makeFolder", "removeFolder"] as const;
/** One call in this many meets each kind of trouble. */
const ODDS = 12;

/** The passes of all clients run at once. Only promises lie between their calls, so the seed decides their order. */
async function play(flaw: Flaw, seed: number, steps: Step[], met: Record<string, number>): Promise<void> {
  const below = diceOf(seed);
  const remote = remoteFor(seed);
  const locals = Array.from({ length: CLIENTS }, (_, number) => memoryDesk(`client ${number}`));
  const desks = [...locals, remote];
  const ledger = new Ledger();
  let [isStormy, batches] = [true, 0];

  function edit(): void {
    for (const each of randomEdits(below, desks.length, String(batches++))) {
      const desk = desks[each.desk] as typeof remote;
      const saves = ledger.note(each, desk.texts());
      if (saves !== null) steps.push({ task: desk.name, point: describeEdit(each), fault: null });
      for (const save of saves ?? []) desk.save(...save);
    }
  }

  function unreliable(side: Side, client: string): Side {
    const through =
      (call: (typeof CALLS)[number]) =>
      async (...args: unknown[]) => {
        const real = (): unknown => Reflect.apply(side[call], side, args);
        if (!isStormy) return real();
        for (let delay = below(40); delay > 0; delay--) await null;
        if (below(ODDS) === 0) {
          tally(met, "edits during a pass");
          edit();
        }
        const fault = (["before", "after"] as const)[below(ODDS)] ?? null;
        const subject = args
          .slice(0, call === "move" ? 2 : 1)
          .map((arg) => (typeof arg === "string" ? arg : (arg as { name: string }).name));
        if (call !== "markers")
          steps.push({
            task: client,
            point: `${side.location}: ${call} ${call === "list" ? "" : subject.join(" to ")}`,
            fault,
          });
        const value = fault === "before" ? null : await real();
        if (fault === null) return value;
        tally(met, fault === "before" ? "failed calls" : "lost replies");
        // The first is retried, and the second is not.
        throw new NoclobberError(below(2) === 0 ? "remote_unreachable" : "io_error", "An injected fault.");
      };
    return altered(side, Object.fromEntries(CALLS.map((call) => [call, through(call)])));
  }

  const clients = locals
    .map(({ side }) => clientOf(side, remote.side, flaw))
    .map((client, number) => {
      const { name } = locals[number] as typeof remote;
      return {
        ...client,
        sides: { local: unreliable(client.sides.local, name), remote: unreliable(client.sides.remote, name) },
      };
    });
  try {
    for (let round = 0; round < ROUNDS; round++) {
      edit();
      const tolerate = (error: Error): null => (error.message === "An injected fault." ? null : rethrow(error));
      const reports = await Promise.all(clients.map((client) => passOf(client).catch(tolerate)));
      for (const report of reports) tally(met, "conflicts", report?.conflicts.length ?? 0);
      for (const desk of desks) ledger.checkNothingInvented(desk.texts());
    }
    isStormy = false;
    for (let pass = 0; pass < SETTLING_PASSES; pass++) for (const client of clients) await passOf(client);
    ledger.checkSettled(desks.map((desk) => desk.texts()));
    for (const client of clients) await checkFixpoint(client, remote.texts());
  } finally {
    for (const { state } of clients) state.close();
  }
}

function rethrow(error: unknown): never {
  throw error;
}

export function faults(flaw: Flaw, trial: Partial<Trial>): Promise<Result> {
  return overSeeds(trial, ["conflicts", "edits during a pass", "failed calls", "lost replies"], (...args) =>
    play(flaw, ...args),
  );
}

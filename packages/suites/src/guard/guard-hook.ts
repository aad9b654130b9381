// A hook in a process of its own, which answers one payload after another until it is told to die.
import { defaultParts, type GuardParts } from "@noclobber/guard/internal";
import type { Payload } from "./client.js";
import { type Flaw, HOOKS } from "./flaws.js";

export interface HookRequest {
  readonly payload: Payload;
  readonly store: string;
  readonly merge: boolean;
  readonly flaw: Flaw;
  /** The hook gets SIGKILL after this many changes to the store and the leases, or else just before it would reply. */
  readonly killAfter: number | undefined;
}

function die(): void {
  process.kill(process.pid, "SIGKILL");
}

function withKillAfter(changes: number, parts: GuardParts): GuardParts {
  const { store, leases } = parts;
  let changesLeft = changes;
  const counted =
    <Args extends unknown[], Value>(change: (...args: Args) => Value) =>
    (...args: Args): Value => {
      if (changesLeft === 0) die();
      changesLeft--;
      return change(...args);
    };
  return {
    ...parts,
    store: { ...store, write: counted(store.write), append: counted(store.append), remove: counted(store.remove) },
    leases: { ...leases, take: counted(leases.take), release: counted(leases.release) },
  };
}

process.on("message", async ({ payload, store, merge, flaw, killAfter }: HookRequest) => {
  const parts = { ...defaultParts(store), merge };
  const printed = await HOOKS[flaw](killAfter === undefined ? parts : withKillAfter(killAfter, parts))(payload);
  if (killAfter === undefined) process.send?.(printed);
  else die();
});

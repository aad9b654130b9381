// The entry point of a role's thread or process.
import { importFunction, receive, send, serve } from "../child/serve.js";
import { NoclobberError } from "../errors.js";
import { RaceDetector } from "../race/detector.js";
import { createProbe } from "../race/probe.js";
import { barrierSlot, type Shadow } from "../race/shadow.js";
import { watchArray, watchAtomics } from "../race/watched.js";
import { createBusyMarker } from "./overlap.js";
import type { Role, RoleJob, RoleMessage } from "./role.js";

const sendToParent: (message: RoleMessage) => void = send;

function createWork({ overlapLog }: RoleJob): Role["work"] {
  const markBusy = createBusyMarker(overlapLog);
  // A role's own operations may overlap each other, which proves nothing. So it is busy while any of them runs.
  let running = 0;
  const end = (): void => {
    running--;
    if (running === 0) markBusy(false);
  };
  return <Value>(operation: () => Value): Value => {
    if (running === 0) markBusy(true);
    running++;
    let value: Value | undefined;
    try {
      value = operation();
      return value instanceof Promise ? (value.finally(end) as Value) : value;
    } finally {
      if (!(value instanceof Promise)) end();
    }
  };
}

async function waitAtBarrier(): Promise<void> {
  sendToParent({ type: "barrier" });
  await receive();
}

type Instruments = Pick<Role, "memory" | "probe" | "barrier"> & { finish(): void };

function createInstruments(shadow: Shadow, { thread, name }: RoleJob): Instruments {
  const detector = new RaceDetector(shadow, thread, sendToParent);
  watchAtomics(detector);
  let barrierCount = 0;
  return {
    memory: Object.fromEntries(
      shadow.regions.flatMap((region) =>
        region.array ? [[region.name, watchArray(detector, region, region.array)]] : [],
      ),
    ),
    probe: createProbe(detector, shadow, name, (edge) => sendToParent({ type: "edge", edge })),
    async barrier() {
      const slot = barrierSlot(shadow, barrierCount++);
      detector.withClocksLocked(() => detector.release(shadow.lockClocks, slot));
      await waitAtBarrier();
      detector.withClocksLocked(() => detector.acquire(shadow.lockClocks, slot));
    },
    finish: () => sendToParent({ type: "accesses", count: detector.accesses }),
  };
}

function createInertInstruments(): Instruments {
  const refuse = (): never => {
    throw new NoclobberError("invalid_option", "role.probe needs the option watch or locks, and threads.");
  };
  return {
    memory: {},
    probe: { acquire: refuse, release: refuse, read: refuse, write: refuse },
    barrier: waitAtBarrier,
    finish: () => {},
  };
}

await serve(async (job: RoleJob) => {
  const work = createWork(job);
  // This comes before the import, so that a module which saves references to Atomics functions gets the watched ones.
  const { finish, ...instruments } =
    job.shadow === null ? createInertInstruments() : createInstruments(job.shadow, job);
  const roleFunction = await importFunction(job.module, job.exportName);
  // All roles start together.
  await waitAtBarrier();
  const value = await roleFunction({
    name: job.name,
    index: job.index,
    data: job.data,
    work,
    ...instruments,
  } satisfies Role);
  finish();
  return value;
});

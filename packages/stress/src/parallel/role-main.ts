// The entry point of a role's thread or process.
import { importFunction, receive, send, serve } from "../child/link.js";
import { NoclobberError } from "../errors.js";
import { Detector } from "../race/detector.js";
import { createProbe } from "../race/probe.js";
import type { Shadow } from "../race/shadow.js";
import { watchArray, watchAtomics } from "../race/watched.js";
import { markerOf } from "./overlap.js";
import type { Role, RoleJob, RoleMessage } from "./role.js";

const tell: (message: RoleMessage) => void = send;

function workOf({ clock }: RoleJob): Role["work"] {
  const mark = markerOf(clock);
  // A role's own operations may overlap each other, which proves nothing.
  let running = 0;
  const end = (): void => {
    if (--running === 0) mark(false);
  };
  return <Value>(operation: () => Value): Value => {
    if (running++ === 0) mark(true);
    let value: Value | undefined;
    try {
      value = operation();
      return value instanceof Promise ? (value.finally(end) as Value) : value;
    } finally {
      if (!(value instanceof Promise)) end();
    }
  };
}

async function meet(): Promise<void> {
  tell({ type: "barrier" });
  await receive();
}

type Instruments = Pick<Role, "memory" | "probe" | "barrier"> & { finish(): void };

function watching(shadow: Shadow, { thread, name }: RoleJob): Instruments {
  const detector = new Detector(shadow, thread, tell);
  watchAtomics(detector);
  let barriers = 0;
  return {
    memory: Object.fromEntries(
      shadow.regions.flatMap((region) =>
        region.array ? [[region.name, watchArray(detector, region, region.array)]] : [],
      ),
    ),
    probe: createProbe(detector, shadow, name, (edge) => tell({ type: "edge", edge })),
    async barrier() {
      // With one clock, a slow thread leaving this barrier would be ordered after a quick one entering the next.
      const slot = 2 * shadow.locks.length + (barriers++ % 2);
      detector.guarded(() => detector.release(shadow.lockClocks, slot));
      await meet();
      detector.guarded(() => detector.acquire(shadow.lockClocks, slot));
    },
    finish: () => tell({ type: "accesses", count: detector.accesses }),
  };
}

function notWatching(): Instruments {
  const refuse = (): never => {
    throw new NoclobberError("invalid_option", "role.probe needs the option watch or locks, and threads.");
  };
  return {
    memory: {},
    probe: { acquire: refuse, release: refuse, read: refuse, write: refuse },
    barrier: meet,
    finish: () => {},
  };
}

await serve(async (job: RoleJob) => {
  const work = workOf(job);
  // Before the import, so that a module which keeps Atomics' functions keeps the watching ones.
  const { finish, ...instruments } = job.shadow === null ? notWatching() : watching(job.shadow, job);
  const play = await importFunction(job.module, job.exportName);
  await meet();
  const value = await play({ name: job.name, index: job.index, data: job.data, work, ...instruments } satisfies Role);
  finish();
  return value;
});

import { checkOneOf, invalidOption } from "@noclobber/errors";
import { createLockOrder, type LockEdge } from "../lock-order.js";
import type { RaceDetector } from "./detector.js";
import { type Kind, lockSlot, READ, type Shadow, WRITE } from "./shadow.js";

/** How a reader-writer lock is held. */
export type LockMode = "exclusive" | "shared";

/** The race detector's seam. Call it from the real lock and from an instrumented build, never from the scenario. */
export interface Probe {
  /** Call once the lock is held. */
  acquire(lock: string, mode?: LockMode): void;
  /** Call before the lock is let go. A shared release orders only a later exclusive acquire. */
  release(lock: string, mode?: LockMode): void;
  /** Reports `count` cells from `index` of a name in `watch`. One outside its bounds throws. */
  read(name: string, index: number, count: number, site: string): void;
  write(name: string, index: number, count: number, site: string): void;
}

const MODES: readonly LockMode[] = ["exclusive", "shared"];

export function createProbe(
  detector: RaceDetector,
  { regions, locks, lockClocks }: Shadow,
  holder: string,
  onEdge: (edge: LockEdge) => void,
): Probe {
  const byName = new Map(regions.map((region) => [region.name, region]));
  const order = createLockOrder();
  let reportedEdgeCount = 0;

  const lockIndex = (lock: string, mode: LockMode): number => {
    checkOneOf("A lock's mode", mode, MODES);
    if (!locks.includes(lock)) throw invalidOption("A probed lock", "one that the option locks names", lock);
    return locks.indexOf(lock);
  };
  const createReporter =
    (kind: Kind): Probe["read"] =>
    (name, index, count, site) => {
      const region = byName.get(name);
      if (region === undefined) throw invalidOption("A probed name", "one that the option watch names", name);
      if (!(index >= 0 && count >= 0 && index + count <= region.cells)) {
        throw new RangeError(`${site} reached ${name}[${index}..${index + count}), outside its ${region.cells} cells.`);
      }
      detector.access(region, index, count, kind, site);
    };

  return {
    read: createReporter(READ),
    write: createReporter(WRITE),
    acquire(lock, mode = "exclusive") {
      const index = lockIndex(lock, mode);
      detector.withClocksLocked(() => {
        detector.acquire(lockClocks, lockSlot(index, "exclusive"));
        if (mode === "exclusive") detector.acquire(lockClocks, lockSlot(index, "shared"));
      });
      order.acquire(holder, lock);
      const newEdges = order.edges().slice(reportedEdgeCount);
      reportedEdgeCount += newEdges.length;
      newEdges.forEach(onEdge);
    },
    release(lock, mode = "exclusive") {
      const slot = lockSlot(lockIndex(lock, mode), mode);
      order.release(holder, lock);
      detector.withClocksLocked(() => detector.release(lockClocks, slot));
    },
  };
}

import { invalidOption } from "@noclobber/errors";
import { NoclobberError } from "./errors.js";
import { createProblem, type Problem } from "./result.js";

/** `by` took the lock `taken` while it held `held`. */
export interface LockEdge {
  held: string;
  taken: string;
  by: string;
}

/** Edges that form a cycle, or one edge that goes against the documented order. */
export interface Inversion {
  edges: LockEdge[];
  explanation: string;
}

/** Learns which lock is taken while which is held. Call it from the lock itself, so that no use is missed. */
export interface LockOrder {
  /** Call before waiting for the lock, so that a deadlock is recorded too. */
  acquire(holder: string, lock: string): void;
  release(holder: string, lock: string): void;
  edges(): LockEdge[];
  /** The orders that can deadlock, whether or not they did. */
  inversions(): Inversion[];
}

function describeEdge({ held, taken, by }: LockEdge): string {
  return `${by} took "${taken}" while holding "${held}"`;
}

/** Finds the shortest path of edges from one lock to another, or null. `edgesFrom` has the edges out of each lock. */
function findPath(from: string, to: string, edgesFrom: ReadonlyMap<string, readonly LockEdge[]>): LockEdge[] | null {
  const paths = new Map<string, LockEdge[]>([[from, []]]);
  for (const [lock, path] of paths) {
    if (lock === to) return path;
    for (const edge of edgesFrom.get(lock) ?? []) if (!paths.has(edge.taken)) paths.set(edge.taken, [...path, edge]);
  }
  return null;
}

/** Finds each edge that closes a cycle with the edges before it, or goes against `order`. */
export function findInversions(edges: readonly LockEdge[], order: readonly string[] = []): Inversion[] {
  const edgesFrom = new Map<string, LockEdge[]>();
  return edges.flatMap((edge): Inversion[] => {
    if (order.includes(edge.taken) && order.indexOf(edge.taken) < order.indexOf(edge.held)) {
      return [{ edges: [edge], explanation: `${describeEdge(edge)}, but the order is ${order.join(", ")}.` }];
    }
    const pathBack = findPath(edge.taken, edge.held, edgesFrom);
    edgesFrom.set(edge.held, [...(edgesFrom.get(edge.held) ?? []), edge]);
    if (pathBack === null) return [];
    const cycle = [...pathBack, edge];
    return [{ edges: cycle, explanation: `${cycle.map(describeEdge).join(", and ")}. That can deadlock.` }];
  });
}

export function inversionProblem([first]: readonly Inversion[]): Problem | null {
  return first === undefined ? null : createProblem("lock_order", first.explanation);
}

/** Starts a lock-order checker. `order` lists locks from outermost to innermost, if there is a documented order. */
export function createLockOrder({ order = [] }: { order?: readonly string[] } = {}): LockOrder {
  if (!Array.isArray(order)) throw invalidOption("order", "a list of lock names", order);
  const locksByHolder = new Map<string, string[]>();
  const edges = new Map<string, LockEdge>();
  return {
    acquire(by, taken) {
      const heldLocks = locksByHolder.get(by) ?? [];
      // To take a lock that one already holds waits for nobody, so it adds no edge.
      for (const held of heldLocks.includes(taken) ? [] : heldLocks) {
        const pair = JSON.stringify([held, taken]);
        if (!edges.has(pair)) edges.set(pair, { held, taken, by });
      }
      locksByHolder.set(by, [...heldLocks, taken]);
    },
    release(by, lock) {
      const heldLocks = locksByHolder.get(by) ?? [];
      if (!heldLocks.includes(lock))
        throw new NoclobberError("invalid_scenario", `${by} released "${lock}", which it does not hold.`);
      heldLocks.splice(heldLocks.lastIndexOf(lock), 1);
      if (heldLocks.length === 0) locksByHolder.delete(by);
    },
    edges: () => [...edges.values()],
    inversions: () => findInversions([...edges.values()], order),
  };
}

import type { EdgeKind } from "../report/report.js";
import type { ConflictEdge } from "../report/violation.js";
import { firstAfter, groupByKey, type OpsByKey } from "../table/by-key.js";
import { listAt, type PackedLists } from "../table/lists.js";
import { NONE, type Table } from "../table/table.js";
import type { Components } from "./components.js";

/** Once a cycle is found, the search for a shorter one gets this many steps. In a small trace, that tries every op. */
const MAX_EXTRA_STEPS = 1_000_000;

/** Finds a short cycle in the conflict graph, given its components. Returns null if it has no cycle. */
export function findShortCycle(table: Table, { count, componentOf }: Components): ConflictEdge[] | null {
  const memberCounts = new Int32Array(count);
  const lastCommit = new Int32Array(count);
  for (let op = 0; op < table.size; op++) {
    const component = componentOf[op]!;
    memberCounts[component]!++;
    lastCommit[component] = Math.max(lastCommit[component]!, table.commitAt[op]!);
  }
  const isOnCycle = (op: number): boolean => memberCounts[componentOf[op]!]! > 1;
  const starts = table.byCommit.filter(isOnCycle);
  if (starts.length === 0) return null;

  const search = new CycleSearch(table, componentOf, starts, table.byRead.filter(isOnCycle));
  let shortest: number[] = [];
  let budget = Number.POSITIVE_INFINITY;
  for (const start of starts) {
    if (shortest.length === 2 || search.steps > budget) break;
    const lengthToBeat = shortest.length === 0 ? table.size + 1 : shortest.length;
    shortest = search.cycleThrough(start, lastCommit[componentOf[start]!]!, lengthToBeat) ?? shortest;
    budget = Math.min(budget, search.steps + MAX_EXTRA_STEPS);
  }
  return shortest.map((from, index) => {
    const to = shortest[(index + 1) % shortest.length]!;
    const { kind, key } = createEdgeFinder(table, to)(from)!;
    return { from: table.timedOp(from), to: table.timedOp(to), kind, key: table.keys.textOf(key) };
  });
}

/** The latest time at which a read does not see this op's write. In the `paper` model, a read at the same time does. */
function lastTimeInvisible(table: Table, writer: number): number {
  return table.commitAt[writer]! - (table.paper === null ? 0 : 1);
}

interface EdgeLabel {
  readonly kind: EdgeKind;
  readonly key: number;
}

/** Returns a function that finds an edge from any other op to `to`. */
function createEdgeFinder(table: Table, to: number): (from: number) => EdgeLabel | null {
  const { reads, writes, readAt, commitAt } = table;
  const read = new Set(listAt(reads, to));
  const written = new Set(listAt(writes, to));
  const edgeOnSharedKey = (kind: EdgeKind, lists: PackedLists, from: number, keys: Set<number>): EdgeLabel | null => {
    for (let slot = lists.start[from]!; slot < lists.start[from + 1]!; slot++) {
      if (keys.has(lists.items[slot]!)) return { kind, key: lists.items[slot]! };
    }
    return null;
  };
  return (from) =>
    (readAt[from]! < commitAt[to]! ? edgeOnSharedKey("rw", reads, from, written) : null) ??
    (lastTimeInvisible(table, from) < readAt[to]! ? edgeOnSharedKey("wr", writes, from, read) : null) ??
    (commitAt[from]! < commitAt[to]! ? edgeOnSharedKey("ww", writes, from, written) : null);
}

/**
 * The ops of each key in time order. `visitedFrom` has, for each key, the first position that this search has visited.
 */
interface Frontier extends OpsByKey {
  readonly visitedFrom: Map<number, number>;
}

/**
 * Breadth-first search over the edges between all pairs of ops, without building those edges. An op's edges on one key
 * lead to all of that key's later ops, and each of those has to be visited only once.
 */
class CycleSearch {
  steps = 0;
  readonly #table: Table;
  readonly #componentOf: Int32Array;
  readonly #writers: Frontier;
  readonly #readers: Frontier;
  readonly #predecessor: Int32Array;
  /** For each op, the start of the last search that reached it. */
  readonly #reachedFrom: Int32Array;

  constructor(table: Table, componentOf: Int32Array, byCommit: Int32Array, byRead: Int32Array) {
    this.#table = table;
    this.#componentOf = componentOf;
    this.#writers = { ...groupByKey(table.writes, table.keys.size, byCommit, table.commitAt), visitedFrom: new Map() };
    this.#readers = { ...groupByKey(table.reads, table.keys.size, byRead, table.readAt), visitedFrom: new Map() };
    this.#predecessor = new Int32Array(table.size);
    this.#reachedFrom = new Int32Array(table.size).fill(NONE);
  }

  /** The shortest cycle through `start`, if it has fewer than `limit` ops. No op on it commits after `until`. */
  cycleThrough(start: number, until: number, limit: number): number[] | null {
    const findEdgeToStart = createEdgeFinder(this.#table, start);
    this.#writers.visitedFrom.clear();
    this.#readers.visitedFrom.clear();
    this.#reachedFrom[start] = start;
    let layer = [start];
    for (let length = 2; length < limit && layer.length > 0; length++) {
      const next: number[] = [];
      for (const from of layer) {
        for (const to of this.#successors(from, until)) {
          if (this.#reachedFrom[to] === start || this.#componentOf[to] !== this.#componentOf[start]) continue;
          this.#reachedFrom[to] = start;
          this.#predecessor[to] = from;
          if (findEdgeToStart(to) !== null) return this.#pathTo(to, start);
          next.push(to);
        }
      }
      layer = next;
    }
    return null;
  }

  *#successors(op: number, until: number): Generator<number> {
    const { reads, writes, readAt, commitAt } = this.#table;
    for (const key of listAt(reads, op)) yield* this.#visitLaterOps(this.#writers, key, readAt[op]!, until);
    for (const key of listAt(writes, op)) {
      yield* this.#visitLaterOps(this.#writers, key, commitAt[op]!, until);
      yield* this.#visitLaterOps(this.#readers, key, lastTimeInvisible(this.#table, op), until);
    }
  }

  /** Returns the ops of a key, later than `after`, that this search has not visited, and marks them as visited. */
  #visitLaterOps({ start, time, op, visitedFrom }: Frontier, key: number, after: number, until: number): Int32Array {
    const end = visitedFrom.get(key) ?? firstAfter(time, start[key]!, start[key + 1]!, until);
    const first = firstAfter(time, start[key]!, end, after);
    visitedFrom.set(key, first);
    this.steps += 1 + end - first;
    return op.subarray(first, end);
  }

  #pathTo(last: number, start: number): number[] {
    const path = [last];
    for (let op = last; op !== start; op = this.#predecessor[op]!) path.push(this.#predecessor[op]!);
    return path.reverse();
  }
}

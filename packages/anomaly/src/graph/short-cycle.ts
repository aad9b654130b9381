import type { Conflict } from "../report/clash.js";
import type { EdgeKind } from "../report/report.js";
import { type ByKey, firstAfter, groupByKey } from "../table/by-key.js";
import { type Lists, listAt } from "../table/lists.js";
import { NONE, type Table } from "../table/table.js";
import type { Components } from "./components.js";

/** After the first cycle, this many more steps go to finding a shorter one. That is every start in a small trace. */
const SEARCH_STEPS = 1_000_000;

/** A short cycle of the conflict graph that has these components, or null if it has none. */
export function findShortCycle(table: Table, { count, componentOf }: Components): Conflict[] | null {
  const members = new Int32Array(count);
  const lastCommit = new Int32Array(count);
  for (let op = 0; op < table.size; op++) {
    const component = componentOf[op]!;
    members[component]!++;
    lastCommit[component] = Math.max(lastCommit[component]!, table.commitAt[op]!);
  }
  const isOnCycle = (op: number): boolean => members[componentOf[op]!]! > 1;
  const starts = table.byCommit.filter(isOnCycle);
  if (starts.length === 0) return null;

  const search = new Search(table, componentOf, starts, table.byRead.filter(isOnCycle));
  let shortest: number[] = [];
  let budget = Number.POSITIVE_INFINITY;
  for (const start of starts) {
    if (shortest.length === 2 || search.steps > budget) break;
    shortest =
      search.cycleThrough(start, lastCommit[componentOf[start]!]!, shortest.length || table.size + 1) ?? shortest;
    budget = Math.min(budget, search.steps + SEARCH_STEPS);
  }
  return shortest.map((from, index) => {
    const to = shortest[(index + 1) % shortest.length]!;
    const { kind, key } = edgesInto(table, to)(from)!;
    return { from: table.span(from), to: table.span(to), kind, key: table.keys.textOf(key) };
  });
}

/** In the paper's model, a read at the very time of a write comes after it. */
function lastUnseeing(table: Table, writer: number): number {
  return table.commitAt[writer]! - (table.paper === null ? 0 : 1);
}

/** A function that finds an edge from any other op to `to`. */
function edgesInto(table: Table, to: number): (from: number) => { kind: EdgeKind; key: number } | null {
  const { reads, writes, readAt, commitAt } = table;
  const [read, written] = [new Set(listAt(reads, to)), new Set(listAt(writes, to))];
  const edge = (
    kind: EdgeKind,
    lists: Lists,
    from: number,
    keys: Set<number>,
  ): { kind: EdgeKind; key: number } | null => {
    for (let slot = lists.start[from]!; slot < lists.start[from + 1]!; slot++) {
      if (keys.has(lists.items[slot]!)) return { kind, key: lists.items[slot]! };
    }
    return null;
  };
  return (from) =>
    (readAt[from]! < commitAt[to]! ? edge("rw", reads, from, written) : null) ??
    (lastUnseeing(table, from) < readAt[to]! ? edge("wr", writes, from, read) : null) ??
    (commitAt[from]! < commitAt[to]! ? edge("ww", writes, from, written) : null);
}

/** The ops of each key in time order, with how far back the current search has already taken them. */
interface Frontier extends ByKey {
  readonly takenFrom: Map<number, number>;
}

/**
 * Breadth-first search over the edges between all pairs, without building them: an op's edges on one key lead to all
 * of that key's later ops, and each such op needs taking only once.
 */
class Search {
  steps = 0;
  readonly #table: Table;
  readonly #componentOf: Int32Array;
  readonly #writers: Frontier;
  readonly #readers: Frontier;
  readonly #cameFrom: Int32Array;
  readonly #reachedFrom: Int32Array;

  constructor(table: Table, componentOf: Int32Array, byCommit: Int32Array, byRead: Int32Array) {
    this.#table = table;
    this.#componentOf = componentOf;
    this.#writers = { ...groupByKey(table.writes, table.keys.size, byCommit, table.commitAt), takenFrom: new Map() };
    this.#readers = { ...groupByKey(table.reads, table.keys.size, byRead, table.readAt), takenFrom: new Map() };
    this.#cameFrom = new Int32Array(table.size);
    this.#reachedFrom = new Int32Array(table.size).fill(NONE);
  }

  /** The shortest cycle through `start`, if it has fewer than `limit` ops. No op on it commits after `until`. */
  cycleThrough(start: number, until: number, limit: number): number[] | null {
    const edgeHome = edgesInto(this.#table, start);
    this.#writers.takenFrom.clear();
    this.#readers.takenFrom.clear();
    this.#reachedFrom[start] = start;
    let layer = [start];
    for (let length = 2; length < limit && layer.length > 0; length++) {
      const next: number[] = [];
      for (const from of layer) {
        for (const to of this.#successors(from, until)) {
          if (this.#reachedFrom[to] === start || this.#componentOf[to] !== this.#componentOf[start]) continue;
          this.#reachedFrom[to] = start;
          this.#cameFrom[to] = from;
          if (edgeHome(to) !== null) return this.#pathTo(to, start);
          next.push(to);
        }
      }
      layer = next;
    }
    return null;
  }

  *#successors(op: number, until: number): Generator<number> {
    const { reads, writes, readAt, commitAt } = this.#table;
    for (const key of listAt(reads, op)) yield* this.#take(this.#writers, key, readAt[op]!, until);
    for (const key of listAt(writes, op)) {
      yield* this.#take(this.#writers, key, commitAt[op]!, until);
      yield* this.#take(this.#readers, key, lastUnseeing(this.#table, op), until);
    }
  }

  /** The ops of a key, later than `after`, that this search has not taken yet. */
  #take({ start, time, op, takenFrom }: Frontier, key: number, after: number, until: number): Int32Array {
    const end = takenFrom.get(key) ?? firstAfter(time, start[key]!, start[key + 1]!, until);
    const first = firstAfter(time, start[key]!, end, after);
    takenFrom.set(key, first);
    this.steps += 1 + end - first;
    return op.subarray(first, end);
  }

  #pathTo(last: number, start: number): number[] {
    const path = [last];
    for (let op = last; op !== start; op = this.#cameFrom[op]!) path.push(this.#cameFrom[op]!);
    return path.reverse();
  }
}

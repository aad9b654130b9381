import type { WriteHistory } from "../table/by-key.js";
import { Column, type PackedLists, prefixSum } from "../table/lists.js";
import type { Table } from "../table/table.js";

/**
 * Builds a graph of linear size in which one op reaches another exactly when `ww`, `wr` and `rw` edges lead there.
 *
 * A key's writes fall into groups of equal commit time. Each group is linked to the next, and each read to the group
 * before it and the group after. A group of several writes gets an entry node and an exit node, which are numbered from
 * `table.size` up. A path through these can lead an op back to itself, so only a component with two or more ops is a
 * cycle.
 */
export function buildConflictGraph(table: Table, history: WriteHistory): PackedLists {
  return new ConflictGraphBuilder(table, history).build();
}

class ConflictGraphBuilder {
  readonly #table: Table;
  readonly #history: WriteHistory;
  readonly #from = new Column();
  readonly #to = new Column();
  /** For each write's position: the node that leads into its group, and the node that leads out of it. */
  readonly #entry: Int32Array;
  readonly #exit: Int32Array;
  /** For each write's position, where its group starts. */
  readonly #groupStart: Int32Array;
  #nodeCount: number;

  constructor(table: Table, history: WriteHistory) {
    this.#table = table;
    this.#history = history;
    this.#nodeCount = table.size;
    this.#entry = history.writers.op.slice();
    this.#exit = history.writers.op.slice();
    this.#groupStart = new Int32Array(this.#entry.length);
  }

  build(): PackedLists {
    const { keys, reads } = this.#table;
    for (let key = 0; key < keys.size; key++) this.#linkWrites(key);
    for (const op of this.#history.ops) {
      for (let slot = reads.start[op]!; slot < reads.start[op + 1]!; slot++) this.#linkRead(op, slot);
    }
    return this.#toAdjacencyLists();
  }

  #linkWrites(key: number): void {
    const { start, time } = this.#history.writers;
    const end = start[key + 1]!;
    for (let first = start[key]!, next = first; first < end; first = next) {
      while (next < end && time[next] === time[first]) this.#groupStart[next++] = first;
      if (next - first > 1) this.#addGroupNodes(first, next);
      if (first > start[key]!) this.#link(this.#exit[first - 1]!, this.#entry[first]!);
    }
  }

  #addGroupNodes(first: number, end: number): void {
    const entry = this.#nodeCount++;
    const exit = this.#nodeCount++;
    for (let position = first; position < end; position++) {
      this.#entry[position] = entry;
      this.#exit[position] = exit;
      this.#link(entry, this.#history.writers.op[position]!);
      this.#link(this.#history.writers.op[position]!, exit);
    }
  }

  #linkRead(op: number, slot: number): void {
    const { writers, nextWrite, isTied } = this.#history;
    const key = this.#table.reads.items[slot]!;
    const next = nextWrite[slot]!;
    if (next < writers.start[key + 1]!) this.#link(op, this.#entry[next]!);

    let last = next - 1;
    if (last < writers.start[key]!) return;
    // In the `paper` model, a read sees a write that has the same time. In `schedule`, their order is unknown.
    if (this.#table.paper === null && isTied[slot] === 1) last = this.#groupStart[last]! - 1;
    if (last >= writers.start[key]!) this.#link(this.#exit[last]!, op);
  }

  #link(from: number, to: number): void {
    if (from === to) return;
    this.#from.push(from);
    this.#to.push(to);
  }

  #toAdjacencyLists(): PackedLists {
    const from = this.#from.view();
    const to = this.#to.view();
    const start = new Int32Array(this.#nodeCount + 1);
    for (let edge = 0; edge < from.length; edge++) start[from[edge]! + 1]!++;
    prefixSum(start);
    const next = start.slice();
    const items = new Int32Array(from.length);
    for (let edge = 0; edge < from.length; edge++) items[next[from[edge]!]!++] = to[edge]!;
    return { start, items };
  }
}

import { pluralize } from "@noclobber/text";
import { inputError, type Place } from "../errors.js";
import { repeatedName, unknownDependencies } from "../input/doubts.js";
import { MAX_LIST_ENTRIES, MAX_NAMES } from "../limits.js";
import type { Op, Span } from "../op.js";
import type { KeyRange } from "../trace.js";
import { Column, type Lists, ListsBuilder } from "./lists.js";
import { NameLists } from "./name-lists.js";
import { BATCH_SIZE, type NameRows, Names } from "./names.js";
import { PaperBuilder, type PaperRows } from "./paper-builder.js";
import { Places } from "./places.js";
import { rankTimes, type TimeRows, Times } from "./ranks.js";
import { NONE, type Table } from "./table.js";

/** A range stays an object, and so counts as this many list items towards the limit. */
const ITEMS_PER_RANGE = 25;

/** The contents of a `TableBuilder`, as plain data. */
export interface TableRows {
  readonly lists: Record<"id" | "txn" | "reads" | "writes" | "toolsRead" | "toolsWritten" | "dependsOn", Lists>;
  readonly paper: PaperRows | null;
  readonly names: Record<"ids" | "txns" | "keys" | "tools", NameRows>;
  readonly agents: readonly (string | null)[];
  readonly agentOf: Int32Array;
  readonly ranges: ReadonlyMap<number, readonly KeyRange[]>;
  readonly readAt: TimeRows;
  readonly commitAt: TimeRows;
  readonly lines: Int32Array;
  readonly listItems: number;
}

/** Packs ops into a table as they arrive, so that no op stays in memory as an object. */
export class TableBuilder {
  readonly #ids = new Names();
  readonly #txns = new Names();
  readonly #keys = new Names();
  readonly #tools = new Names();
  /** Agents are few, and their names recur, which is where a Map is quickest. */
  readonly #agents = new Map<string | null, number>();

  readonly #idOf = new NameLists(this.#ids);
  readonly #txnOf = new NameLists(this.#txns);
  readonly #agentOf = new Column();
  readonly #reads = new NameLists(this.#keys);
  readonly #writes = new NameLists(this.#keys);
  readonly #ranges = new Map<number, readonly KeyRange[]>();
  readonly #toolsRead = new NameLists(this.#tools);
  readonly #toolsWritten = new NameLists(this.#tools);
  #dependsOn = new NameLists(this.#ids);
  #paper: PaperBuilder | null = null;
  readonly #readAt = new Times();
  readonly #commitAt = new Times();
  readonly #places = new Places();
  #listItems = 0;

  add(op: Op, place: Place): void {
    if (op.paper !== null) {
      // The paper's ops depend on a `txn`, not on an id.
      if (this.#paper === null) [this.#paper, this.#dependsOn] = [new PaperBuilder(), new NameLists(this.#txns)];
      this.#paper.add(op, op.paper);
      this.#txnOf.addOne(op.paper.txn);
    }
    if (op.ranges.length > 0) {
      this.#ranges.set(this.#idOf.size, op.ranges);
      this.#listItems += ITEMS_PER_RANGE * op.ranges.length;
    }
    this.#idOf.addOne(op.id);
    this.#agentOf.push(this.#numberOfAgent(op.agent));
    this.#reads.add(op.reads);
    this.#writes.add(op.writes);
    this.#toolsRead.add(op.toolsRead);
    this.#toolsWritten.add(op.toolsWritten);
    this.#dependsOn.add(op.dependsOn);
    this.#readAt.push(op.readAt);
    this.#commitAt.push(op.commitAt);
    this.#places.add(place);
    this.#listItems +=
      op.reads.length + op.writes.length + op.toolsRead.length + op.toolsWritten.length + op.dependsOn.length;
    this.#checkSize(place);
  }

  rows(): TableRows {
    return {
      lists: {
        id: this.#idOf.build(),
        txn: this.#txnOf.build(),
        reads: this.#reads.build(),
        writes: this.#writes.build(),
        toolsRead: this.#toolsRead.build(),
        toolsWritten: this.#toolsWritten.build(),
        dependsOn: this.#dependsOn.build(),
      },
      paper: this.#paper?.rows() ?? null,
      names: { ids: this.#ids.rows(), txns: this.#txns.rows(), keys: this.#keys.rows(), tools: this.#tools.rows() },
      agents: [...this.#agents.keys()],
      agentOf: this.#agentOf.view(),
      ranges: this.#ranges,
      readAt: this.#readAt.rows(),
      commitAt: this.#commitAt.rows(),
      lines: this.#places.rows(),
      listItems: this.#listItems,
    };
  }

  /** Whether the table is sure to stay within its limits with these rows, even if all their names are new. */
  hasRoomFor({ names, paper, listItems }: TableRows): boolean {
    const added = Math.max(...Object.values(names).map(({ count }) => count), paper?.values.count ?? 0);
    // A batch of names may still wait for its numbers.
    return this.#mostNames() + BATCH_SIZE + added <= MAX_NAMES && this.#listItems + listItems <= MAX_LIST_ENTRIES;
  }

  /** Adds the ops that follow these in the same source, and are of the same model. */
  append(rows: TableRows): void {
    const { lists, names } = rows;
    for (const [op, ranges] of rows.ranges) this.#ranges.set(this.#idOf.size + op, ranges);
    const ids = this.#ids.absorb(names.ids);
    const txns = this.#txns.absorb(names.txns);
    const keys = this.#keys.absorb(names.keys);
    const tools = this.#tools.absorb(names.tools);
    this.#idOf.append(lists.id, ids);
    this.#txnOf.append(lists.txn, txns);
    this.#reads.append(lists.reads, keys);
    this.#writes.append(lists.writes, keys);
    this.#toolsRead.append(lists.toolsRead, tools);
    this.#toolsWritten.append(lists.toolsWritten, tools);
    this.#dependsOn.append(lists.dependsOn, rows.paper === null ? ids : txns);
    if (rows.paper !== null) this.#paper?.append(rows.paper);
    this.#agentOf.pushRenumbered(
      rows.agentOf,
      Int32Array.from(rows.agents, (agent) => this.#numberOfAgent(agent)),
    );
    this.#readAt.append(rows.readAt);
    this.#commitAt.append(rows.commitAt);
    this.#places.append(rows.lines);
    this.#listItems += rows.listItems;
  }

  /** Refuses a repeated id or txn. */
  build(): Table {
    const [ids, agents, dependsOn] = [this.#idOf.build(), [...this.#agents.keys()], this.#dependsOn.build()];
    const span = (op: number): Span => {
      return {
        id: this.#ids.textOf(ids.items[op]!),
        agent: agents[this.#agentOf.at(op)] ?? null,
        readAt: this.#readAt.at(op),
        commitAt: this.#commitAt.at(op),
      };
    };
    const byTxn = this.#holders("txn", this.#txnOf.build(), this.#txns);
    const byId = this.#holders("id", ids, this.#ids);
    const [holders, names] = this.#paper === null ? [byId, this.#ids] : [byTxn, this.#txns];
    const { causes, firstUnknown } = resolve(dependsOn, holders);
    const unknown = dependsOn.items.length - causes.items.length;
    return {
      ...rankTimes(this.#readAt, this.#commitAt),
      size: ids.items.length,
      keys: this.#keys,
      tools: this.#tools,
      reads: this.#reads.build(),
      writes: this.#writes.build(),
      ranges: this.#ranges,
      toolsRead: this.#toolsRead.build(),
      toolsWritten: this.#toolsWritten.build(),
      causes,
      paper: this.#paper?.build() ?? null,
      warnings: firstUnknown
        ? [unknownDependencies(unknown, span(firstUnknown.op).id, names.textOf(firstUnknown.name))]
        : [],
      span,
    };
  }

  #numberOfAgent(agent: string | null): number {
    const known = this.#agents.get(agent);
    if (known !== undefined) return known;
    this.#agents.set(agent, this.#agents.size);
    return this.#agents.size - 1;
  }

  /** For each of `names`, the op that has it, or NONE. */
  #holders(field: "id" | "txn", { start, items }: Lists, names: Names): Int32Array {
    const holders = new Int32Array(names.size).fill(NONE);
    for (let op = 0; op + 1 < start.length; op++) {
      if (start[op] === start[op + 1]) continue;
      const name = items[start[op]!]!;
      if (holders[name] !== NONE)
        throw repeatedName(field, names.textOf(name), this.#places.of(op), this.#places.of(holders[name]!));
      holders[name] = op;
    }
    return holders;
  }

  #mostNames(): number {
    const values = this.#paper?.values.size ?? 0;
    return Math.max(this.#idOf.size, this.#ids.size, this.#txns.size, this.#keys.size, this.#tools.size, values);
  }

  #checkSize(place: Place): void {
    const hasTooManyNames = this.#mostNames() > MAX_NAMES;
    if (!hasTooManyNames && this.#listItems <= MAX_LIST_ENTRIES) return;
    const limit = hasTooManyNames
      ? `${pluralize(MAX_NAMES, "op")}, keys, tools or values`
      : pluralize(MAX_LIST_ENTRIES, "list item");
    throw inputError(
      "too_large",
      place,
      `the trace passes the limit of ${limit}. Split it by time, or use a monitor (--follow).`,
    );
  }
}

/** Turns the names that ops depend on into ops, and leaves out those that no op has. */
function resolve(
  { start, items }: Lists,
  holders: Int32Array,
): { causes: Lists; firstUnknown: { op: number; name: number } | null } {
  const causes = new ListsBuilder();
  let firstUnknown: { op: number; name: number } | null = null;
  for (let op = 0; op + 1 < start.length; op++) {
    for (let slot = start[op]!; slot < start[op + 1]!; slot++) {
      const name = items[slot]!;
      if (holders[name] !== NONE) causes.push(holders[name]!);
      else firstUnknown ??= { op, name };
    }
    causes.endList();
  }
  return { causes: causes.build(), firstUnknown };
}

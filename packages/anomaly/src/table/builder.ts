import { pluralize } from "@noclobber/text";
import { type InputLocation, inputError } from "../errors.js";
import { duplicateNameError, explainUnknownDependencies } from "../input/diagnostics.js";
import { MAX_LIST_ENTRIES, MAX_NAMES } from "../limits.js";
import type { Op, TimedOp } from "../op.js";
import type { KeyRange } from "../trace.js";
import { Column, type PackedLists, PackedListsBuilder } from "./lists.js";
import { OpLocations } from "./locations.js";
import { NameLists } from "./name-lists.js";
import { BATCH_SIZE, type InternerData, NameInterner } from "./names.js";
import { PaperBuilder, type PaperData } from "./paper-builder.js";
import { rankTimes, TimeColumn, type TimeData } from "./ranks.js";
import { NONE, type Table } from "./table.js";

/** A range stays an object, and so counts as this many list items towards the limit. */
const ITEMS_PER_RANGE = 25;

/** The contents of a `TableBuilder` as plain data, which a thread can post. */
export interface TableData {
  readonly lists: Record<"id" | "txn" | "reads" | "writes" | "toolsRead" | "toolsWritten" | "dependsOn", PackedLists>;
  readonly paper: PaperData | null;
  readonly names: Record<"ids" | "txns" | "keys" | "tools", InternerData>;
  readonly agents: readonly (string | null)[];
  readonly agentOf: Int32Array;
  readonly ranges: ReadonlyMap<number, readonly KeyRange[]>;
  readonly readAt: TimeData;
  readonly commitAt: TimeData;
  readonly lines: Int32Array;
  readonly listItems: number;
}

/** Packs ops into a table as they arrive, so that no op stays in memory as an object. */
export class TableBuilder {
  readonly #ids = new NameInterner();
  readonly #txns = new NameInterner();
  readonly #keys = new NameInterner();
  readonly #tools = new NameInterner();
  /** Agents are few and their names recur, so a plain Map interns them fastest. */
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
  readonly #readAt = new TimeColumn();
  readonly #commitAt = new TimeColumn();
  readonly #locations = new OpLocations();
  #listItems = 0;

  add(op: Op, location: InputLocation): void {
    if (op.paper !== null) {
      if (this.#paper === null) {
        this.#paper = new PaperBuilder();
        // A `paper` op names its dependencies by `txn`, not by id.
        this.#dependsOn = new NameLists(this.#txns);
      }
      this.#paper.add(op, op.paper);
      this.#txnOf.addOne(op.paper.txn);
    }
    if (op.ranges.length > 0) {
      this.#ranges.set(this.#idOf.size, op.ranges);
      this.#listItems += ITEMS_PER_RANGE * op.ranges.length;
    }
    this.#idOf.addOne(op.id);
    this.#agentOf.push(this.#internAgent(op.agent));
    this.#reads.add(op.reads);
    this.#writes.add(op.writes);
    this.#toolsRead.add(op.toolsRead);
    this.#toolsWritten.add(op.toolsWritten);
    this.#dependsOn.add(op.dependsOn);
    this.#readAt.push(op.readAt);
    this.#commitAt.push(op.commitAt);
    this.#locations.add(location);
    this.#listItems +=
      op.reads.length + op.writes.length + op.toolsRead.length + op.toolsWritten.length + op.dependsOn.length;
    this.#checkSize(location);
  }

  toData(): TableData {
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
      paper: this.#paper?.toData() ?? null,
      names: {
        ids: this.#ids.toData(),
        txns: this.#txns.toData(),
        keys: this.#keys.toData(),
        tools: this.#tools.toData(),
      },
      agents: [...this.#agents.keys()],
      agentOf: this.#agentOf.view(),
      ranges: this.#ranges,
      readAt: this.#readAt.toData(),
      commitAt: this.#commitAt.toData(),
      lines: this.#locations.lines(),
      listItems: this.#listItems,
    };
  }

  /** Whether the table is sure to stay within its limits with this data added, even if all its names are new. */
  hasRoomFor({ names, paper, listItems }: TableData): boolean {
    const added = Math.max(...Object.values(names).map(({ count }) => count), paper?.values.count ?? 0);
    // The count of names can lag by one batch that is not interned yet.
    return (
      this.#largestNameCount() + BATCH_SIZE + added <= MAX_NAMES && this.#listItems + listItems <= MAX_LIST_ENTRIES
    );
  }

  /** Appends the ops of another builder. They must follow these in the same source, and be of the same model. */
  append(data: TableData): void {
    const { lists, names } = data;
    for (const [op, ranges] of data.ranges) this.#ranges.set(this.#idOf.size + op, ranges);
    const ids = this.#ids.merge(names.ids);
    const txns = this.#txns.merge(names.txns);
    const keys = this.#keys.merge(names.keys);
    const tools = this.#tools.merge(names.tools);
    this.#idOf.append(lists.id, ids);
    this.#txnOf.append(lists.txn, txns);
    this.#reads.append(lists.reads, keys);
    this.#writes.append(lists.writes, keys);
    this.#toolsRead.append(lists.toolsRead, tools);
    this.#toolsWritten.append(lists.toolsWritten, tools);
    this.#dependsOn.append(lists.dependsOn, data.paper === null ? ids : txns);
    if (data.paper !== null) this.#paper?.append(data.paper);
    this.#agentOf.pushRenumbered(
      data.agentOf,
      Int32Array.from(data.agents, (agent) => this.#internAgent(agent)),
    );
    this.#readAt.append(data.readAt);
    this.#commitAt.append(data.commitAt);
    this.#locations.append(data.lines);
    this.#listItems += data.listItems;
  }

  /** Returns the finished table. Throws if an id or a txn is repeated. */
  build(): Table {
    const ids = this.#idOf.build();
    const agents = [...this.#agents.keys()];
    const dependsOn = this.#dependsOn.build();
    const timedOp = (op: number): TimedOp => ({
      id: this.#ids.textOf(ids.items[op]!),
      agent: agents[this.#agentOf.at(op)] ?? null,
      readAt: this.#readAt.at(op),
      commitAt: this.#commitAt.at(op),
    });
    const byTxn = this.#indexOpsByName("txn", this.#txnOf.build(), this.#txns);
    const byId = this.#indexOpsByName("id", ids, this.#ids);
    const opByName = this.#paper === null ? byId : byTxn;
    const names = this.#paper === null ? this.#ids : this.#txns;
    const { causes, firstUnknown } = resolveDependencies(dependsOn, opByName);
    const unknownCount = dependsOn.items.length - causes.items.length;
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
        ? [explainUnknownDependencies(unknownCount, timedOp(firstUnknown.op).id, names.textOf(firstUnknown.name))]
        : [],
      timedOp,
    };
  }

  #internAgent(agent: string | null): number {
    const known = this.#agents.get(agent);
    if (known !== undefined) return known;
    this.#agents.set(agent, this.#agents.size);
    return this.#agents.size - 1;
  }

  /** For each of `names`, the op that has it, or NONE. Throws if two ops have the same name. */
  #indexOpsByName(field: "id" | "txn", { start, items }: PackedLists, names: NameInterner): Int32Array {
    const opByName = new Int32Array(names.size).fill(NONE);
    for (let op = 0; op + 1 < start.length; op++) {
      if (start[op] === start[op + 1]) continue;
      const name = items[start[op]!]!;
      if (opByName[name] !== NONE)
        throw duplicateNameError(
          field,
          names.textOf(name),
          this.#locations.get(op),
          this.#locations.get(opByName[name]!),
        );
      opByName[name] = op;
    }
    return opByName;
  }

  #largestNameCount(): number {
    const values = this.#paper?.values.size ?? 0;
    return Math.max(this.#idOf.size, this.#ids.size, this.#txns.size, this.#keys.size, this.#tools.size, values);
  }

  #checkSize(location: InputLocation): void {
    const hasTooManyNames = this.#largestNameCount() > MAX_NAMES;
    if (!hasTooManyNames && this.#listItems <= MAX_LIST_ENTRIES) return;
    const limit = hasTooManyNames
      ? `${pluralize(MAX_NAMES, "op")}, keys, tools or values`
      : pluralize(MAX_LIST_ENTRIES, "list item");
    throw inputError(
      "too_large",
      location,
      `the trace passes the limit of ${limit}. Split it by time, or use a monitor (--follow).`,
    );
  }
}

/** Turns the names that ops depend on into ops, and leaves out those that no op has. */
function resolveDependencies(
  { start, items }: PackedLists,
  opByName: Int32Array,
): { causes: PackedLists; firstUnknown: { op: number; name: number } | null } {
  const causes = new PackedListsBuilder();
  let firstUnknown: { op: number; name: number } | null = null;
  for (let op = 0; op + 1 < start.length; op++) {
    for (let slot = start[op]!; slot < start[op + 1]!; slot++) {
      const name = items[slot]!;
      if (opByName[name] !== NONE) causes.push(opByName[name]!);
      else firstUnknown ??= { op, name };
    }
    causes.endList();
  }
  return { causes: causes.build(), firstUnknown };
}

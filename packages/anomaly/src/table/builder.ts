import { inputError, type Place } from "../errors.js";
import { repeatedName, unknownDependencies } from "../input/doubts.js";
import { MAX_LIST_ENTRIES, MAX_NAMES } from "../limits.js";
import type { Op, Span } from "../op.js";
import { count } from "../words.js";
import { Directory } from "./directory.js";
import { Column, type Lists, ListsBuilder } from "./lists.js";
import { Names } from "./names.js";
import { PaperBuilder } from "./paper-builder.js";
import { Events } from "./ranks.js";
import { NONE, type Table } from "./table.js";

function addList(lists: ListsBuilder, texts: readonly string[], names: Names): void {
  for (let index = 0; index < texts.length; index++) lists.push(names.numberOf(texts[index]!));
  lists.endList();
}

/** Packs ops into a table as they arrive, so that no op stays in memory as an object. */
export class TableBuilder {
  readonly #ids = new Directory();
  readonly #txns = new Directory();
  readonly #keys = new Names();
  readonly #tools = new Names();
  readonly #agents = new Names();

  readonly #idOf = new Column(Int32Array);
  readonly #agentOf = new Column(Int32Array);
  readonly #lineOf = new Column(Int32Array);
  readonly #sources: { firstOp: number; name: string | undefined }[] = [];
  readonly #events = new Events();
  readonly #reads = new ListsBuilder();
  readonly #writes = new ListsBuilder();
  readonly #toolsRead = new ListsBuilder();
  readonly #toolsWritten = new ListsBuilder();
  readonly #dependsOn = new ListsBuilder();
  #paper: PaperBuilder | null = null;

  add(op: Op, place: Place): void {
    const index = this.#idOf.length;
    if (index === 0 || this.#sources.at(-1)!.name !== place.source)
      this.#sources.push({ firstOp: index, name: place.source });
    if (op.paper !== null) {
      if (op.paper.txn !== null) this.#claim(this.#txns, "txn", op.paper.txn, place);
      this.#paper ??= new PaperBuilder();
      this.#paper.add(op, op.paper);
    }
    this.#idOf.push(this.#claim(this.#ids, "id", op.id, place));
    this.#agentOf.push(op.agent === null ? NONE : this.#agents.numberOf(op.agent));
    this.#lineOf.push(place.line);
    this.#events.push(op.readAt);
    this.#events.push(op.commitAt);
    addList(this.#reads, op.reads, this.#keys);
    addList(this.#writes, op.writes, this.#keys);
    addList(this.#toolsRead, op.toolsRead, this.#tools);
    addList(this.#toolsWritten, op.toolsWritten, this.#tools);
    for (let at = 0; at < op.dependsOn.length; at++) this.#dependsOn.push(this.#causeNames.mention(op.dependsOn[at]!));
    this.#dependsOn.endList();
    this.#checkSize(place);
  }

  build(): Table {
    const { causes, warnings } = this.#resolveCauses();
    return {
      ...this.#events.rank(),
      size: this.#idOf.length,
      keys: this.#keys.texts,
      tools: this.#tools.texts,
      reads: this.#reads.build(),
      writes: this.#writes.build(),
      toolsRead: this.#toolsRead.build(),
      toolsWritten: this.#toolsWritten.build(),
      causes,
      paper: this.#paper?.build() ?? null,
      warnings,
      span: (op) => this.#span(op),
    };
  }

  get #causeNames(): Directory {
    return this.#paper === null ? this.#ids : this.#txns;
  }

  #span(op: number): Span {
    return {
      id: this.#ids.names.texts[this.#idOf.at(op)]!,
      agent: this.#agents.texts[this.#agentOf.at(op)] ?? null,
      readAt: this.#events.at(2 * op),
      commitAt: this.#events.at(2 * op + 1),
    };
  }

  #claim(directory: Directory, field: "id" | "txn", name: string, place: Place): number {
    const number = directory.mention(name);
    const holder = directory.opOf(number);
    if (holder !== NONE) throw repeatedName(field, name, place, this.#placeOf(holder, place));
    directory.assign(number, this.#idOf.length);
    return number;
  }

  /** The place of an earlier op, in the terms of the `current` one. */
  #placeOf(op: number, current: Place): Place {
    const source = this.#sources.findLast(({ firstOp }) => firstOp <= op)!;
    return { source: source.name, line: this.#lineOf.at(op), item: current.item > 0 ? op - source.firstOp + 1 : 0 };
  }

  #checkSize(place: Place): void {
    const names = Math.max(
      this.#ids.names.size,
      this.#txns.names.size,
      this.#keys.size,
      this.#tools.size,
      this.#paper?.valueCount ?? 0,
    );
    const entries =
      this.#reads.size + this.#writes.size + this.#toolsRead.size + this.#toolsWritten.size + this.#dependsOn.size;
    if (names <= MAX_NAMES && entries <= MAX_LIST_ENTRIES) return;
    const limit =
      names > MAX_NAMES ? `${count(MAX_NAMES, "op")}, keys, tools or values` : count(MAX_LIST_ENTRIES, "list item");
    throw inputError(
      "limit_exceeded",
      place,
      `the trace passes the limit of ${limit}. Split it by time, or use a monitor (--follow).`,
    );
  }

  #resolveCauses(): { causes: Lists; warnings: string[] } {
    const { start, items } = this.#dependsOn.build();
    const directory = this.#causeNames;
    const causes = new ListsBuilder();
    let first: [dependent: string, cause: string] | undefined;
    for (let op = 0; op < this.#idOf.length; op++) {
      for (let slot = start[op]!; slot < start[op + 1]!; slot++) {
        const cause = directory.opOf(items[slot]!);
        if (cause !== NONE) causes.push(cause);
        else first ??= [this.#span(op).id, directory.names.texts[items[slot]!]!];
      }
      causes.endList();
    }
    return {
      causes: causes.build(),
      warnings: first ? [unknownDependencies(items.length - causes.size, ...first)] : [],
    };
  }
}

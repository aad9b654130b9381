import type { Op, PaperDetail } from "../op.js";
import { needsWrite } from "../rules/causal-cascade.js";
import { clashesWithin } from "../rules/within-op.js";
import { Column } from "./lists.js";
import { Names } from "./names.js";
import { NONE, type OwnClash, type PaperColumns } from "./table.js";

/** One string for a cell with a value. The length keeps the two apart. */
export function cellWithValue(cell: string, value: string): string {
  return `${cell.length}:${cell}${value}`;
}

/** Gathers the columns that only a `paper` trace has. */
export class PaperBuilder {
  readonly #aborted = new Column(Int32Array);
  readonly #readValues = new Column(Int32Array);
  readonly #writeValues = new Column(Int32Array);
  readonly #needsWrite = new Column(Int32Array);
  readonly #values = new Names();
  readonly #clashes: OwnClash[] = [];

  get valueCount(): number {
    return this.#values.size;
  }

  add(op: Op, paper: PaperDetail): void {
    for (const clash of clashesWithin(paper)) this.#clashes.push({ ...clash, op: this.#aborted.length });
    this.#aborted.push(Number(paper.aborted));
    for (const [index, cell] of op.reads.entries())
      this.#readValues.push(this.#numberOf(cell, paper.readValues[index]));
    for (const [index, cell] of op.writes.entries())
      this.#writeValues.push(this.#numberOf(cell, paper.writeValues[index]));
  }

  build(): PaperColumns {
    return {
      aborted: this.#aborted.view(),
      readValues: this.#readValues.view(),
      writeValues: this.#writeValues.view(),
      needsWrite: this.#needsWrite.view(),
      clashes: this.#clashes,
    };
  }

  #numberOf(cell: string, value: string | undefined): number {
    if (value === undefined) return NONE;
    const number = this.#values.numberOf(cellWithValue(cell, value));
    if (number === this.#needsWrite.length) this.#needsWrite.push(Number(needsWrite(value)));
    return number;
  }
}

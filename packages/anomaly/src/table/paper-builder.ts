import type { Op, PaperDetail } from "../op.js";
import { needsWrite } from "../rules/causal-cascade.js";
import { clashesWithin } from "../rules/within-op.js";
import { Column } from "./lists.js";
import { NameLists } from "./name-lists.js";
import { Names } from "./names.js";
import type { OwnClash, PaperColumns } from "./table.js";

/** One string for each cell with its value. The length keeps the two apart, and a missing value differs from "". */
function withValues(cells: readonly string[], values: readonly (string | undefined)[]): string[] {
  return cells.map((cell, index) =>
    values[index] === undefined ? `:${cell}` : `${cell.length}:${cell}${values[index]}`,
  );
}

/** Gathers the columns that only a `paper` trace has. */
export class PaperBuilder {
  readonly values = new Names();
  readonly #readValues = new NameLists(this.values);
  readonly #writeValues = new NameLists(this.values);
  readonly #aborted = new Column();
  readonly #needsWrite = new Column();
  readonly #clashes: OwnClash[] = [];

  add(op: Op, paper: PaperDetail): void {
    for (const clash of clashesWithin(paper)) this.#clashes.push({ ...clash, op: this.#aborted.length });
    this.#aborted.push(Number(paper.aborted));
    this.#readValues.add(withValues(op.reads, paper.readValues));
    this.#writeValues.add(withValues(op.writes, paper.writeValues));
    for (const value of paper.readValues) this.#needsWrite.push(Number(needsWrite(value)));
  }

  build(): PaperColumns {
    return {
      aborted: this.#aborted.view(),
      readValues: this.#readValues.build().items,
      writeValues: this.#writeValues.build().items,
      valueCount: this.values.size,
      needsWrite: this.#needsWrite.view(),
      clashes: this.#clashes,
    };
  }
}

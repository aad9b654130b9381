import type { Op, PaperDetail } from "../op.js";
import { needsWrite } from "../rules/causal-cascade.js";
import { findSingleOpViolations } from "../rules/single-op.js";
import { Column, type PackedLists } from "./lists.js";
import { NameLists } from "./name-lists.js";
import { type InternerData, NameInterner } from "./names.js";
import type { PaperColumns, SingleOpViolation } from "./table.js";

/** Joins each cell with its value. The length prefix marks where the cell ends, and a missing value differs from "". */
function joinWithValues(cells: readonly string[], values: readonly (string | undefined)[]): string[] {
  return cells.map((cell, index) =>
    values[index] === undefined ? `:${cell}` : `${cell.length}:${cell}${values[index]}`,
  );
}

/** The contents of a `PaperBuilder`, as plain data. */
export interface PaperData extends Pick<PaperColumns, "aborted" | "needsWrite" | "violations"> {
  readonly values: InternerData;
  readonly readValues: PackedLists;
  readonly writeValues: PackedLists;
}

/** Gathers the columns that only a `paper` trace has. */
export class PaperBuilder {
  readonly values = new NameInterner();
  readonly #readValues = new NameLists(this.values);
  readonly #writeValues = new NameLists(this.values);
  readonly #aborted = new Column();
  readonly #needsWrite = new Column();
  readonly #violations: SingleOpViolation[] = [];

  add(op: Op, paper: PaperDetail): void {
    for (const violation of findSingleOpViolations(paper))
      this.#violations.push({ ...violation, op: this.#aborted.length });
    this.#aborted.push(Number(paper.aborted));
    this.#readValues.add(joinWithValues(op.reads, paper.readValues));
    this.#writeValues.add(joinWithValues(op.writes, paper.writeValues));
    for (const value of paper.readValues) this.#needsWrite.push(Number(needsWrite(value)));
  }

  toData(): PaperData {
    const lists = { readValues: this.#readValues.build(), writeValues: this.#writeValues.build() };
    return { ...this.build(), ...lists, values: this.values.toData() };
  }

  append(data: PaperData): void {
    for (const violation of data.violations)
      this.#violations.push({ ...violation, op: this.#aborted.length + violation.op });
    const values = this.values.merge(data.values);
    this.#readValues.append(data.readValues, values);
    this.#writeValues.append(data.writeValues, values);
    this.#aborted.pushAll(data.aborted);
    this.#needsWrite.pushAll(data.needsWrite);
  }

  build(): PaperColumns {
    return {
      aborted: this.#aborted.view(),
      readValues: this.#readValues.build().items,
      writeValues: this.#writeValues.build().items,
      valueCount: this.values.size,
      needsWrite: this.#needsWrite.view(),
      violations: this.#violations,
    };
  }
}

import type { InputLocation } from "../errors.js";
import { Column } from "./lists.js";

/** Where each op of a table is in the input, for error messages. */
export class OpLocations {
  readonly #lines = new Column();
  readonly #items = new Column();
  readonly #sources: { firstOp: number; name: string | undefined }[] = [{ firstOp: 0, name: undefined }];

  add({ source, line, item }: InputLocation): void {
    if (this.#sources[this.#sources.length - 1]!.name !== source)
      this.#sources.push({ firstOp: this.#lines.length, name: source });
    this.#lines.push(line);
    this.#items.push(item);
  }

  lines(): Int32Array {
    return this.#lines.view();
  }

  /** Appends the line numbers of ops from the last source, each of which has a line to itself. */
  append(lines: Int32Array): void {
    this.#lines.pushAll(lines);
    this.#items.padTo(this.#lines.length, 0);
  }

  get(op: number): InputLocation {
    const source = this.#sources.findLast(({ firstOp }) => firstOp <= op)!.name;
    return { source, line: this.#lines.at(op), item: this.#items.at(op) };
  }
}

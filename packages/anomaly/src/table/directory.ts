import { Column } from "./lists.js";
import { Names } from "./names.js";
import { NONE } from "./table.js";

/** Which op has which name. A name can be mentioned before its op appears. */
export class Directory {
  readonly names = new Names();
  readonly #ops = new Column(Int32Array);

  mention(name: string): number {
    const number = this.names.numberOf(name);
    if (number === this.#ops.length) this.#ops.push(NONE);
    return number;
  }

  opOf(number: number): number {
    return this.#ops.at(number);
  }

  assign(number: number, op: number): void {
    this.#ops.set(number, op);
  }
}

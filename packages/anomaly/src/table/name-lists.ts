import { Column, type Lists } from "./lists.js";
import { BATCH_SIZE, type Names } from "./names.js";

/** Builds a list of names for each op, as their numbers. */
export class NameLists {
  readonly #names: Names;
  readonly #start = new Column();
  readonly #items = new Column();
  readonly #batch: string[] = [];
  #waiting = 0;

  constructor(names: Names) {
    this.#names = names;
    this.#start.push(0);
  }

  get size(): number {
    return this.#items.length + this.#waiting;
  }

  add(texts: readonly string[]): void {
    for (let index = 0; index < texts.length; index++) this.#push(texts[index]!);
    this.#start.push(this.size);
  }

  /** Adds a list of one name, or of none. */
  addOne(text: string | null): void {
    if (text !== null) this.#push(text);
    this.#start.push(this.size);
  }

  build(): Lists {
    this.#flush();
    return { start: this.#start.view(), items: this.#items.view() };
  }

  #push(text: string): void {
    this.#batch[this.#waiting++] = text;
    if (this.#waiting === BATCH_SIZE) this.#flush();
  }

  #flush(): void {
    this.#names.numberAll(this.#batch, this.#waiting, this.#items);
    this.#waiting = 0;
  }
}

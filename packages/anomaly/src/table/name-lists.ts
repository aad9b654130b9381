import { Column, type Lists } from "./lists.js";
import { BATCH_SIZE, type Names } from "./names.js";

/** Builds a list of names for each op, as their numbers. */
export class NameLists {
  readonly #names: Names;
  readonly #start = new Column();
  readonly #items = new Column();
  readonly #batch: string[] = [];
  #waiting = 0;
  #lists = 0;

  constructor(names: Names) {
    this.#names = names;
  }

  get size(): number {
    return this.#items.length + this.#waiting;
  }

  add(texts: readonly string[]): void {
    if (texts.length > 0) {
      this.#startList();
      for (let index = 0; index < texts.length; index++) this.#push(texts[index]!);
    }
    this.#lists++;
  }

  /** Adds a list of one name, or of none. */
  addOne(text: string | null): void {
    if (text !== null) {
      this.#startList();
      this.#push(text);
    }
    this.#lists++;
  }

  build(): Lists {
    this.#flush();
    this.#startList();
    return { start: this.#start.view(), items: this.#items.view() };
  }

  /** Empty lists are written only when a later one needs them, since most traces leave some fields out. */
  #startList(): void {
    this.#start.padTo(this.#lists + 1, this.size);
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

import { Column, type PackedLists } from "./lists.js";
import type { NameInterner } from "./names.js";

/** Builds one list of names for each op, and stores each name as its interned number. */
export class NameLists {
  readonly #names: NameInterner;
  readonly #start = new Column();
  readonly #items = new Column();
  /** The number of names in all lists, including those still queued for interning. */
  #size = 0;
  #listCount = 0;

  constructor(names: NameInterner) {
    this.#names = names;
  }

  get size(): number {
    return this.#size;
  }

  add(texts: readonly string[]): void {
    if (texts.length > 0) {
      this.#startList();
      for (let index = 0; index < texts.length; index++) this.#push(texts[index]!);
    }
    this.#listCount++;
  }

  /** Adds a list of one name, or of none. */
  addOne(text: string | null): void {
    if (text !== null) {
      this.#startList();
      this.#push(text);
    }
    this.#listCount++;
  }

  /** Appends lists that were built with another interner. `renumbering` is what merging that interner returned. */
  append({ start, items }: PackedLists, renumbering: Int32Array): void {
    this.#names.flush();
    const offset = this.size;
    if (items.length > 0) {
      this.#startList();
      for (let list = 1; list + 1 < start.length; list++) this.#start.push(offset + start[list]!);
      this.#items.pushRenumbered(items, renumbering);
      this.#size += items.length;
    }
    this.#listCount += start.length - 1;
  }

  build(): PackedLists {
    this.#names.flush();
    this.#startList();
    return { start: this.#start.view(), items: this.#items.view() };
  }

  /** Empty lists are written only when a later one needs them, since most traces leave some fields out. */
  #startList(): void {
    this.#start.padTo(this.#listCount + 1, this.size);
  }

  #push(text: string): void {
    this.#size++;
    this.#names.enqueue(text, this.#items);
  }
}

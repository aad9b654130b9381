const FIRST_CAPACITY = 16;

/** A typed array that grows. */
export class Column<T extends Int32Array | Float64Array> {
  length = 0;
  #values: T;
  readonly #type: new (
    length: number,
  ) => T;

  constructor(type: new (length: number) => T) {
    this.#type = type;
    this.#values = new type(FIRST_CAPACITY);
  }

  push(value: number): void {
    if (this.length === this.#values.length) {
      const larger = new this.#type(this.length * 2);
      larger.set(this.#values);
      this.#values = larger;
    }
    this.#values[this.length++] = value;
  }

  at(index: number): number {
    return this.#values[index]!;
  }

  set(index: number, value: number): void {
    this.#values[index] = value;
  }

  view(): T {
    return this.#values.subarray(0, this.length) as T;
  }
}

/** Many lists in one array: list `i` is `items` from `start[i]` up to `start[i + 1]`. An index in `items` is a slot. */
export interface Lists {
  readonly start: Int32Array;
  readonly items: Int32Array;
}

/** Builds `Lists` one list after another. */
export class ListsBuilder {
  readonly #start = new Column(Int32Array);
  readonly #items = new Column(Int32Array);

  constructor() {
    this.#start.push(0);
  }

  get size(): number {
    return this.#items.length;
  }

  push(item: number): void {
    this.#items.push(item);
  }

  endList(): void {
    this.#start.push(this.#items.length);
  }

  build(): Lists {
    return { start: this.#start.view(), items: this.#items.view() };
  }
}

export function listAt({ start, items }: Lists, index: number): Int32Array {
  return items.subarray(start[index], start[index + 1]);
}

/** Turns counts, stored one place late, into the start of each list. */
export function accumulate(counts: Int32Array): void {
  for (let index = 1; index < counts.length; index++) counts[index]! += counts[index - 1]!;
}

const INITIAL_CAPACITY = 16;
/** Arrays grow in large steps: memory that is never written costs nothing, whereas each copy touches every page. */
const GROWTH_FACTOR = 4;

/** Returns a copy of `values` with a larger capacity. */
export function grow<T extends Int32Array | Float64Array>(values: T, type: new (length: number) => T): T {
  const larger = new type(Math.max(INITIAL_CAPACITY, GROWTH_FACTOR * values.length));
  larger.set(values);
  return larger;
}

/** An Int32Array that grows. */
export class Column {
  length = 0;
  #values = new Int32Array(INITIAL_CAPACITY);

  push(value: number): void {
    if (this.length === this.#values.length) this.#values = grow(this.#values, Int32Array);
    this.#values[this.length++] = value;
  }

  pushAll(values: Int32Array): void {
    const start = this.length;
    this.padTo(start + values.length, 0);
    this.#values.set(values, start);
  }

  /** Adds, for each of `numbers`, the value that `renumbering` has for it. */
  pushRenumbered(numbers: Int32Array, renumbering: Int32Array): void {
    for (let index = 0; index < numbers.length; index++) this.push(renumbering[numbers[index]!]!);
  }

  padTo(length: number, value: number): void {
    while (length > this.#values.length) this.#values = grow(this.#values, Int32Array);
    // The spare capacity is already zero, and takes no memory until it is written.
    if (value !== 0) for (let index = this.length; index < length; index++) this.#values[index] = value;
    this.length = length;
  }

  at(index: number): number {
    return this.#values[index]!;
  }

  view(): Int32Array {
    return this.#values.subarray(0, this.length);
  }
}

/**
 * Many lists in one array, as in a compressed sparse row matrix. List `i` is `items` from `start[i]` up to
 * `start[i + 1]`. An index into `items` is called a slot.
 */
export interface PackedLists {
  readonly start: Int32Array;
  readonly items: Int32Array;
}

/** Builds `PackedLists` one list after another. */
export class PackedListsBuilder {
  readonly #start = new Column();
  readonly #items = new Column();

  constructor() {
    this.#start.push(0);
  }

  push(item: number): void {
    this.#items.push(item);
  }

  endList(): void {
    this.#start.push(this.#items.length);
  }

  build(): PackedLists {
    return { start: this.#start.view(), items: this.#items.view() };
  }
}

export function listAt({ start, items }: PackedLists, index: number): Int32Array {
  return items.subarray(start[index], start[index + 1]);
}

/** Computes running totals in place. If the size of list `i` was at index `i + 1`, its start is then at index `i`. */
export function prefixSum(counts: Int32Array): void {
  for (let index = 1; index < counts.length; index++) counts[index]! += counts[index - 1]!;
}

import { NoclobberError } from "./errors.js";

/** The bytes of a cache line. The heap is allocated in whole lines. */
export const CACHE_LINE_BYTES = 64;
const PAGE_BYTES = 65_536;

/**
 * The indexes of the 32-bit words that JavaScript keeps at the start of the memory. The words that threads contend for
 * are on separate cache lines.
 */
export const CONTROL = {
  /** The first line that is not allocated. */
  top: 256,
  /** The boundary's gate, which is odd while a writer publishes. */
  gate: 272,
  /** The thread that holds the writer lock, and the counter of that lock's tickets. */
  writer: 288,
  tickets: 289,
  /** The thread table: for each entry, where its thread's words are, and where its scratch is. */
  threads: 512,
  scratches: 768,
} as const;

function outOfMemoryError(cause: unknown): NoclobberError {
  return new NoclobberError("out_of_memory", "The system has no more memory for the index.", { cause });
}

export function createMemory(maxBytes: number): WebAssembly.Memory {
  try {
    return new WebAssembly.Memory({ initial: 1, maximum: Math.floor(maxBytes / PAGE_BYTES), shared: true });
  } catch (error) {
    throw outOfMemoryError(error);
  }
}

/** One thread's view of the shared memory, which any thread may grow. Nothing in it is ever freed or moved. */
export class Heap {
  readonly memory: WebAssembly.Memory;
  readonly #maxPages: number;
  words: Int32Array;

  constructor(memory: WebAssembly.Memory, maxBytes: number) {
    this.memory = memory;
    this.#maxPages = Math.floor(maxBytes / PAGE_BYTES);
    this.words = new Int32Array(memory.buffer);
    this.refresh();
  }

  get usedBytes(): number {
    return Atomics.load(this.words, CONTROL.top) * CACHE_LINE_BYTES;
  }

  /** Call before using an address that another thread allocated. */
  refresh(): void {
    if (this.usedBytes <= this.words.byteLength) return;
    // A thread sees another's growth only after a delay, or at once if it grows the memory itself, even by nothing.
    this.memory.grow(0);
    this.words = new Int32Array(this.memory.buffer);
  }

  /** Keeps the bytes before `address` out of the heap. */
  startAt(address: number): void {
    Atomics.compareExchange(this.words, CONTROL.top, 0, address / CACHE_LINE_BYTES);
  }

  /** Returns the address of zeroed bytes that share no line with others. */
  allocate(bytes: number): number {
    const lines = Math.ceil(bytes / CACHE_LINE_BYTES);
    for (;;) {
      const top = Atomics.load(this.words, CONTROL.top);
      this.#growTo(Math.ceil(((top + lines) * CACHE_LINE_BYTES) / PAGE_BYTES));
      if (Atomics.compareExchange(this.words, CONTROL.top, top, top + lines) !== top) continue;
      this.refresh();
      return top * CACHE_LINE_BYTES;
    }
  }

  #growTo(pages: number): void {
    if (pages * PAGE_BYTES <= this.words.byteLength) return;
    if (pages > this.#maxPages) {
      throw new NoclobberError("index_full", "The index has reached its maxBytes. Raise that, or use a second index.");
    }
    try {
      this.memory.grow(Math.max(0, pages - this.memory.grow(0)));
    } catch (error) {
      // Two threads that grow at once may ask for more than the maximum between them.
      if (this.memory.grow(0) < pages) throw outOfMemoryError(error);
    }
  }
}

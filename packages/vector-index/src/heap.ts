import { NoclobberError } from "./errors.js";

export const LINE = 64;
const PAGE = 65_536;

/** The 32-bit words that JavaScript keeps at the start of the memory. What threads contend for has a line to itself. */
export const CONTROL = {
  /** The first line that is not allocated. */
  top: 256,
  gate: 272,
  writer: 288,
  tickets: 289,
  seats: 512,
  scratches: 768,
} as const;

function outOfMemory(cause: unknown): NoclobberError {
  return new NoclobberError("out_of_memory", "The system has no more memory for the index.", { cause });
}

export function createMemory(maxBytes: number): WebAssembly.Memory {
  try {
    return new WebAssembly.Memory({ initial: 1, maximum: Math.floor(maxBytes / PAGE), shared: true });
  } catch (error) {
    throw outOfMemory(error);
  }
}

/** One thread's view of the shared memory, which any thread may grow. Nothing in it is ever freed or moved. */
export class Heap {
  readonly memory: WebAssembly.Memory;
  readonly #maxPages: number;
  words: Int32Array;

  constructor(memory: WebAssembly.Memory, maxBytes: number) {
    this.memory = memory;
    this.#maxPages = Math.floor(maxBytes / PAGE);
    this.words = new Int32Array(memory.buffer);
    this.refresh();
  }

  get usedBytes(): number {
    return Atomics.load(this.words, CONTROL.top) * LINE;
  }

  /** Call before using an address that another thread allocated. */
  refresh(): void {
    if (this.usedBytes <= this.words.byteLength) return;
    // A thread hears of another's growth only in time, or when it grows the memory itself.
    this.memory.grow(0);
    this.words = new Int32Array(this.memory.buffer);
  }

  /** Keeps the bytes before `address` out of the heap. */
  startAt(address: number): void {
    Atomics.compareExchange(this.words, CONTROL.top, 0, address / LINE);
  }

  /** Returns the address of zeroed bytes that share no line with others. */
  allocate(bytes: number): number {
    const lines = Math.ceil(bytes / LINE);
    for (;;) {
      const top = Atomics.load(this.words, CONTROL.top);
      this.#growTo(Math.ceil(((top + lines) * LINE) / PAGE));
      if (Atomics.compareExchange(this.words, CONTROL.top, top, top + lines) !== top) continue;
      this.refresh();
      return top * LINE;
    }
  }

  #growTo(pages: number): void {
    if (pages * PAGE <= this.words.byteLength) return;
    if (pages > this.#maxPages) {
      throw new NoclobberError("index_full", "The index has reached its maxBytes. Raise that, or use a second index.");
    }
    try {
      this.memory.grow(Math.max(0, pages - this.memory.grow(0)));
    } catch (error) {
      // Two threads that grow at once may ask for more than the maximum between them.
      if (this.memory.grow(0) < pages) throw outOfMemory(error);
    }
  }
}

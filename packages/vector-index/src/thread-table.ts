import { NoclobberError } from "./errors.js";
import { CACHE_LINE_BYTES, CONTROL, type Heap } from "./heap.js";
import { isKnownDead, LIVENESS_WORDS, markDead, probeIsDead, refillWaiters } from "./liveness.js";

const MAX_THREADS = CONTROL.scratches - CONTROL.threads;

/** The offsets of a thread's words that follow its liveness words. */
export const THREAD_WORDS = {
  /** It is not 0 while the thread reads, or waits at the gate to read. */
  readMark: LIVENESS_WORDS,
  /** The thread's ticket while it waits for the writer lock, or else 0. */
  ticket: LIVENESS_WORDS + 1,
  /** It is 1 while the thread plans inserts for a bulk build. */
  planning: LIVENESS_WORDS + 2,
} as const;

/** Marks a thread as dead once it has dropped its last reference to the index, which frees its entry in the table. */
const threadFinalizer = new FinalizationRegistry(({ words, thread }: { words: Int32Array; thread: number }) =>
  markDead(words, thread),
);

/**
 * The threads that use an index. Each has a cache line of words, which say whether it is alive and which locks it
 * holds. A thread is identified by the index of the first of those words.
 *
 * A dead thread's line is never used again, so what is known of that thread stays true. Its entry in the table, and the
 * scratch of that entry, go to a later thread.
 */
export class ThreadTable {
  readonly heap: Heap;
  /** The calling thread. */
  readonly self: number;
  readonly #entry: number;
  #onProbed: (() => void) | undefined;

  constructor(heap: Heap) {
    this.heap = heap;
    this.self = heap.allocate(CACHE_LINE_BYTES) / Int32Array.BYTES_PER_ELEMENT;
    // The first thread starts its liveness words only when it shares the index, since until then nobody can probe it.
    if (this.threadAt(0) !== 0) this.startLiveness();
    this.#entry = this.#claimEntry();
  }

  /** The thread in an entry of the table, or 0 past the last entry. */
  threadAt(entry: number): number {
    const thread = entry < MAX_THREADS ? Atomics.load(this.heap.words, CONTROL.threads + entry) : 0;
    if (thread >= this.heap.words.length) this.heap.refresh();
    return thread;
  }

  /** Returns the address of this thread's scratch, and allocates it if the entry has none yet. */
  scratchAddress(bytes: number): number {
    const word = CONTROL.scratches + this.#entry;
    if (Atomics.load(this.heap.words, word) === 0) {
      const address = this.heap.allocate(bytes);
      Atomics.store(this.heap.words, word, address / CACHE_LINE_BYTES);
    }
    const address = Atomics.load(this.heap.words, word) * CACHE_LINE_BYTES;
    this.heap.refresh();
    return address;
  }

  startLiveness(): void {
    if (this.#onProbed !== undefined) return;
    this.#onProbed = ThreadTable.#weakRefiller(new WeakRef(this));
    threadFinalizer.register(this, { words: this.heap.words, thread: this.self });
    this.refillWaiters();
  }

  refillWaiters(): void {
    if (this.#onProbed !== undefined) refillWaiters(this.heap.words, this.self, this.#onProbed);
  }

  /** Pending waiters are never collected, so what they call must not keep the index alive. */
  static #weakRefiller(threads: WeakRef<ThreadTable>): () => void {
    return () => threads.deref()?.refillWaiters();
  }

  isKnownDead(thread: number): boolean {
    return isKnownDead(this.heap.words, thread);
  }

  probeIsDead(thread: number): boolean {
    this.heap.refresh();
    return probeIsDead(this.heap.words, thread);
  }

  #claimEntry(): number {
    for (let entry = 0; entry < MAX_THREADS; entry++) {
      const thread = this.threadAt(entry);
      const isFree = thread === 0 || this.probeIsDead(thread);
      if (isFree && Atomics.compareExchange(this.heap.words, CONTROL.threads + entry, thread, this.self) === thread)
        return entry;
    }
    throw new NoclobberError("too_many_threads", `${MAX_THREADS} threads have this index already. End one first.`);
  }
}

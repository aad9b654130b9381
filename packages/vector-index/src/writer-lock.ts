import { CONTROL } from "./heap.js";
import { LockWait } from "./lock-wait.js";
import { THREAD_WORDS, type ThreadTable } from "./thread-table.js";

const NOBODY = 0;
/** In place of a holder: the last writer failed to clean up after itself. */
const ABANDONED = -1;

/**
 * The lock that lets one thread write at a time, which is also called the turn. Tickets make writers go in order of
 * arrival, but only the compare-and-swap on the `writer` word gives mutual exclusion.
 */
export class WriterLock {
  readonly #threads: ThreadTable;

  constructor(threads: ThreadTable) {
    this.#threads = threads;
  }

  get holder(): number {
    return Atomics.load(this.#threads.heap.words, CONTROL.writer);
  }

  /** Takes the lock. Returns true if its last holder died or failed, so that the caller has to recover. */
  acquire(timeout: number): boolean {
    const { heap, self } = this.#threads;
    // Tickets are odd, so that none is 0, which means no ticket.
    const ticket = Atomics.add(heap.words, CONTROL.tickets, 2) | 1;
    Atomics.store(heap.words, self + THREAD_WORDS.ticket, ticket);
    try {
      const wait = new LockWait(this.#threads, timeout);
      this.#waitForEarlierTickets(ticket, wait);
      for (;;) {
        const holder = Atomics.compareExchange(heap.words, CONTROL.writer, NOBODY, self);
        if (holder === NOBODY) return false;
        if (this.takeOverFromDead()) return true;
        wait.waitForChange(CONTROL.writer, holder, holder, "writing");
      }
    } finally {
      Atomics.store(heap.words, self + THREAD_WORDS.ticket, 0);
      Atomics.notify(heap.words, self + THREAD_WORDS.ticket);
    }
  }

  /** Takes the lock if its holder is dead or has abandoned it, and returns whether it did. */
  takeOverFromDead(): boolean {
    const { heap, self } = this.#threads;
    const { holder } = this;
    heap.refresh();
    const isDead = holder === ABANDONED || (holder !== NOBODY && this.#threads.isKnownDead(holder));
    return isDead && Atomics.compareExchange(heap.words, CONTROL.writer, holder, self) === holder;
  }

  release(isClean: boolean): void {
    Atomics.store(this.#threads.heap.words, CONTROL.writer, isClean ? NOBODY : ABANDONED);
    Atomics.notify(this.#threads.heap.words, CONTROL.writer);
  }

  #waitForEarlierTickets(ticket: number, wait: LockWait): void {
    const threads = this.#threads;
    for (let entry = 0, thread = threads.threadAt(0); thread !== 0; thread = threads.threadAt(++entry)) {
      for (;;) {
        const otherTicket = Atomics.load(threads.heap.words, thread + THREAD_WORDS.ticket);
        // Tickets wrap around, so they are compared by their 32-bit difference.
        const isEarlier = otherTicket !== 0 && ((otherTicket - ticket) | 0) < 0;
        if (!isEarlier || threads.isKnownDead(thread)) break;
        wait.waitForChange(thread + THREAD_WORDS.ticket, otherTicket, thread, "writing");
      }
    }
  }
}

// The publication boundary: the lock between the threads that read the published graph and the one that publishes its
// draft.
import { CONTROL } from "./heap.js";
import { LockWait } from "./lock-wait.js";
import { THREAD_WORDS, type ThreadTable } from "./thread-table.js";
import { WriterLock } from "./writer-lock.js";

/** A thread's read mark while it reads. It is even, so it never equals the number of a closed gate. */
const READING = 2;

function isClosed(gate: number): boolean {
  return (gate & 1) === 1;
}

/** The locks, in the order in which they are taken. The turn is the writer lock. */
export type LockName = "turn" | "boundary";

/** Is told of each lock after it is acquired, and before it is released. */
export interface LockObserver {
  acquire(lock: LockName, mode: "shared" | "exclusive"): void;
  release(lock: LockName, mode: "shared" | "exclusive"): void;
}

/** The writer's copy of the graph. `afterDeath` says that a writer stopped at an unknown point. */
export interface Draft {
  publish(afterDeath: boolean): void;
  discard(afterDeath: boolean): void;
}

/** The locks that keep readers and writers apart. */
export interface Guard {
  /** Runs `section` as a reader. No draft is published meanwhile. */
  shared<T>(timeout: number, section: () => T): T;
  /** Runs `section` as the only writer. Whatever it leaves in the draft is discarded. */
  inTurn<T>(timeout: number, section: () => T): T;
  /** Runs `section` while nobody reads. Call it inside `inTurn`, and only with a finished draft. */
  exclusive(timeout: number, section: () => void): void;
}

/**
 * A phase-fair reader-writer lock that survives the death of any thread.
 *
 * The gate is a counter, and is closed while it is odd. A reader sets its own read mark, and then looks at the gate. A
 * writer closes the gate, and then looks at every thread's read mark. So at least one of them sees the other.
 *
 * A reader that finds the gate closed sets its mark to the gate's number. The current writer ignores that mark, and the
 * next writer takes it for a reader's. So a reader waits for at most one writer, and a writer for one round of readers.
 */
export class Boundary implements Guard {
  readonly #threads: ThreadTable;
  readonly #writerLock: WriterLock;
  readonly #draft: Draft;
  readonly #observer: LockObserver | undefined;

  constructor(threads: ThreadTable, draft: Draft, observer?: LockObserver) {
    this.#threads = threads;
    this.#writerLock = new WriterLock(threads);
    this.#draft = draft;
    this.#observer = observer;
  }

  get #gate(): number {
    return Atomics.load(this.#threads.heap.words, CONTROL.gate);
  }

  shared<T>(timeout: number, section: () => T): T {
    const { heap, self } = this.#threads;
    this.#threads.refillWaiters();
    Atomics.store(heap.words, self + THREAD_WORDS.readMark, READING);
    try {
      const gate = this.#gate;
      if (isClosed(gate)) this.#waitAtGate(gate, timeout);
      heap.refresh();
      return this.#runObserved("boundary", "shared", section);
    } finally {
      Atomics.store(heap.words, self + THREAD_WORDS.readMark, 0);
      if (isClosed(this.#gate)) Atomics.notify(heap.words, self + THREAD_WORDS.readMark);
    }
  }

  inTurn<T>(timeout: number, section: () => T): T {
    this.#threads.refillWaiters();
    const needsRecovery = this.#writerLock.acquire(timeout);
    if (needsRecovery) this.#recover(timeout);
    let isClean = false;
    try {
      this.#threads.heap.refresh();
      return this.#runObserved("turn", "exclusive", () => {
        try {
          return section();
        } finally {
          // A gate that is still closed means that a publication broke off, which only recovery can finish.
          if (!isClosed(this.#gate)) {
            this.#draft.discard(false);
            isClean = true;
          }
        }
      });
    } finally {
      this.#writerLock.release(isClean);
    }
  }

  exclusive(timeout: number, section: () => void): void {
    const gate = (Atomics.add(this.#threads.heap.words, CONTROL.gate, 1) + 1) | 0;
    try {
      this.#waitForReaders(gate, timeout);
    } catch (error) {
      this.#openGate();
      throw error;
    }
    this.#runObserved("boundary", "exclusive", section);
    this.#openGate();
  }

  #runObserved<T>(lock: LockName, mode: "shared" | "exclusive", section: () => T): T {
    this.#observer?.acquire(lock, mode);
    try {
      return section();
    } finally {
      this.#observer?.release(lock, mode);
    }
  }

  #waitForReaders(gate: number, timeout: number): void {
    new LockWait(this.#threads, timeout).waitForThreads(THREAD_WORDS.readMark, gate, "in a view");
  }

  #openGate(): void {
    Atomics.add(this.#threads.heap.words, CONTROL.gate, 1);
    Atomics.notify(this.#threads.heap.words, CONTROL.gate);
  }

  #waitAtGate(gate: number, timeout: number): void {
    const { heap, self } = this.#threads;
    Atomics.store(heap.words, self + THREAD_WORDS.readMark, gate);
    Atomics.notify(heap.words, self + THREAD_WORDS.readMark);
    const wait = new LockWait(this.#threads, timeout);
    while (this.#gate === gate) {
      if (this.#writerLock.takeOverFromDead()) {
        this.#recover(timeout);
        this.#writerLock.release(true);
      } else {
        wait.waitForChange(CONTROL.gate, gate, this.#writerLock.holder, "waiting to publish");
      }
    }
  }

  /**
   * Cleans up after a dead writer. If it had closed the gate, its draft was complete, and is published. Otherwise the
   * draft may be half done, and is discarded.
   */
  #recover(timeout: number): void {
    try {
      this.#threads.heap.refresh();
      const gate = this.#gate;
      if (isClosed(gate)) {
        this.#waitForReaders(gate, timeout);
        this.#draft.publish(true);
        this.#openGate();
      } else {
        this.#draft.discard(true);
      }
    } catch (error) {
      this.#writerLock.release(false);
      throw error;
    }
  }
}

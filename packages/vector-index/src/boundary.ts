import { CONTROL } from "./heap.js";
import { SEAT, type Seats } from "./seats.js";
import { Turn } from "./turn.js";
import { Wait } from "./waiting.js";

/** Even, and so never the number of a closed gate. */
const READING = 2;

/** The locks, in the order in which they are taken. */
export type LockName = "turn" | "boundary";

/** Hears of each lock once it is held, and before it is let go. */
export interface LockObserver {
  acquire(lock: LockName, mode: "shared" | "exclusive"): void;
  release(lock: LockName, mode: "shared" | "exclusive"): void;
}

/** The writer's copy of the graph. `afterDeath` says that a writer stopped at an unknown point. */
export interface Draft {
  publish(afterDeath: boolean): void;
  discard(afterDeath: boolean): void;
}

/** What stands between the readers and the writer. */
export interface Guard {
  /** Runs `section` while nothing is published. */
  shared<T>(timeout: number, section: () => T): T;
  /** Runs `section` as the only writer. Whatever it leaves in the draft is discarded. */
  inTurn<T>(timeout: number, section: () => T): T;
  /** Runs `section` while nobody reads. Call it in turn, and only with a finished draft. */
  exclusive(timeout: number, section: () => void): void;
}

/**
 * A phase-fair reader-writer lock that survives the death of any thread.
 *
 * The gate counts up, and is closed while it is odd. A reader marks its own seat, then looks at the gate; a writer closes
 * the gate, then looks at the seats. A reader that finds the gate closed puts the gate's number in its seat. This writer
 * ignores that, and the next takes it for a reader, so a reader waits for one writer and a writer for one round of readers.
 */
export class Boundary implements Guard {
  readonly #seats: Seats;
  readonly #turn: Turn;
  readonly #draft: Draft;
  readonly #observer: LockObserver | undefined;

  constructor(seats: Seats, draft: Draft, observer?: LockObserver) {
    this.#seats = seats;
    this.#turn = new Turn(seats);
    this.#draft = draft;
    this.#observer = observer;
  }

  get #gate(): number {
    return Atomics.load(this.#seats.heap.words, CONTROL.gate);
  }

  shared<T>(timeout: number, section: () => T): T {
    const { heap, own } = this.#seats;
    this.#seats.keepPulse();
    Atomics.store(heap.words, own + SEAT.hold, READING);
    try {
      const gate = this.#gate;
      if (gate & 1) this.#queueAt(gate, timeout);
      heap.refresh();
      return this.#observed("boundary", "shared", section);
    } finally {
      Atomics.store(heap.words, own + SEAT.hold, 0);
      if (this.#gate & 1) Atomics.notify(heap.words, own + SEAT.hold);
    }
  }

  inTurn<T>(timeout: number, section: () => T): T {
    this.#seats.keepPulse();
    if (this.#turn.take(timeout)) this.#recover(timeout);
    let isClean = false;
    try {
      this.#seats.heap.refresh();
      return this.#observed("turn", "exclusive", () => {
        try {
          return section();
        } finally {
          // A gate that is still closed means that a publication broke off, which only recovery can finish.
          if (!(this.#gate & 1)) {
            this.#draft.discard(false);
            isClean = true;
          }
        }
      });
    } finally {
      this.#turn.give(isClean);
    }
  }

  exclusive(timeout: number, section: () => void): void {
    const gate = (Atomics.add(this.#seats.heap.words, CONTROL.gate, 1) + 1) | 0;
    try {
      this.#outlastReaders(gate, timeout);
    } catch (error) {
      this.#open();
      throw error;
    }
    this.#observed("boundary", "exclusive", section);
    this.#open();
  }

  #observed<T>(lock: LockName, mode: "shared" | "exclusive", section: () => T): T {
    this.#observer?.acquire(lock, mode);
    try {
      return section();
    } finally {
      this.#observer?.release(lock, mode);
    }
  }

  #outlastReaders(gate: number, timeout: number): void {
    new Wait(this.#seats, timeout).outlast(SEAT.hold, gate, "in a view");
  }

  #open(): void {
    Atomics.add(this.#seats.heap.words, CONTROL.gate, 1);
    Atomics.notify(this.#seats.heap.words, CONTROL.gate);
  }

  #queueAt(gate: number, timeout: number): void {
    const { heap, own } = this.#seats;
    Atomics.store(heap.words, own + SEAT.hold, gate);
    Atomics.notify(heap.words, own + SEAT.hold);
    const wait = new Wait(this.#seats, timeout);
    while (this.#gate === gate) {
      if (this.#turn.takeFromDead()) {
        this.#recover(timeout);
        this.#turn.give(true);
      } else {
        wait.pause(CONTROL.gate, gate, this.#turn.holder, "waiting to publish");
      }
    }
  }

  /** Finishes what a dead writer left: it had a whole draft if it closed the gate, and otherwise may not have. */
  #recover(timeout: number): void {
    try {
      this.#seats.heap.refresh();
      const gate = this.#gate;
      if (gate & 1) {
        this.#outlastReaders(gate, timeout);
        this.#draft.publish(true);
        this.#open();
      } else {
        this.#draft.discard(true);
      }
    } catch (error) {
      this.#turn.give(false);
      throw error;
    }
  }
}

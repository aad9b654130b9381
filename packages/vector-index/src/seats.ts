import { NoclobberError } from "./errors.js";
import { CONTROL, type Heap, LINE } from "./heap.js";
import { feelForDeath, isKnownDead, keepPulse, PULSE_WORDS, stopPulse } from "./pulse.js";

const MAX_SEATS = CONTROL.scratches - CONTROL.seats;

/** The words of a seat, after its pulse. */
export const SEAT = { hold: PULSE_WORDS, ticket: PULSE_WORDS + 1, planning: PULSE_WORDS + 2 } as const;

/** Frees the seat of a thread that lives on, and has let go of the index. */
const leavers = new FinalizationRegistry(({ words, seat }: { words: Int32Array; seat: number }) =>
  stopPulse(words, seat),
);

/**
 * The threads that use an index. Each has a seat: a line of its own, which says what it holds. A seat is never used
 * twice, so what is known of a dead thread stays true. Its place in the table, and that place's scratch, are.
 */
export class Seats {
  readonly heap: Heap;
  /** The first word of this thread's seat. */
  readonly own: number;
  readonly #place: number;
  #onSpent: (() => void) | undefined;

  constructor(heap: Heap) {
    this.heap = heap;
    this.own = heap.allocate(LINE) / 4;
    // An index that is not shared yet has nobody to tell.
    if (this.at(0) !== 0) this.startPulse();
    this.#place = this.#claimPlace();
  }

  /** The seat at a place in the table, or 0 past the last. */
  at(place: number): number {
    const seat = place < MAX_SEATS ? Atomics.load(this.heap.words, CONTROL.seats + place) : 0;
    if (seat >= this.heap.words.length) this.heap.refresh();
    return seat;
  }

  /** The address of this thread's scratch. */
  scratch(bytes: number): number {
    const word = CONTROL.scratches + this.#place;
    if (Atomics.load(this.heap.words, word) === 0) {
      const address = this.heap.allocate(bytes);
      Atomics.store(this.heap.words, word, address / LINE);
    }
    const address = Atomics.load(this.heap.words, word) * LINE;
    this.heap.refresh();
    return address;
  }

  startPulse(): void {
    if (this.#onSpent !== undefined) return;
    this.#onSpent = Seats.#keeperOf(new WeakRef(this));
    leavers.register(this, { words: this.heap.words, seat: this.own });
    this.keepPulse();
  }

  keepPulse(): void {
    if (this.#onSpent !== undefined) keepPulse(this.heap.words, this.own, this.#onSpent);
  }

  /** Pending waiters are never collected, so what they call must not keep the index alive. */
  static #keeperOf(seats: WeakRef<Seats>): () => void {
    return () => seats.deref()?.keepPulse();
  }

  isKnownDead(seat: number): boolean {
    return isKnownDead(this.heap.words, seat);
  }

  feelForDeath(seat: number): boolean {
    this.heap.refresh();
    return feelForDeath(this.heap.words, seat);
  }

  #claimPlace(): number {
    for (let place = 0; place < MAX_SEATS; place++) {
      const seat = this.at(place);
      const isFree = seat === 0 || this.feelForDeath(seat);
      if (isFree && Atomics.compareExchange(this.heap.words, CONTROL.seats + place, seat, this.own) === seat)
        return place;
    }
    throw new NoclobberError("too_many_threads", `${MAX_SEATS} threads have this index already. End one first.`);
  }
}

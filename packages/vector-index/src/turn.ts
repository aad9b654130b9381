import { CONTROL } from "./heap.js";
import { SEAT, type Seats } from "./seats.js";
import { Wait } from "./waiting.js";

const NOBODY = 0;
/** In place of a seat: the last writer failed to clean up after itself. */
const ABANDONED = -1;

/** The right to write, which one thread has at a time. Tickets give the order; only the `writer` word gives safety. */
export class Turn {
  readonly #seats: Seats;

  constructor(seats: Seats) {
    this.#seats = seats;
  }

  get holder(): number {
    return Atomics.load(this.#seats.heap.words, CONTROL.writer);
  }

  /** Returns whether the last holder left its work undone. */
  take(timeout: number): boolean {
    const { heap, own } = this.#seats;
    // Odd, so never 0, which is no ticket.
    const ticket = Atomics.add(heap.words, CONTROL.tickets, 2) | 1;
    Atomics.store(heap.words, own + SEAT.ticket, ticket);
    try {
      const wait = new Wait(this.#seats, timeout);
      this.#followEarlier(ticket, wait);
      for (;;) {
        const holder = Atomics.compareExchange(heap.words, CONTROL.writer, NOBODY, own);
        if (holder === NOBODY) return false;
        if (this.takeFromDead()) return true;
        wait.pause(CONTROL.writer, holder, holder, "writing");
      }
    } finally {
      Atomics.store(heap.words, own + SEAT.ticket, 0);
      Atomics.notify(heap.words, own + SEAT.ticket);
    }
  }

  takeFromDead(): boolean {
    const { heap, own } = this.#seats;
    const { holder } = this;
    heap.refresh();
    const isDead = holder === ABANDONED || (holder !== NOBODY && this.#seats.isKnownDead(holder));
    return isDead && Atomics.compareExchange(heap.words, CONTROL.writer, holder, own) === holder;
  }

  give(isWorkDone: boolean): void {
    Atomics.store(this.#seats.heap.words, CONTROL.writer, isWorkDone ? NOBODY : ABANDONED);
    Atomics.notify(this.#seats.heap.words, CONTROL.writer);
  }

  #followEarlier(ticket: number, wait: Wait): void {
    const seats = this.#seats;
    for (let place = 0, seat = seats.at(0); seat !== 0; seat = seats.at(++place)) {
      for (;;) {
        const other = Atomics.load(seats.heap.words, seat + SEAT.ticket);
        if (other === 0 || ((other - ticket) | 0) >= 0 || seats.isKnownDead(seat)) break;
        wait.pause(seat + SEAT.ticket, other, seat, "writing");
      }
    }
  }
}

// After a conflict, contenders take turns, so that each needs one more attempt. A place in the queue is a lease: it
// runs out if its holder stalls or dies. Safety never rests on it, since every commit is validated all the same.
import { randomUUID } from "node:crypto";
import { isWithin, type Range } from "../keys.js";
import type { Head, Program, Session } from "../store/driver.js";
import type { Store } from "../store/store.js";
import type { Seen } from "./seen.js";

/** A lease lasts this long, and twice the transaction's longest attempt more. */
const LEAST_LEASE_MS = 1000;
/** A waiter renews when this share of its lease is left, so that its turn starts with at least that much. */
const RENEW_AT = 0.75;
const [SHORTEST_PAUSE_MS, LONGEST_PAUSE_MS, FURTHER_BACK] = [2, 100, 3];
/** Every commit reads the claims, so a larger transaction claims only this many of its keys. */
const MAX_CLAIMED = 200;

/** What a transaction saw and meant to write, and so will most likely see and write again. */
export interface Claim {
  readonly keys: readonly string[];
  readonly ranges: readonly Range[];
  /** Few writes change a search's hits, so these hold back only other contenders. */
  readonly searched: readonly Range[];
  readonly writes: readonly string[];
}

interface Ticket {
  readonly ticket: number;
  readonly holder: string;
  readonly expires: number;
  readonly claim: string;
}

export function claimOf({ keys, ranges, searches }: Seen, writes: readonly string[]): Claim {
  const written = new Set(writes);
  const read = [...keys.keys()];
  return {
    keys: [...read.filter((key) => written.has(key)), ...read.filter((key) => !written.has(key))].slice(0, MAX_CLAIMED),
    ranges: ranges.slice(0, MAX_CLAIMED),
    searched: searches.slice(0, MAX_CLAIMED).map(({ range }) => range),
    writes: writes.slice(0, MAX_CLAIMED),
  };
}

function spoils(writes: readonly string[], keys: readonly string[], ranges: readonly Range[]): boolean {
  return writes.some((key) => keys.includes(key) || ranges.some((range) => isWithin(range, key)));
}

function contend(a: Claim, b: Claim): boolean {
  return (
    spoils(a.writes, b.keys, [...b.ranges, ...b.searched]) || spoils(b.writes, a.keys, [...a.ranges, ...a.searched])
  );
}

/** One call of `transact`, as the queue knows it. */
export class Contender {
  readonly #store: Store;
  readonly #name = randomUUID();
  #lease = LEAST_LEASE_MS;
  /** Set once it may have a ticket. */
  #claim: Claim | null = null;

  constructor(store: Store) {
    this.#store = store;
  }

  get isQueued(): boolean {
    return this.#claim !== null;
  }

  noteAttempt(milliseconds: number): void {
    this.#lease = Math.max(this.#lease, LEAST_LEASE_MS + 2 * Math.ceil(milliseconds));
  }

  /** Takes a ticket, or renews the one that it has. */
  *enter(session: Session, { now }: Head, claim: Claim): Program<void> {
    this.#claim = claim;
    const [expires, text] = [now + this.#lease, JSON.stringify(claim)];
    yield* session.all("DELETE FROM queue WHERE expires <= ?", now);
    const renewal = "UPDATE queue SET expires = ?, claim = ? WHERE holder = ? RETURNING ticket";
    if ((yield* session.all(renewal, expires, text, this.#name)).length > 0) return;
    const [last] = yield* session.all<Ticket>("SELECT ticket FROM queue ORDER BY ticket DESC LIMIT 1");
    yield* session.insert("queue", [{ ticket: (last?.ticket ?? 0) + 1, holder: this.#name, expires, claim: text }]);
  }

  *exit(session: Session): Program<void> {
    if (this.isQueued) yield* session.all("DELETE FROM queue WHERE holder = ?", this.#name);
  }

  /** Whether these writes would waste the attempt of someone who is ahead. */
  *mustYield(session: Session, head: Head, writes: readonly string[]): Program<boolean> {
    const { ahead } = yield* this.#look(session, head);
    return ahead.some(({ keys, ranges }) => spoils(writes, keys, ranges));
  }

  async waitForTurn(signal: AbortSignal | undefined): Promise<void> {
    const claim = this.#claim;
    if (claim === null) return;
    for (const startedAt = performance.now(); ; ) {
      const { ahead, left } = await this.#store.driver.read((session, head) => this.#look(session, head));
      if (left < RENEW_AT * this.#lease)
        await this.#store.driver.write((session, head) => this.enter(session, head, claim), { isDisposable: true });
      const rivals = ahead.filter((other) => contend(claim, other)).length;
      if (rivals === 0) return;
      // Those further back have whole turns to wait, and need not keep the database busy.
      const pause =
        (1 + FURTHER_BACK * (rivals - 1)) * Math.max(SHORTEST_PAUSE_MS, (performance.now() - startedAt) / 200);
      // Many transactions may share one signal, and the pause is short, so none listens to it.
      await this.#store.pause(Math.min(pause, LONGEST_PAUSE_MS));
      signal?.throwIfAborted();
    }
  }

  /** Gives its place up. If that fails, the lease runs out. */
  async leave(): Promise<void> {
    if (this.isQueued && !this.#store.isClosed)
      await this.#store.driver.write((session) => this.exit(session), { isDisposable: true }).catch(() => {});
  }

  *#look(session: Session, { now }: Head): Program<{ ahead: Claim[]; left: number }> {
    const tickets = yield* session.all<Ticket>("SELECT * FROM queue WHERE expires > ? ORDER BY ticket", now);
    const own = tickets.find(({ holder }) => holder === this.#name);
    const ahead = tickets.filter(({ ticket }) => ticket < (own?.ticket ?? Infinity));
    return { ahead: ahead.map(({ claim }) => JSON.parse(claim)), left: (own?.expires ?? now) - now };
  }
}

import { ATOMIC_READ, ATOMIC_WRITE, type Kind, READ, type Region, type Shadow, WRITE } from "./shadow.js";

// Taken now, because a watched thread's Atomics are replaced by ones that call this detector.
const { load, store, compareExchange, wait, notify } = Atomics;

/** For each kind of access, the kinds that it races with. */
const CONFLICTS: readonly (readonly Kind[])[] = [
  [WRITE, ATOMIC_WRITE],
  [READ, WRITE, ATOMIC_READ, ATOMIC_WRITE],
  [WRITE],
  [READ, WRITE],
];
/** The most races that a thread reports. One bug repeats on every cell, and a person needs to see it only once. */
const MAX_RACES = 10;
/** A site's number is stored in 16 bits. */
const MAX_SITES = 2 ** 16;

/** One side of a race, as numbers. Each thread numbers its own sites. */
export interface RawAccess {
  thread: number;
  kind: Kind;
  site: number;
}

/** What a detector reports. Each event is sent at once, so that it arrives even if the thread then traps or hangs. */
export type DetectorEvent =
  | { type: "site"; site: number; name: string }
  | { type: "race"; region: string; index: number; accesses: [RawAccess, RawAccess] };

/**
 * One thread's part of a happens-before race detector, with vector clocks.
 *
 * A thread records an access in its own shadow cells, and only then reads the other threads'. So of two unordered
 * accesses, at least one sees the other, whether or not they collided. That needs no lock, which would slow or order
 * them.
 */
export class RaceDetector {
  /** How many non-atomic reads and writes have been reported. */
  accesses = 0;
  readonly #shadow: Shadow;
  readonly #thread: number;
  readonly #report: (event: DetectorEvent) => void;
  readonly #clock: Uint32Array;
  readonly #sites = new Map<string, number>();
  readonly #reported = new Set<string>();

  constructor(shadow: Shadow, thread: number, report: (event: DetectorEvent) => void) {
    this.#shadow = shadow;
    this.#thread = thread;
    this.#report = report;
    this.#clock = new Uint32Array(shadow.threads);
    this.#clock[thread] = 1;
  }

  /** Records and checks an access to `count` cells. `site` names the code that made it, and may be computed lazily. */
  access(region: Region, from: number, count: number, kind: Kind, site: string | (() => string)): void {
    const row = kind * this.#shadow.threads + this.#thread;
    const lastClock = region.lastClock[row]!;
    const now = this.#clock[this.#thread]!;
    let siteNumber: number | undefined;
    if (kind === READ || kind === WRITE) this.accesses += count;
    for (let index = from; index < from + count; index++) {
      // This thread has released nothing since it made the same access, so the check would give the same answer.
      if (lastClock[index] === now) continue;
      siteNumber ??= this.#internSite(typeof site === "string" ? site : site());
      region.lastSite[row]![index] = siteNumber;
      store(lastClock, index, now);
      this.#findRaces(region, index, kind, siteNumber);
    }
  }

  /**
   * Orders this thread after all that was released to the vector clock at `slot`. Call it inside `withClocksLocked`.
   */
  acquire(clocks: Uint32Array, slot: number): void {
    const { threads } = this.#shadow;
    for (let thread = 0; thread < threads; thread++)
      this.#clock[thread] = Math.max(this.#clock[thread]!, clocks[slot * threads + thread]!);
  }

  /**
   * Merges this thread's vector clock into the one at `slot`, and starts a new epoch. Call it inside
   * `withClocksLocked`.
   */
  release(clocks: Uint32Array, slot: number): void {
    const { threads } = this.#shadow;
    for (let thread = 0; thread < threads; thread++)
      clocks[slot * threads + thread] = Math.max(this.#clock[thread]!, clocks[slot * threads + thread]!);
    this.#clock[this.#thread]!++;
  }

  /** Runs `section` under the mutex that protects the shared vector clocks. */
  withClocksLocked<T>(section: () => T): T {
    const { clockMutex } = this.#shadow;
    while (compareExchange(clockMutex, 0, 0, 1) !== 0) wait(clockMutex, 0, 1);
    try {
      return section();
    } finally {
      store(clockMutex, 0, 0);
      notify(clockMutex, 0, 1);
    }
  }

  #findRaces(region: Region, index: number, kind: Kind, site: number): void {
    const { threads } = this.#shadow;
    for (const otherKind of CONFLICTS[kind]!) {
      for (let thread = 0; thread < threads; thread++) {
        const row = otherKind * threads + thread;
        if (thread === this.#thread || load(region.lastClock[row]!, index) <= this.#clock[thread]!) continue;
        this.#reportRace(region, index, [
          { thread, kind: otherKind, site: region.lastSite[row]![index]! },
          { thread: this.#thread, kind, site },
        ]);
      }
    }
  }

  #reportRace({ name }: Region, index: number, accesses: [RawAccess, RawAccess]): void {
    if (this.#reported.size >= MAX_RACES) return;
    const identity = JSON.stringify([name, accesses]);
    if (this.#reported.has(identity)) return;
    this.#reported.add(identity);
    this.#report({ type: "race", region: name, index, accesses });
  }

  #internSite(name: string): number {
    const known = this.#sites.get(name);
    if (known !== undefined) return known;
    // The last number is given no name, and stands for all further sites.
    if (this.#sites.size === MAX_SITES - 1) return this.#sites.size;
    const site = this.#sites.size;
    this.#sites.set(name, site);
    this.#report({ type: "site", site, name });
    return site;
  }
}

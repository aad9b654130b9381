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
/** One bug repeats on every cell, and a person needs to see it once. */
const MAX_RACES = 10;
const MAX_SITES = 2 ** 16;

/** One side of a race. A site is numbered by its own thread. */
export interface RawAccess {
  thread: number;
  kind: Kind;
  site: number;
}

/** Sent at once, so that it is known even if the thread then traps or hangs. */
export type Sighting =
  | { type: "site"; site: number; name: string }
  | { type: "race"; region: string; index: number; accesses: [RawAccess, RawAccess] };

/**
 * One thread's part of a happens-before race detector, with vector clocks.
 *
 * A thread writes only its own slots, and reads the others' afterwards. So of two unordered accesses at least one sees
 * the other, whether or not they collided, and the detector needs no lock that would slow or order them.
 */
export class Detector {
  /** The plain reads and writes that it has been told of. */
  accesses = 0;
  readonly #shadow: Shadow;
  readonly #thread: number;
  readonly #report: (sighting: Sighting) => void;
  readonly #clock: Uint32Array;
  readonly #sites = new Map<string, number>();
  readonly #reported = new Set<string>();

  constructor(shadow: Shadow, thread: number, report: (sighting: Sighting) => void) {
    this.#shadow = shadow;
    this.#thread = thread;
    this.#report = report;
    this.#clock = new Uint32Array(shadow.threads);
    this.#clock[thread] = 1;
  }

  /** `site` names the code that made the access. As a function, it is called only when needed. */
  access(region: Region, from: number, count: number, kind: Kind, site: string | (() => string)): void {
    const plane = kind * this.#shadow.threads + this.#thread;
    const lastAt = region.lastAt[plane]!;
    const now = this.#clock[this.#thread]!;
    let siteNumber: number | undefined;
    if (kind === READ || kind === WRITE) this.accesses += count;
    for (let index = from; index < from + count; index++) {
      // Nothing has been released since the same access was checked, so its order with all others is the same.
      if (lastAt[index] === now) continue;
      siteNumber ??= this.#numberOf(typeof site === "string" ? site : site());
      region.lastSite[plane]![index] = siteNumber;
      store(lastAt, index, now);
      this.#check(region, index, kind, siteNumber);
    }
  }

  /** Orders this thread after all that was released to the vector clock at `slot`. Call it inside `guarded`. */
  acquire(clocks: Uint32Array, slot: number): void {
    const { threads } = this.#shadow;
    for (let thread = 0; thread < threads; thread++)
      this.#clock[thread] = Math.max(this.#clock[thread]!, clocks[slot * threads + thread]!);
  }

  /** Adds all that this thread has done, or seen done, to the vector clock at `slot`. Call it inside `guarded`. */
  release(clocks: Uint32Array, slot: number): void {
    const { threads } = this.#shadow;
    for (let thread = 0; thread < threads; thread++)
      clocks[slot * threads + thread] = Math.max(this.#clock[thread]!, clocks[slot * threads + thread]!);
    this.#clock[this.#thread]!++;
  }

  guarded<T>(section: () => T): T {
    const { guard } = this.#shadow;
    while (compareExchange(guard, 0, 0, 1) !== 0) wait(guard, 0, 1);
    try {
      return section();
    } finally {
      store(guard, 0, 0);
      notify(guard, 0, 1);
    }
  }

  #check(region: Region, index: number, kind: Kind, site: number): void {
    const { threads } = this.#shadow;
    for (const otherKind of CONFLICTS[kind]!) {
      for (let thread = 0; thread < threads; thread++) {
        const plane = otherKind * threads + thread;
        if (thread === this.#thread || load(region.lastAt[plane]!, index) <= this.#clock[thread]!) continue;
        this.#reportRace(region, index, [
          { thread, kind: otherKind, site: region.lastSite[plane]![index]! },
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

  #numberOf(name: string): number {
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

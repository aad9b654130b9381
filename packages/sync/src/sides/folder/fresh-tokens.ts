// Tokens for the files that sync has just written. A file that has just changed could change again within one tick of
// the clock and keep its token, so the next pass normally reads it again. That is not needed if sync gave the file an
// old modification time, since any ordinary save replaces that time. A save that also restores the old time still shows
// in the ctime, once the clock has ticked.
import { lstatSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { CLOCK_TICK_MS } from "./list.js";
import { encodeToken, type TokenFields } from "./token.js";

/** Where times have fractions of a second, the clock that stamps them ticks at least this often. */
const FINE_TICK_MS = 20;

export class FreshTokens {
  #lastIssuedAt = Number.NEGATIVE_INFINITY;

  /** The token of a file that was just published, or null if it cannot be trusted yet. */
  issueToken(path: string, written: TokenFields): string | null {
    if (written.ctimeMs - written.mtimeMs <= CLOCK_TICK_MS) return null;
    const stats = lstatSync(path, { throwIfNoEntry: false });
    const isAsWritten = stats?.ino === written.ino && stats.size === written.size && stats.mtimeMs === written.mtimeMs;
    if (!isAsWritten) return null;
    const mayHaveCoarseClock = stats.ctimeMs % 1000 === 0;
    if (mayHaveCoarseClock) return null;
    this.#lastIssuedAt = performance.now();
    return encodeToken(stats);
  }

  /** Resolves once the clock has moved on from every token that was given, so that any save from then on shows. */
  async waitForNextTick(): Promise<void> {
    const remainingMs = this.#lastIssuedAt + FINE_TICK_MS - performance.now();
    if (remainingMs > 0) await setTimeout(remainingMs);
  }
}

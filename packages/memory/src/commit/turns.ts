// The queue of contenders and the marks on hot keys, both of which are stored as leases.
import type { Claim, Turn } from "../model/claim.js";
import type { Head } from "../model/head.js";
import { acquireLease, liveLeases, liveLeasesNamed } from "../storage/leases.js";
import type { Session } from "../storage/port.js";
import type { Program } from "../storage/program.js";

/** A key that has had conflicts lately. A transaction that reads it waits for a turn first. */
export interface HotKey {
  readonly key: string;
  readonly expires: number;
  /** How long an attempt on the key took. */
  readonly attemptMs: number;
}

/** Whether the scope may have a live turn or hot key. If not, nobody needs to read the leases. */
export function mayBeContended({ leased_until, now }: Head): boolean {
  return leased_until > now;
}

export function* readTurns(session: Session, head: Head): Program<Turn[]> {
  const leases = mayBeContended(head) ? yield* liveLeases(session, head, "turn") : [];
  return leases.map(({ name, token, expires, details }) => ({
    contender: name,
    ticket: token,
    expires,
    claim: JSON.parse(details),
  }));
}

/** Joins the end of the queue or, if the contender is still in it, renews its turn. */
export function holdTurn(
  session: Session,
  head: Head,
  contender: string,
  claim: Claim,
  milliseconds: number,
): Program<number> {
  const lease = { name: contender, expires: head.now + milliseconds, details: JSON.stringify(claim) };
  return acquireLease(session, head, "turn", lease);
}

export function* hotKeysAmong(session: Session, head: Head, keys: readonly string[]): Program<HotKey[]> {
  const leases = yield* liveLeasesNamed(session, head, "hot", keys);
  return leases.map(({ name, expires, details }) => ({ key: name, expires, attemptMs: Number(details) }));
}

export function markHot(session: Session, head: Head, { key, expires, attemptMs }: HotKey): Program<number> {
  return acquireLease(session, head, "hot", { name: key, expires, details: JSON.stringify(attemptMs) });
}

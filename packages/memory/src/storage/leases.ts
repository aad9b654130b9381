// Leases, for turns, hot keys and lanes alike. A lease runs out if its holder stalls or dies, and its token fences that
// holder off.
import type { Head } from "../model/head.js";
import type { Session } from "./port.js";
import type { Program } from "./program.js";
import { deleteRows, updateRows } from "./sql.js";

/**
 * What is leased: a contender's turn, a key that has had conflicts lately, or a lane of effects that is being
 * delivered.
 */
export type LeaseKind = "turn" | "hot" | "lane";

export interface Lease {
  readonly name: string;
  /** The fencing token. It is greater than that of every lease that was granted before, and a renewal keeps it. */
  readonly token: number;
  readonly expires: number;
  /** JSON, whose meaning depends on the kind. */
  readonly details: string;
}

const SELECT_LIVE = "SELECT name, token, expires, details FROM {leases} l WHERE kind = ? AND expires > ?";

export function liveLeases(session: Session, { now }: Head, kind: LeaseKind): Program<Lease[]> {
  return session.all<Lease>(SELECT_LIVE, kind, now);
}

export function liveLeasesNamed(
  session: Session,
  { now }: Head,
  kind: LeaseKind,
  names: readonly string[],
): Program<Lease[]> {
  return session.all<Lease>(`${SELECT_LIVE} AND name IN {texts}`, kind, now, names);
}

/** Grants a lease or, if it is still held, renews it. Returns its token. */
export function* acquireLease(
  session: Session,
  { now }: Head,
  kind: LeaseKind,
  { name, expires, details }: Omit<Lease, "token">,
): Program<number> {
  yield* deleteRows(session, "leases", "kind = ? AND expires <= ?", kind, now);
  // Commits and reads look at turns and hot keys only until `leased_until`.
  const until = kind === "lane" ? 0 : expires;
  const counters =
    "leases_granted = leases_granted + 1, leased_until = CASE WHEN leased_until < ? THEN ? ELSE leased_until END";
  const [granted] = yield* updateRows<Pick<Head, "leases_granted">>(
    session,
    "scopes",
    counters,
    "TRUE RETURNING leases_granted",
    until,
    until,
  );
  const sql = `INSERT INTO {table leases} (scope, kind, name, token, expires, details) VALUES ({scope}, ?, ?, ?, ?, ?)
    ON CONFLICT (scope, kind, name) DO UPDATE SET expires = excluded.expires, details = excluded.details RETURNING token`;
  const [lease] = yield* session.all<Pick<Lease, "token">>(sql, kind, name, granted?.leases_granted, expires, details);
  return (lease as Pick<Lease, "token">).token;
}

export function* releaseLeases(session: Session, kind: LeaseKind, names: readonly string[]): Program<void> {
  yield* deleteRows(session, "leases", "kind = ? AND name IN {texts}", kind, names);
  yield* updateRows(session, "scopes", "leases_released = leases_released + 1", "TRUE");
}

/** Turns and hot keys name keys, so a purge ends them all. Contenders then take new turns. */
export function* releaseAllClaims(session: Session): Program<void> {
  yield* deleteRows(session, "leases", "kind <> 'lane'");
  yield* updateRows(session, "scopes", "leases_released = leases_released + 1, leased_until = 0", "TRUE");
}

// The outbox. Effects are rows, written by the commit that asked for them.
import type { NewEffectRow } from "../model/batch.js";
import type { Session } from "./port.js";
import type { Program } from "./program.js";
import { updateRows } from "./sql.js";

/** `blocked`: a tool that it was planned with has changed. `failed`: its handler kept throwing, or dying. */
export type EffectState = "pending" | "blocked" | "failed" | "sent" | "cancelled";

export const EFFECT_STATES: readonly EffectState[] = ["pending", "blocked", "failed", "sent", "cancelled"];

/** What changes about an effect after its commit. */
interface Delivery {
  readonly state: EffectState;
  /** How many deliveries have begun. */
  readonly attempts: number;
  readonly reason: string | null;
  /** The token of the lease under which it is being delivered. A delivery that ends, even with a throw, clears it. */
  readonly holder: string | null;
  /** The effect is not tried again before this time. */
  readonly held_until: number;
  /** What its handler returned, as JSON. */
  readonly result: string | null;
}

export type EffectRow = NewEffectRow & Delivery;
export type EffectId = Pick<EffectRow, "seq" | "place">;

export function* readEffect(session: Session, { seq, place }: EffectId): Program<EffectRow | undefined> {
  return (yield* session.all<EffectRow>("SELECT * FROM {effects} e WHERE seq = ? AND place = ?", seq, place))[0];
}

export function effectsAfter(
  session: Session,
  { seq, place }: EffectId,
  state: EffectState | undefined,
  limit: number,
): Program<EffectRow[]> {
  const sql = "SELECT * FROM {effects} e WHERE (seq, place) > (?, ?) AND state LIKE ? ORDER BY seq, place LIMIT ?";
  return session.all<EffectRow>(sql, seq, place, state ?? "%", limit);
}

export function effectsOfOps(session: Session, ops: readonly number[]): Program<EffectRow[]> {
  return session.all<EffectRow>("SELECT * FROM {effects} e WHERE seq IN {numbers} ORDER BY seq, place", ops);
}

/** The oldest pending effect of this lane or, if it has none, of the next lane that has one. */
export function* firstPendingFrom(session: Session, lane: string): Program<EffectRow | undefined> {
  const sql = "SELECT * FROM {effects} e WHERE state = 'pending' AND lane >= ? ORDER BY lane, seq, place LIMIT 1";
  return (yield* session.all<EffectRow>(sql, lane))[0];
}

export function updateEffect(
  session: Session,
  { seq, place }: EffectId,
  changes: Partial<Delivery & Pick<EffectRow, "pins">>,
): Program<unknown> {
  const assignments = Object.keys(changes).map((field) => `${field} = ?`);
  return updateRows(
    session,
    "effects",
    assignments.join(", "),
    "seq = ? AND place = ?",
    ...Object.values(changes),
    seq,
    place,
  );
}

export function cancelEffectsOf(session: Session, ops: readonly number[]): Program<unknown> {
  return updateRows(session, "effects", "state = 'cancelled'", "seq IN {numbers} AND state <> 'sent'", ops);
}

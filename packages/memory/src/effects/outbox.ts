// Listing effects, and settling those that are parked.
import { checkOptions, oneOfStrings } from "@noclobber/errors";
import { quote } from "@noclobber/text";
import { invalidValue, NoclobberError } from "../errors.js";
import type { Pins } from "../model/op.js";
import { opId } from "../model/version.js";
import { LIMIT, NO_LIMIT } from "../option-rules.js";
import {
  EFFECT_STATES,
  type EffectId,
  type EffectRow,
  type EffectState,
  effectsAfter,
  readEffect,
  updateEffect,
} from "../storage/effects.js";
import { releaseLeases } from "../storage/leases.js";
import type { Session } from "../storage/port.js";
import type { Program } from "../storage/program.js";
import { latestHeaders } from "../storage/versions.js";
import type { Json } from "../values.js";

/** Something to do in the world outside, once its transaction has committed. */
export interface Effect {
  /** Such as `op12.1`. */
  id: string;
  op: string;
  name: string;
  input: Json;
  /** Left out if it was given none. */
  lane?: string;
  /** The same in every delivery. Give it to the service that is called. */
  idempotency_key: string;
  state: EffectState;
  /** How many deliveries have begun. */
  attempts: number;
  /** Why it is blocked, or its handler's last error. */
  reason: string | null;
  /** What its handler returned, if that was JSON. */
  result?: Json;
}

/** Options of `effects`. */
export interface EffectsOptions {
  state?: EffectState | undefined;
  /** Only those after the effect with this id. */
  after?: string | undefined;
  limit?: number | undefined;
}

export function toEffect(row: EffectRow): Effect {
  const { name, lane, idempotency_key, state, attempts, reason, result } = row;
  const op = opId(row.seq);
  return {
    id: `${op}.${row.place}`,
    op,
    name,
    input: JSON.parse(row.input),
    ...(lane !== "" && { lane }),
    idempotency_key,
    state,
    attempts,
    reason,
    ...(result !== null && { result: JSON.parse(result) }),
  };
}

/** An effect's tools, at the versions that they have now. */
export function* currentPins(session: Session, row: EffectRow): Program<Pins> {
  const tools = (JSON.parse(row.pins) as Pins).map(([key]) => key);
  const latest = yield* latestHeaders(session, tools);
  return tools.map((key) => {
    const version = latest.get(key);
    return [key, version?.ordinal ? version.seq : null];
  });
}

function parseEffectId(id: string): EffectId {
  const match = /^op(\d{1,15})\.(\d{1,15})$/.exec(id);
  if (match === null) throw invalidValue("invalid_option", "An effect's id", "such as op12.1", id);
  return { seq: Number(match[1]), place: Number(match[2]) };
}

export function* listEffects(session: Session, options: EffectsOptions): Program<Effect[]> {
  checkOptions("effects()", options, {
    state: oneOfStrings(...EFFECT_STATES),
    after: { expected: "an effect's id", accepts: () => true },
    limit: LIMIT,
  });
  const { state, after = "op0.0", limit = NO_LIMIT } = options;
  return (yield* effectsAfter(session, parseEffectId(after), state, limit)).map(toEffect);
}

/** Retries or cancels an undelivered effect. A retry pins it to the tools as they are now. */
export function* resolveEffect(session: Session, id: string, decision: "retry" | "cancel"): Program<void> {
  if (decision !== "retry" && decision !== "cancel")
    throw invalidValue("invalid_option", "A decision", "retry or cancel", decision);
  const row = yield* readEffect(session, parseEffectId(id));
  const state = decision === "retry" ? "pending" : "cancelled";
  if (row?.state === state) return;
  if (row === undefined || row.state === "sent" || row.state === "cancelled")
    throw new NoclobberError(
      "not_found",
      `There is no undelivered effect ${quote(id)}. List the effects to see theirs.`,
    );
  const pins = JSON.stringify(yield* currentPins(session, row));
  yield* updateEffect(session, row, { state, pins, holder: null, held_until: 0 });
  // This frees the lane of a delivery that hangs. With no lane to free, it still wakes the dispatchers.
  yield* releaseLeases(session, "lane", row.holder === null ? [] : [row.lane]);
}

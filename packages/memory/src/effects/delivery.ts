// Delivers one effect. Whoever holds a lane's lease delivers its oldest pending effect, so any number of dispatchers
// keep the lane's order.
import { pluralize, quote, truncate } from "@noclobber/text";
import { onAbort } from "../abort.js";
import { NoclobberError } from "../errors.js";
import { displayName } from "../keys.js";
import type { Head } from "../model/head.js";
import type { Pins } from "../model/op.js";
import { type EffectRow, firstPendingFrom, readEffect, updateEffect } from "../storage/effects.js";
import { acquireLease, liveLeasesNamed, releaseLeases } from "../storage/leases.js";
import type { Session } from "../storage/port.js";
import type { Program } from "../storage/program.js";
import type { Store } from "../store.js";
import { toJson } from "../values.js";
import { currentPins, type Effect, toEffect } from "./outbox.js";

/** Does what an effect asks for. `signal` aborts at the timeout, or once another dispatcher may have taken over. */
export type EffectHandler = (effect: Effect, context: { signal: AbortSignal }) => unknown;

export interface DeliverySettings {
  handlerFor(name: string): EffectHandler | undefined;
  readonly maxAttempts: number;
  readonly lease: number;
  readonly timeout: number | undefined;
  readonly signal: AbortSignal | undefined;
}

const FIRST_BACKOFF_MS = 100;
const MAX_BACKOFF_MS = 30_000;
const RENEWALS_PER_LEASE = 3;
const MAX_REASON_CHARS = 1000;

/** Sets an effect aside until someone resolves it, so that its lane can go on. */
function* park(session: Session, row: EffectRow, state: "blocked" | "failed", reason: string): Program<EffectRow> {
  yield* updateEffect(session, row, { state, reason, holder: null });
  // The lane's next effect may be another dispatcher's, which this wakes.
  yield* releaseLeases(session, "lane", [row.lane]);
  return { ...row, state, reason };
}

function holdLane(session: Session, head: Head, lane: string, milliseconds: number): Program<number> {
  return acquireLease(session, head, "lane", { name: lane, expires: head.now + milliseconds, details: "null" });
}

/**
 * Takes the lane's oldest pending effect for delivery, or parks it if it must not be delivered. Gives null if there is
 * none that can be taken now.
 */
function* takeNextEffect(
  session: Session,
  head: Head,
  lane: string,
  settings: DeliverySettings,
): Program<EffectRow | null> {
  const row = yield* firstPendingFrom(session, lane);
  if (row?.lane !== lane || row.held_until > head.now || settings.handlerFor(row.name) === undefined) return null;
  if ((yield* liveLeasesNamed(session, head, "lane", [lane])).length > 0) return null;
  const pinsNow = yield* currentPins(session, row);
  const planned: Pins = JSON.parse(row.pins);
  const changedPin = planned.find(([, version], index) => version !== pinsNow[index]?.[1]);
  if (changedPin !== undefined) {
    const reason = `The tool ${quote(displayName(changedPin[0]))} changed after the effect was planned.`;
    return yield* park(session, row, "blocked", reason);
  }
  if (row.holder !== null && row.attempts >= settings.maxAttempts)
    return yield* park(session, row, "failed", `Its dispatcher died or stalled during delivery ${row.attempts}.`);
  const token = yield* holdLane(session, head, lane, settings.lease);
  const taken = { attempts: row.attempts + 1, holder: String(token) };
  yield* updateEffect(session, row, taken);
  return { ...row, ...taken };
}

function* isStillHeld(session: Session, head: Head, { lane, holder }: EffectRow): Program<boolean> {
  return (yield* liveLeasesNamed(session, head, "lane", [lane])).some(({ token }) => String(token) === holder);
}

/** A result that is not JSON is not kept. The effect has been sent all the same. */
function resultAsJson(result: unknown): string | null {
  try {
    return toJson(result, () => "The result");
  } catch {
    return null;
  }
}

type HandlerOutcome = { readonly result: string | null } | { readonly reason: string };

/** Calls the effect's handler, and renews the lane's lease while it runs. */
async function runHandler(store: Store, row: EffectRow, settings: DeliverySettings): Promise<HandlerOutcome> {
  const { lease, timeout, signal } = settings;
  const stopping = new AbortController();
  function* renew(session: Session, head: Head): Program<boolean> {
    if (!(yield* isStillHeld(session, head, row))) return false;
    yield* holdLane(session, head, row.lane, lease);
    return true;
  }
  const keepLease = async (): Promise<void> => {
    const isRenewed = await store.write(renew, { isDisposable: true, isBrief: true });
    if (!isRenewed) stopping.abort(new Error("The lease on the effect has ended."));
  };
  const renewal = setInterval(() => keepLease().catch(() => {}), lease / RENEWALS_PER_LEASE);
  const stopListening = signal && onAbort(signal, () => stopping.abort(signal.reason));
  let timer: NodeJS.Timeout | undefined;
  const timedOut = new Promise<never>((_, reject) => {
    if (timeout === undefined) return;
    timer = setTimeout(() => {
      const error = new NoclobberError(
        "aborted",
        `The handler ran past its timeout of ${pluralize(timeout, "millisecond")}.`,
      );
      reject(error);
      stopping.abort(error);
    }, timeout);
  });
  try {
    const handler = settings.handlerFor(row.name) as EffectHandler;
    const result = await Promise.race([handler(toEffect(row), { signal: stopping.signal }), timedOut]);
    return { result: resultAsJson(result) };
  } catch (error) {
    // JSON's escapes make any error's text storable, even one with U+0000 or half a surrogate pair.
    const escaped = JSON.stringify(String(error)).slice(1, -1);
    return { reason: truncate(escaped, MAX_REASON_CHARS) };
  } finally {
    clearInterval(renewal);
    clearTimeout(timer);
    stopListening?.();
  }
}

function* recordOutcome(
  session: Session,
  head: Head,
  row: EffectRow,
  outcome: HandlerOutcome,
  maxAttempts: number,
): Program<EffectRow> {
  if (yield* isStillHeld(session, head, row)) yield* releaseLeases(session, "lane", [row.lane]);
  if ("result" in outcome) {
    // Even if it was cancelled meanwhile, or another dispatcher took over: it has been sent.
    const sent = { state: "sent", reason: null, holder: null, result: outcome.result } as const;
    yield* updateEffect(session, row, sent);
    return { ...row, ...sent };
  }
  const backoff = Math.min(FIRST_BACKOFF_MS * 2 ** (row.attempts - 1), MAX_BACKOFF_MS);
  const state = row.attempts >= maxAttempts ? "failed" : "pending";
  const failed = { state, reason: outcome.reason, holder: null, held_until: head.now + backoff } as const;
  const storedRow = yield* readEffect(session, row);
  if (storedRow?.holder === row.holder && storedRow.state === "pending") yield* updateEffect(session, row, failed);
  return { ...row, ...failed };
}

/** Deals with the lane's oldest pending effect, and gives its new state. Null if there is none that it can take. */
export async function deliverNext(store: Store, lane: string, settings: DeliverySettings): Promise<EffectRow | null> {
  const row = await store.write((session, head) => takeNextEffect(session, head, lane, settings), { isBrief: true });
  if (row?.state !== "pending") return row;
  const outcome = await runHandler(store, row, settings);
  return store.write((session, head) => recordOutcome(session, head, row, outcome, settings.maxAttempts), {
    isBrief: true,
  });
}

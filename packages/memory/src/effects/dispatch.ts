// Finds the lanes that have effects to deliver, and runs them side by side.
import { BOOLEAN, checkOptions, type OptionRule, SIGNAL, wholeNumberBetween } from "@noclobber/errors";
import { quote } from "@noclobber/text";
import { onAbort } from "../abort.js";
import { hasCode, invalidValue } from "../errors.js";
import type { Head } from "../model/head.js";
import { POSITIVE_INT32 } from "../option-rules.js";
import { type EffectRow, firstPendingFrom } from "../storage/effects.js";
import { liveLeases } from "../storage/leases.js";
import type { Session } from "../storage/port.js";
import type { Program } from "../storage/program.js";
import type { Store } from "../store.js";
import { type DeliverySettings, deliverNext, type EffectHandler } from "./delivery.js";
import { type Effect, toEffect } from "./outbox.js";

/** One handler for every effect, or one for each name. Effects of other names are left to other dispatchers. */
export type EffectHandlers = EffectHandler | Readonly<Record<string, EffectHandler>>;

/** Options of `dispatch`. */
export interface DispatchOptions {
  /** Waits for more effects, until `signal` aborts or the memory is closed. */
  follow?: boolean | undefined;
  /** How many deliveries an effect gets before it is parked as `failed`, if each throws or kills its process. Default 5. */
  maxAttempts?: number | undefined;
  /** How many milliseconds after a dispatcher dies another takes over. Default 10,000. */
  lease?: number | undefined;
  /** After this many milliseconds a handler's signal aborts, and its delivery counts as failed. Default: none. */
  timeout?: number | undefined;
  /** Stops it between two deliveries, and aborts the handlers' signals. */
  signal?: AbortSignal | undefined;
}

/** What one call of `dispatch` did. */
export interface DispatchReport {
  sent: number;
  blocked: Effect[];
  failed: Effect[];
  /** The effects, each first in its lane, that it has no handler for. All after them wait. Left out if there are none. */
  unhandled?: Effect[];
}

const POLL_MS = 25;
/** While it is delivering, a dispatcher looks this often for lanes that others have given up. */
const BUSY_POLL_MS = 250;
const MAX_PARALLEL_LANES = 16;
const LANES_PER_READ = 64;
const DEFAULT_MAX_ATTEMPTS = 5;
const DEFAULT_LEASE_MS = 10_000;

const RULES: Record<keyof DispatchOptions, OptionRule> = {
  follow: BOOLEAN,
  maxAttempts: wholeNumberBetween(1, 1e6),
  lease: POSITIVE_INT32,
  timeout: POSITIVE_INT32,
  signal: SIGNAL,
};

/** The oldest pending effect of a lane, and from when it can be taken. */
interface LaneHead {
  readonly row: EffectRow;
  readonly dueAt: number;
}

/** The least name that sorts after a lane's. */
function laneAfter(lane: string): string {
  return `${lane}\x01`;
}

/** Reads the heads of some lanes, in the order of their names, starting at the name `from`. */
function* laneHeads(session: Session, head: Head, from: string): Program<{ head: Head; lanes: LaneHead[] }> {
  const rows: EffectRow[] = [];
  let nextLane = from;
  while (rows.length < LANES_PER_READ) {
    const row = yield* firstPendingFrom(session, nextLane);
    if (row === undefined) break;
    rows.push(row);
    nextLane = laneAfter(row.lane);
  }
  const leases = rows.length === 0 ? [] : yield* liveLeases(session, head, "lane");
  const heldUntil = new Map(leases.map(({ name, expires }) => [name, expires]));
  return { head, lanes: rows.map((row) => ({ row, dueAt: Math.max(row.held_until, heldUntil.get(row.lane) ?? 0) })) };
}

/** What one pass over the lanes found. */
interface Pass {
  readonly head: Head;
  /** Whether the pass started any lane. */
  hasStarted: boolean;
  /** When the first of the lanes that are held, or are backing off, comes free. */
  dueAt: number;
  readonly unhandled: Effect[];
}

function isTransient(error: unknown): boolean {
  return hasCode(error, "store_locked", "store_unreachable", "commit_unknown");
}

class Dispatcher {
  readonly report: DispatchReport = { sent: 0, blocked: [], failed: [] };
  readonly #store: Store;
  readonly #settings: DeliverySettings;
  readonly #follows: boolean;
  readonly #running = new Set<string>();
  readonly #warnedNames = new Set<string>();
  /** Aborts whenever a lane stops running. */
  #laneStopped = new AbortController();
  #failure: { readonly error: unknown } | undefined;

  constructor(store: Store, settings: DeliverySettings, follows: boolean) {
    this.#store = store;
    this.#settings = settings;
    this.#follows = follows;
  }

  async run(): Promise<void> {
    try {
      for (;;) {
        const stopped = this.#laneStopped.signal;
        const wasIdle = this.#running.size === 0;
        const pass = await this.#startLanes().catch((error) =>
          this.#follows && isTransient(error) ? null : Promise.reject(error),
        );
        if (pass !== null && wasIdle && !pass.hasStarted && pass.dueAt === Infinity && !this.#follows) {
          if (pass.unhandled.length > 0) this.report.unhandled = pass.unhandled;
          return;
        }
        if (this.#follows) this.#warnOfUnhandled(pass?.unhandled ?? []);
        await this.#waitAfter(pass, stopped);
      }
    } catch (error) {
      this.#failure ??= { error };
      while (this.#running.size > 0) await this.#untilLaneStops();
      throw error;
    }
  }

  /**
   * Warns once of each name that has no handler. A dispatcher that follows gives no report, so a misspelt name would
   * otherwise hold a lane up with no sign.
   */
  #warnOfUnhandled(unhandled: readonly Effect[]): void {
    for (const { name } of unhandled) {
      if (this.#warnedNames.has(name)) continue;
      this.#warnedNames.add(name);
      const message = `This dispatcher has no handler for the effect ${quote(name)}. Its lane waits for one that has.`;
      process.emitWarning(message, { type: "NoclobberWarning", code: "unhandled_effect" });
    }
  }

  #throwIfStopped(): void {
    if (this.#failure !== undefined) throw this.#failure.error;
    this.#settings.signal?.throwIfAborted();
  }

  async #startLanes(): Promise<Pass> {
    let pass: Pass | undefined;
    for (let from = ""; ; ) {
      this.#throwIfStopped();
      const { head, lanes } = await this.#store.read((session, currentHead) => laneHeads(session, currentHead, from));
      pass ??= { head, hasStarted: false, dueAt: Infinity, unhandled: [] };
      for (const { row, dueAt } of lanes) {
        if (this.#running.has(row.lane)) continue;
        if (this.#settings.handlerFor(row.name) === undefined) pass.unhandled.push(toEffect(row));
        else if (dueAt > head.now) pass.dueAt = Math.min(pass.dueAt, dueAt);
        else {
          while (this.#running.size >= MAX_PARALLEL_LANES) await this.#untilLaneStops();
          pass.hasStarted = true;
          void this.#runLane(row.lane);
        }
      }
      const last = lanes[LANES_PER_READ - 1];
      if (last === undefined) return pass;
      from = laneAfter(last.row.lane);
    }
  }

  /**
   * Delivers a lane's effects until none can be taken. It never rejects: a failure is kept in `#failure`, and ends the
   * dispatcher.
   */
  async #runLane(lane: string): Promise<void> {
    this.#running.add(lane);
    try {
      for (;;) {
        this.#throwIfStopped();
        const row = await deliverNext(this.#store, lane, this.#settings);
        if (row === null || row.state === "pending") break;
        if (row.state === "sent") this.report.sent++;
        if (row.state === "blocked" || row.state === "failed") this.report[row.state].push(toEffect(row));
      }
    } catch (error) {
      if (!(this.#follows && isTransient(error))) this.#failure ??= { error };
    }
    this.#running.delete(lane);
    const stopped = this.#laneStopped;
    this.#laneStopped = new AbortController();
    stopped.abort();
  }

  #untilLaneStops(): Promise<void> {
    return new Promise((resolve) => onAbort(this.#laneStopped.signal, resolve));
  }

  /** Waits until another pass may find more to do. */
  async #waitAfter(pass: Pass | null, stopped: AbortSignal): Promise<void> {
    const isBusy = this.#running.size > 0;
    const isDue = ({ seq, leases_released, now }: Head): boolean => {
      if (pass === null || seq !== pass.head.seq || now >= pass.dueAt) return true;
      return leases_released !== pass.head.leases_released && (!isBusy || now >= pass.head.now + BUSY_POLL_MS);
    };
    const { signal } = this.#settings;
    const ending = new AbortController();
    const listeners = [stopped, ...(signal ? [signal] : [])].map((stopSignal) =>
      onAbort(stopSignal, () => ending.abort()),
    );
    try {
      if (!stopped.aborted && !signal?.aborted)
        await this.#store.waitUntil(isDue, { interval: POLL_MS, signal: ending.signal });
    } catch (error) {
      if (error !== ending.signal.reason) throw error;
    } finally {
      for (const stop of listeners) stop();
    }
  }
}

function handlerLookup(handlers: EffectHandlers): DeliverySettings["handlerFor"] {
  if (typeof handlers === "function") return () => handlers;
  const byName = new Map(typeof handlers === "object" && handlers !== null ? Object.entries(handlers) : []);
  if (byName.size > 0 && [...byName.values()].every((handler) => typeof handler === "function"))
    return (name) => byName.get(name);
  throw invalidValue(
    "invalid_option",
    "The handler of dispatch()",
    "a function, or an object of functions by name",
    handlers,
  );
}

export async function dispatch(
  store: Store,
  handlers: EffectHandlers,
  options: DispatchOptions,
): Promise<DispatchReport> {
  const handlerFor = handlerLookup(handlers);
  checkOptions("dispatch()", options, RULES);
  const { follow = false, maxAttempts = DEFAULT_MAX_ATTEMPTS, lease = DEFAULT_LEASE_MS, timeout, signal } = options;
  const dispatcher = new Dispatcher(store, { handlerFor, maxAttempts, lease, timeout, signal }, follow);
  await dispatcher.run().catch((error) => {
    const isStopped = hasCode(error, "closed") || (signal?.aborted && error === signal.reason);
    if (!follow || !isStopped) throw error;
  });
  return dispatcher.report;
}

import type { Agent } from "../events.js";
import { judge, type Rule } from "../rule/rule.js";
import { folderLeases, type Leases } from "../store/leases.js";
import type { Records, Timestamp } from "../store/records.js";
import { defaultStoreFolder, folderStore, type Store } from "../store/store.js";

export interface Clock {
  /** Milliseconds since 1970. */
  now(): number;
  sleep(milliseconds: number): Promise<void>;
}

/** All that the guard depends on. A stress suite replaces parts to schedule it, to break it, or to take a protection out. */
export interface GuardParts {
  readonly store: Store;
  readonly leases: Leases;
  readonly rule: Rule;
  readonly clock: Clock;
  /** Whether a stale write may be merged. If not, it is refused. */
  readonly merge: boolean;
  /** How long a lease lasts. It is the longest that a killed hook or a failed call holds others up. */
  readonly leaseMs: number;
}

const DEFAULT_LEASE_MS = 8000;

/** The real parts, with the store in `folder`. */
export function defaultParts(folder: string = defaultStoreFolder()): GuardParts {
  return {
    store: folderStore(folder),
    leases: folderLeases(folder),
    rule: judge,
    clock: { now: Date.now, sleep: (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds)) },
    merge: true,
    leaseMs: DEFAULT_LEASE_MS,
  };
}

/** The guard's parts, together with the call that it is handling. */
export interface Context extends GuardParts {
  readonly records: Records;
  readonly agent: Agent;
  readonly callId: string;
  /** The agent's working folder, as a real path. */
  readonly cwd: string;
}

export function currentTimestamp({ clock }: Context): Timestamp {
  return { at: clock.now(), tick: Number(process.hrtime.bigint() / 1000n) };
}

// Serializes the calls on one file. An agent holds the file's lease from the hook before its call to the hook after it.
import { readContent } from "../disk.js";
import { agentKey, isSameAgent } from "../events.js";
import type { Lease } from "../store/leases.js";
import { type ContentId, contentIdOf, isAtOrAfter, type Timestamp } from "../store/records.js";
import { type Context, currentTimestamp } from "./context.js";

/** The clients give a hook 30 seconds, and then let the call through unchecked. */
export const MAX_WAIT_MS = 20_000;
/** Once a write is on disk, the hook after it has this long to report before the next agent goes ahead. */
const REPORT_GRACE_MS = 1500;
const POLL_MS = 10;

/** The part of a pending call that the agents which wait for its leases read. */
export interface PendingWrites {
  readonly started: Timestamp;
  readonly via: "tool" | "command";
  readonly writes: readonly {
    readonly path: string;
    readonly before: ContentId;
    readonly expected?: ContentId | undefined;
  }[];
}

export interface LeaseConflict {
  readonly path: string;
  readonly holder: Lease;
}

/** Acquires the leases on some files, waiting up to `maxWaitMs`. If that fails, it holds none, and returns the conflict. */
export async function acquireLeases(
  context: Context,
  paths: readonly string[],
  maxWaitMs: number,
): Promise<LeaseConflict | undefined> {
  const deadline = context.clock.now() + maxWaitMs;
  // Every hook takes them in the same order, so no two wait for each other.
  const sorted = [...new Set(paths)].sort();
  for (const [index, path] of sorted.entries()) {
    for (let holder = tryAcquireLease(context, path); holder !== undefined; holder = tryAcquireLease(context, path)) {
      if (context.clock.now() >= deadline) {
        releaseLeases(context, sorted.slice(0, index));
        return { path, holder };
      }
      await context.clock.sleep(POLL_MS * (1 + Math.random()));
    }
  }
  return undefined;
}

function newLease({ agent, callId, clock, leaseMs }: Context): Lease {
  const since = clock.now();
  return {
    token: `${process.pid}-${Math.random().toString(36).slice(2)}`,
    agent,
    call: callId,
    since,
    until: since + leaseMs,
  };
}

/**
 * Acquires the lease on a file if that needs no waiting. Otherwise it returns the lease that is in the way.
 * An agent's calls do not wait for each other. Each has its own lease, so the end of one leaves the others protected.
 */
export function tryAcquireLease(context: Context, path: string): Lease | undefined {
  const { leases, agent, clock } = context;
  for (;;) {
    const holder = leases.take(path, newLease(context), (other) => isSameAgent(other.agent, agent));
    if (holder === undefined) return undefined;
    const now = clock.now();
    const isExpired = hasExpired(holder, now);
    if (!isExpired && now < holder.since + REPORT_GRACE_MS) return holder;
    const isWritten = recordIfWritten(context, path, holder);
    if (!isExpired && !isWritten) return holder;
    leases.release(path, holder);
  }
}

/**
 * Returns whether a holder's write is on disk. If it is, this records it in the holder's name, since the holder's own
 * hook may have been killed.
 */
function recordIfWritten(context: Context, path: string, { agent, call }: Lease): boolean {
  const { records } = context;
  const pending = records.pendingCall<PendingWrites>(agent, call);
  const write = pending?.writes.find((candidate) => candidate.path === path);
  if (!pending || write?.expected === undefined || write.expected === write.before) return false;
  if (contentIdOf(readContent(path)) !== write.expected) return false;
  const { before, expected: after } = write;
  const isRecorded = records
    .history(path)
    .some((change) => isAtOrAfter(change, pending.started) && change.after === after);
  if (!isRecorded)
    records.addChange(path, { ...currentTimestamp(context), agent, call, via: pending.via, before, after });
  return true;
}

/** Releases this call's leases on these files, and any that the agent's earlier calls left to expire. */
export function releaseLeases({ leases, agent, callId, clock }: Context, paths: readonly string[]): void {
  for (const path of paths) {
    for (const holder of leases.holdersOf(path)) {
      const isOver = holder.call === callId || hasExpired(holder, clock.now());
      if (isOver && isSameAgent(holder.agent, agent)) leases.release(path, holder);
    }
  }
}

/**
 * Runs the hook after a call, but not beside another hook for the same call. With the guard installed both for the
 * project and for the user, a client runs two. The second then finds that there is nothing left to do.
 */
export async function withCallLease<T>(context: Context, action: () => T | Promise<T>): Promise<T> {
  const { leases, agent, callId, clock } = context;
  const name = agentKey(agent) + callId;
  for (;;) {
    const lease = newLease(context);
    const holder = leases.take(name, lease);
    if (holder === undefined) {
      try {
        return await action();
      } finally {
        leases.release(name, lease);
      }
    }
    if (hasExpired(holder, clock.now()) || !isAlive(Number.parseInt(holder.token, 10))) leases.release(name, holder);
    else await clock.sleep(POLL_MS);
  }
}

/** A lease from the future means that the clock was set back. */
function hasExpired({ since, until }: Lease, now: number): boolean {
  return now >= until || now < since - REPORT_GRACE_MS;
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

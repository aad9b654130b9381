// The log of conflicts: who lost an attempt to whom, on which keys, and what it cost.
import { checkOptions } from "@noclobber/errors";
import type { Conflict } from "../model/conflict.js";
import type { Head } from "../model/head.js";
import { LIMIT } from "../option-rules.js";
import { addConflict, latestConflicts, MAX_LOGGED_CONFLICTS } from "../storage/conflicts.js";
import type { Session } from "../storage/port.js";
import { done, type Program } from "../storage/program.js";
import type { Store } from "../store.js";

/** One refused commit, in the log of conflicts. */
export interface LoggedConflict {
  /** The time, in ISO 8601. */
  at: string;
  /** Whose commit was refused. */
  agent: string | null;
  /** The keys that had changed, up to 20. */
  keys: string[];
  /** The commits that changed them. */
  lost_to: { agent: string | null; op: string }[];
  /** How long the refused attempt had run. */
  lost_ms: number;
}

/** Options of `conflicts`. */
export interface ConflictsOptions {
  /** Default 100. */
  limit?: number | undefined;
}

/** Adds a conflict to the log, inside a write. */
export function recordConflict(
  session: Session,
  head: Head,
  agent: string | null,
  { changes }: Pick<Conflict, "changes">,
  lostMs: number,
): Program<unknown> {
  // A purge has cleared the log, and one of these keys may be what it erased.
  if (changes.some(({ op }) => op !== null && Number(op.slice("op".length)) < head.purged)) return done(null);
  const winners = new Map(
    changes.flatMap((change) => (change.op === null ? [] : [[change.op, change.agent] as const])),
  );
  const details: Omit<LoggedConflict, "at"> = {
    agent,
    keys: changes.map(({ key }) => key),
    lost_to: Array.from(winners, ([op, winner]) => ({ agent: winner, op })),
    lost_ms: Math.round(lostMs),
  };
  return addConflict(session, head.now, JSON.stringify(details));
}

/** How long the log may keep a caller waiting for the lock. */
const LOG_WAIT_MS = 250;
const DEFAULT_LIMIT = 100;

/**
 * Adds a conflict to the log, in a write of its own. The log is for people to read, so a failure to write it fails
 * nothing else.
 */
export async function logConflict(
  store: Store,
  agent: string | null,
  conflict: Pick<Conflict, "changes">,
  lostMs: number,
): Promise<void> {
  const options = { isDisposable: true, isBrief: true, deadline: performance.now() + LOG_WAIT_MS };
  await store.write((session, head) => recordConflict(session, head, agent, conflict, lostMs), options).catch(() => {});
}

export function* listConflicts(session: Session, options: ConflictsOptions): Program<LoggedConflict[]> {
  checkOptions("conflicts()", options, { limit: LIMIT });
  const rows = yield* latestConflicts(session, Math.min(options.limit ?? DEFAULT_LIMIT, MAX_LOGGED_CONFLICTS));
  return rows.map(({ at, details }) => ({ at: new Date(at).toISOString(), ...JSON.parse(details) }));
}

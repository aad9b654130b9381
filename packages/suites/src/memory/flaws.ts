// Broken parts of the memory, which the mutants put in place of the real ones.
import type { Backend, Memory, MemoryOptions, MemorySession, SessionOptions } from "@noclobber/memory";
import {
  type Driver,
  openWithSeams,
  type Program,
  type ReadSet,
  type Seams,
  type Session,
  SessionRunner,
  type SessionSeams,
} from "@noclobber/memory/internal";

export type Flaw =
  | "none"
  | "plain-store"
  | "no-read-validation"
  | "write-write-only"
  | "no-search-validation"
  | "no-tool-validation"
  | "no-dispatch-check"
  | "effects-before-commit"
  | "no-cascade"
  | "no-cursor-validation"
  | "caught-restart-commits"
  | "dependent-batch"
  | "no-expiry-validation"
  | "shared-scope"
  | "session-blind-write"
  | "session-no-search-check"
  | "torn-commit";

/** `real`, with some of its members replaced. */
export function override<Real extends object>(real: Real, replacements: Partial<Real>): Real {
  const member = (name: keyof Real): unknown => (typeof real[name] === "function" ? real[name].bind(real) : real[name]);
  return new Proxy(replacements, {
    get: (_, name) => replacements[name as keyof Real] ?? member(name as keyof Real),
  }) as Real;
}

/** A driver whose write transactions use a session that `alter` has changed. */
export function withWriteSession(real: Driver, alter: (session: Session) => Partial<Session>): Driver {
  return override(real, {
    write: (section, options) =>
      real.write((session, head) => section(override(session, alter(session)), head), options),
  });
}

/** Every row that has this column is read with an empty list in it. */
function withEmptyColumn(column: string): Seams {
  const alter = (session: Session): Partial<Session> => ({
    *all<Row>(sql: string, ...values: unknown[]): Program<Row[]> {
      return (yield* session.all<Row>(sql, ...values)).map((row) =>
        column in Object(row) ? { ...row, [column]: "[]" } : row,
      );
    },
  });
  return { driver: (real) => withWriteSession(real, alter) };
}

/** A commit validates only those of the keys it read that pass `isKept`, and no ranges or searches. */
function validateOnlyKeys(isKept: (key: string, written: readonly string[]) => boolean): Seams {
  const validated = (reads: ReadSet, written: readonly string[]): ReadSet => ({
    keys: reads.keys.filter(([key]) => isKept(key, written)),
    implied: [],
    ranges: [],
    searches: [],
  });
  return { validated };
}

/** Commits the database transaction as soon as the versions are in, and writes the rest in a second one. */
const commitAfterVersions = (session: Session): Partial<Session> => ({
  *insert(table, rows, clause) {
    yield* session.insert(table, rows, clause);
    if (table === "versions") yield* session.define("COMMIT; BEGIN IMMEDIATE");
  },
});

/** A write outside a transaction goes to the default scope. */
const inDefaultScope: NonNullable<Seams["proposed"]> = (proposal) =>
  proposal.snapshot === null && proposal.contender === null ? { ...proposal, scope: "" } : proposal;

/** To a snapshot at the end of time, no key that expires was ever there, so none is missed at the commit. */
const withTimelessSnapshot: NonNullable<Seams["proposed"]> = (proposal) => ({
  ...proposal,
  snapshot: proposal.snapshot && { ...proposal.snapshot, time: Infinity },
});

const SEAMS: Partial<Record<Flaw, Seams>> = {
  "no-read-validation": validateOnlyKeys(() => false),
  "write-write-only": validateOnlyKeys((key, written) => written.includes(key)),
  "no-tool-validation": validateOnlyKeys((key) => !key.endsWith("mail")),
  "no-search-validation": { validated: (reads) => ({ ...reads, searches: [] }) },
  "no-cursor-validation": { validated: (reads) => ({ ...reads, implied: [] }) },
  "caught-restart-commits": { failedReads: () => [] },
  "dependent-batch": { independent: (_, waiting) => waiting },
  "no-expiry-validation": { proposed: withTimelessSnapshot },
  "shared-scope": { proposed: inDefaultScope },
  "no-dispatch-check": withEmptyColumn("pins"),
  "no-cascade": withEmptyColumn("reads"),
  "torn-commit": { driver: (real) => withWriteSession(real, commitAfterVersions) },
};

const SESSION_SEAMS: Partial<Record<Flaw, SessionSeams>> = {
  "session-blind-write": { isAsRead: () => true },
  "session-no-search-check": { searchesToCheck: () => [] },
};

export function openSession(memory: Memory, flaw: Flaw, options: SessionOptions): MemorySession {
  const seams = SESSION_SEAMS[flaw];
  return seams === undefined ? memory.session(options) : new SessionRunner(memory, options, seams);
}

/** `location` is a file, a PostgreSQL URL or a backend. `extraSeams` go around the flaw's. */
export async function openMemory(
  location: string | Backend,
  flaw: Flaw,
  extraSeams: Seams = {},
  options: MemoryOptions = {},
): Promise<Memory> {
  const flawed = SEAMS[flaw] ?? {};
  const driver = (real: Driver): Driver =>
    [flawed, extraSeams].reduce((inner, seams) => seams.driver?.(inner) ?? inner, real);
  const isUrl = typeof location === "string" && location.startsWith("postgres://");
  const backend = isUrl ? (await import("@noclobber/memory-postgres")).postgres(location) : location;
  return openWithSeams(backend, { lockTimeout: 60_000, ...options }, { ...flawed, ...extraSeams, driver });
}

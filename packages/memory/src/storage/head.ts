// Reading and changing the head of a scope, and the settings of the whole store.
import { NoclobberError } from "../errors.js";
import type { Head } from "../model/head.js";
import { boundsOfScopesUnder } from "../scopes.js";
import type { Session } from "./port.js";
import type { Program } from "./program.js";
import { checkFormat } from "./schema.js";
import { updateRows } from "./sql.js";

export const HEAD_COLUMNS = `h.format, h.retention_days, {now} AS now, s.seq AS head_seq, s.writes, s.floor, s.purged,
  s.space, s.generations, s.building, s.epoch, s.maintained, s.swept, s.next_expiry, s.leased_until, s.leases_granted,
  s.leases_released`;
/** A scope has no row until its first write. */
export const HEAD_TABLES = "{table head} h LEFT JOIN {scopes} s ON TRUE";
export const SELECT_HEAD = `SELECT ${HEAD_COLUMNS} FROM ${HEAD_TABLES}`;
export const ADD_SCOPE = "INSERT INTO {table scopes} (scope) VALUES ({scope}) ON CONFLICT DO NOTHING";

type ScopeFields = Omit<Head, "format" | "retention_days" | "now">;

export type HeadRow = Omit<Head, keyof ScopeFields> & {
  readonly [Field in keyof ScopeFields as Field extends "seq" ? "head_seq" : Field]: ScopeFields[Field] | null;
};

/**
 * Turns a row into a head. It checks the format each time, since another release may migrate the store while this one
 * has it open.
 */
export function headFromRow(session: Pick<Session, "format" | "location">, row: HeadRow | undefined): Head {
  checkFormat(row, session.location);
  if (row.format !== session.format)
    throw new NoclobberError("store_locked", `${session.location} was migrated during the call. Try again.`);
  return {
    format: row.format,
    retention_days: row.retention_days,
    now: row.now,
    seq: row.head_seq ?? 0,
    writes: row.writes ?? 0,
    floor: row.floor ?? 0,
    purged: row.purged ?? 0,
    space: row.space,
    generations: row.generations ?? 0,
    building: row.building,
    epoch: row.epoch ?? 0,
    maintained: row.maintained ?? 0,
    swept: row.swept ?? 0,
    next_expiry: row.next_expiry,
    leased_until: row.leased_until ?? 0,
    leases_granted: row.leases_granted ?? 0,
    leases_released: row.leases_released ?? 0,
  };
}

export function* readHead(session: Session): Program<Head> {
  return headFromRow(session, (yield* session.all<HeadRow>(SELECT_HEAD))[0]);
}

/** Call it inside a write of another scope, to become the only writer of this session's scope too. */
export function* lockHead(session: Session): Program<Head> {
  yield* session.all(ADD_SCOPE);
  yield* updateRows(session, "scopes", "seq = seq", "TRUE");
  return yield* readHead(session);
}

export function updateHead(session: Session, changes: Partial<ScopeFields>): Program<unknown> {
  const assignments = Object.keys(changes).map((field) => `${field} = ?`);
  return updateRows(session, "scopes", assignments.join(", "), "TRUE", ...Object.values(changes));
}

/** Fences off every batch that has been decided without the lock so far: none of them can be appended after this. */
export function advanceEpoch(session: Session): Program<unknown> {
  return updateRows(session, "scopes", "epoch = epoch + 1", "TRUE");
}

export function setRetention(session: Session, days: number): Program<unknown> {
  return session.all("UPDATE {table head} SET retention_days = ?", days);
}

/** The random id that the store got when it was created or migrated. It is empty in format 1. */
export function* readStoreId(session: Session): Program<string> {
  const [row] = yield* session.all<{ store_id?: string }>("SELECT * FROM {table head}");
  return row?.store_id ?? "";
}

export function setStoreId(session: Session, id: string): Program<unknown> {
  return session.all("UPDATE {table head} SET store_id = ?", id);
}

/** The full names of the scopes inside this one, at any depth, that have had a commit. */
export function* innerScopes(session: Session): Program<string[]> {
  if (session.format === 1) return [];
  const sql = "SELECT scope FROM {table scopes} WHERE scope BETWEEN ? AND ? AND seq > 0 ORDER BY scope";
  const rows = yield* session.all<{ scope: string }>(sql, ...boundsOfScopesUnder(session.scope));
  return rows.map(({ scope }) => scope);
}

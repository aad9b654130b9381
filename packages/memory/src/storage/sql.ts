// The placeholders in our SQL, which let one text serve both databases and keep every query inside its scope.
//
//   {versions}, {ops}, ...   the scope's rows of that table. It needs an alias.
//   {table versions}         the table itself, with the rows of every scope
//   {scope}, {now}           the scope's name, and the database's clock in milliseconds
//   ?                        a value
//   {texts}, {numbers}       a list of values, as a table with the column `value`, or after IN
//   IN {{ SELECT ... }}      as IN (SELECT ...), but the server must look each result up and not join
import type { Session } from "./port.js";
import type { Program } from "./program.js";

/** The names `ops`, `versions` and `effects` belong to views: see schema.ts. */
const TABLE_NAMES: Record<string, string> = {
  ops: "scoped_ops",
  versions: "scoped_versions",
  entries: "scoped_entries",
  effects: "scoped_effects",
};

const NULL_NUMBER = "CAST(NULL AS bigint)";
const NULL_TEXT = "CAST(NULL AS text)";

/** A store of format 1 that cannot be migrated is read through these, as the default scope. */
const AS_FORMAT_2: Record<string, string> = {
  scopes: `SELECT *, ${NULL_TEXT} AS building, ${NULL_NUMBER} AS next_expiry, 0 AS epoch, 0 AS maintained, 0 AS swept,
    0 AS leased_until, 0 AS leases_granted, 0 AS leases_released FROM {old head}`,
  ops: `SELECT *, ${NULL_TEXT} AS searches, ${NULL_TEXT} AS request_hash FROM {old ops}`,
  versions: `SELECT *, ${NULL_NUMBER} AS expires, ${NULL_NUMBER} AS list_bytes, ${NULL_TEXT} AS list_field FROM {old versions}`,
  entries: `SELECT *, ${NULL_NUMBER} AS expires FROM {old entries}`,
  effects: `SELECT *, '' AS lane, ${NULL_TEXT} AS result FROM {old effects}`,
};

export function tableName(name: string): string {
  return TABLE_NAMES[name] ?? name;
}

/** Expands the placeholders for tables. `qualified` gives a table's name as the database needs it. */
export function expandTables(sql: string, format: number, qualified: (name: string) => string): string {
  const rowsOf = (name: string): string =>
    format === 1
      ? `(${AS_FORMAT_2[name]} WHERE {scope} = '')`
      : `(SELECT * FROM {table ${name}} WHERE scope = {scope})`;
  return sql
    .replace(/\{(scopes|ops|versions|entries|effects|leases|conflicts|unindexed)\}/g, (_, name) => rowsOf(name))
    .replace(/\{table (\w+)\}/g, (_, name) => qualified(tableName(name)))
    .replace(/\{old (\w+)\}/g, (_, name) => qualified(name));
}

/** Updates those of the scope's rows that meet `condition`, which may end in a RETURNING clause. */
export function updateRows<Result = never>(
  session: Session,
  table: string,
  assignments: string,
  condition: string,
  ...values: unknown[]
): Program<Result[]> {
  return session.all(`UPDATE {table ${table}} SET ${assignments} WHERE scope = {scope} AND ${condition}`, ...values);
}

/** Deletes those of the scope's rows that meet `condition`. */
export function deleteRows(session: Session, table: string, condition: string, ...values: unknown[]): Program<unknown> {
  return session.all(`DELETE FROM {table ${table}} WHERE scope = {scope} AND ${condition}`, ...values);
}

/** Counts rows. `source` is what follows FROM. */
export function* countRows(session: Session, source: string, ...values: unknown[]): Program<number> {
  const [row] = yield* session.all<{ total: number }>(`SELECT count(*) AS total FROM ${source}`, ...values);
  return row?.total ?? 0;
}

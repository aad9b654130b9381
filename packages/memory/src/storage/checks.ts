// The invariants among a scope's rows, which `verify` checks.
import type { Session } from "./port.js";
import type { Program } from "./program.js";
import { countRows } from "./sql.js";

const HAS_LATER = "EXISTS (SELECT 1 FROM {versions} later WHERE key = v.key AND seq > v.seq)";

/** Each problem, with a query for the names of the rows that have it. */
const INVARIANTS: [problem: string, sql: string][] = [
  [
    "An op lacks some of its writes",
    "SELECT 'op' || seq AS name FROM {ops} o WHERE writes <> (SELECT count(*) FROM {versions} v WHERE seq = o.seq)",
  ],
  [
    "A version belongs to no op",
    `SELECT key AS name FROM {versions} v CROSS JOIN {scopes} s
     WHERE v.id > s.writes OR (v.seq > s.floor AND NOT EXISTS (SELECT 1 FROM {ops} o WHERE seq = v.seq))`,
  ],
  [
    "A version does not follow the one before it",
    `SELECT key AS name FROM {versions} v WHERE previous <> coalesce(
       (SELECT seq FROM {versions} old WHERE key = v.key AND seq < v.seq ORDER BY seq DESC LIMIT 1), previous)`,
  ],
  [
    "A list has lost its earlier items",
    `SELECT key AS name FROM {versions} v WHERE list_bytes IS NOT NULL AND value IS NULL AND (delta IS NULL OR NOT EXISTS (
       SELECT 1 FROM {versions} old WHERE key = v.key AND seq = v.previous AND list_bytes IS NOT NULL))`,
  ],
  [
    "A key's latest version is not listed",
    `SELECT key AS name FROM {versions} v WHERE ordinal IS NOT NULL AND NOT ${HAS_LATER}
     AND NOT EXISTS (SELECT 1 FROM {entries} e WHERE key = v.key AND id = v.id)`,
  ],
  [
    "A listed key is not at its latest version",
    `SELECT key AS name FROM {entries} e WHERE NOT EXISTS (
       SELECT 1 FROM {versions} v WHERE id = e.id AND key = e.key AND ordinal = e.ordinal
       AND coalesce(expires, 0) = coalesce(e.expires, 0) AND (value IS NOT NULL OR list_bytes IS NOT NULL)
       AND NOT ${HAS_LATER})`,
  ],
  ["An effect belongs to no op", "SELECT name FROM {effects} e CROSS JOIN {scopes} s WHERE e.seq > s.seq"],
];

/** Each problem's description, with up to `limit` of the keys, ops or effects that have it. */
export function* findViolations(session: Session, limit: number): Program<[problem: string, names: string[]][]> {
  const violations: [string, string[]][] = [];
  for (const [problem, sql] of INVARIANTS) {
    const rows = yield* session.all<{ name: string }>(`${sql} LIMIT ?`, limit);
    violations.push([problem, rows.map(({ name }) => name)]);
  }
  return violations;
}

export function countOps(session: Session): Program<number> {
  return countRows(session, "{ops} o");
}

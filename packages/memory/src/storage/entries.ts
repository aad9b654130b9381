// The table `entries` has a row for each key that is present, with the id of its latest version. An expired key keeps
// its row until it is swept away.
import { keyBounds, type Range } from "../keys.js";
import type { Head } from "../model/head.js";
import type { Version } from "../model/version.js";
import type { Session } from "./port.js";
import type { Program } from "./program.js";
import { countRows } from "./sql.js";
import { selectVersions } from "./versions.js";

/**
 * A range with no more keys than this is small. Reading all its keys costs less than filtering them out of another
 * index.
 */
export const SMALL_RANGE_KEYS = 2000;

const LIVE = "FROM {entries} e CROSS JOIN {versions} v WHERE v.id = e.id";
const UNEXPIRED = `${LIVE} AND coalesce(e.expires > ?, TRUE)`;
const EMBEDDABLE = "{versions} v CROSS JOIN {entries} e WHERE v.embeddable = 1 AND e.key = v.key AND e.id = v.id";

/** Counts the keys of a range, and stops at `limit`. */
export function countEntries(session: Session, range: Range, limit: number): Program<number> {
  const source = "(SELECT 1 FROM {entries} e WHERE key BETWEEN ? AND ? LIMIT ?) found";
  return countRows(session, source, ...keyBounds(range), limit);
}

export function* isSmallRange(session: Session, range: Range): Program<boolean> {
  return (yield* countEntries(session, range, SMALL_RANGE_KEYS + 1)) <= SMALL_RANGE_KEYS;
}

export function entriesByKey(session: Session, range: Range, time: number, limit: number): Program<Version[]> {
  const source = `${UNEXPIRED} AND e.key BETWEEN ? AND ? ORDER BY e.key LIMIT ?`;
  return selectVersions(session, source, time, ...keyBounds(range), limit);
}

/** The unexpired entries of a range, oldest key first, after the ordinal `after`. */
export function* entriesByAge(
  session: Session,
  range: Range,
  time: number,
  after: number,
  limit: number,
): Program<Version[]> {
  // A small range is read by the index of keys, and a large one by the index of ordinals. An expression in place of a
  // column keeps the planner off that column's index.
  const usesKeyIndex = yield* isSmallRange(session, range);
  const key = usesKeyIndex ? "e.key" : "e.key || ''";
  const ordinal = usesKeyIndex ? "e.ordinal + 0" : "e.ordinal";
  const source = `${UNEXPIRED} AND ${key} BETWEEN ? AND ? AND ${ordinal} > ? ORDER BY ${ordinal} LIMIT ?`;
  return yield* selectVersions(session, source, time, ...keyBounds(range), after, limit);
}

/** Keys and tools, expired or not, oldest first. */
export function allEntriesAfter(session: Session, ordinal: number, limit: number): Program<Version[]> {
  return selectVersions(session, `${LIVE} AND e.ordinal > ? ORDER BY e.ordinal LIMIT ?`, ordinal, limit);
}

export function countAllEntries(session: Session): Program<number> {
  return countRows(session, "{entries} e");
}

export function* keysInRange(session: Session, range: Range): Program<string[]> {
  const sql = "SELECT key FROM {entries} e WHERE key BETWEEN ? AND ?";
  return (yield* session.all<{ key: string }>(sql, ...keyBounds(range))).map(({ key }) => key);
}

export function* versionIdsInRange(session: Session, range: Range): Program<number[]> {
  const sql = "SELECT id FROM {entries} e WHERE key BETWEEN ? AND ?";
  return (yield* session.all<{ id: number }>(sql, ...keyBounds(range))).map(({ id }) => id);
}

/** The keys of a range that have expired by `time`, earliest first. */
export function* expiredKeys(session: Session, range: Range, time: number, limit: number): Program<string[]> {
  const sql = "SELECT key FROM {entries} e WHERE expires <= ? AND key || '' BETWEEN ? AND ? ORDER BY expires LIMIT ?";
  return (yield* session.all<{ key: string }>(sql, time, ...keyBounds(range), limit)).map(({ key }) => key);
}

export function* earliestExpiry(session: Session): Program<number | null> {
  const sql = "SELECT expires FROM {entries} e WHERE expires IS NOT NULL ORDER BY expires LIMIT 1";
  return (yield* session.all<{ expires: number }>(sql))[0]?.expires ?? null;
}

/** The latest versions that have text to embed. Ids only grow, so paging also finds what is written meanwhile. */
export function embeddableAfter(session: Session, id: number, limit: number): Program<Version[]> {
  return selectVersions(session, `FROM ${EMBEDDABLE} AND v.id > ? ORDER BY v.id LIMIT ?`, id, limit);
}

export function countEmbeddableAfter(session: Session, id: number): Program<number> {
  return countRows(session, `${EMBEDDABLE} AND v.id > ?`, id);
}

/**
 * Whether any text to embed was written up to `head`. A caller with no snapshot would otherwise find the text of a
 * later commit, whose vectors its head does not know of.
 */
export function* hasEmbeddable(session: Session, head: Head): Program<boolean> {
  return (yield* session.all(`SELECT 1 ${LIVE} AND v.embeddable = 1 AND e.id <= ? LIMIT 1`, head.writes)).length > 0;
}

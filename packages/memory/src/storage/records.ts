// A scope's history, as the records of an export.
import { activeVectors, type Head } from "../model/head.js";
import { VALUES_PER_BATCH } from "../model/version.js";
import type { Row, Session } from "./port.js";
import type { Program } from "./program.js";
import { countRows } from "./sql.js";
import { decodeVector, vectorRows, vectorTable } from "./vectors.js";

export type HistoryRecord = "op" | "version" | "effect" | "vector";

interface RecordSource {
  readonly type: HistoryRecord;
  readonly rows: string;
  readonly order: readonly string[];
}

function recordSources(session: Session, head: Head): RecordSource[] {
  const vectors = activeVectors(head);
  return [
    { type: "op", rows: "{ops}", order: ["seq"] },
    { type: "version", rows: "{versions}", order: ["id"] },
    { type: "effect", rows: "{effects}", order: ["seq", "place"] },
    ...(vectors === null ? [] : [{ type: "vector", rows: vectorRows(session, vectors), order: ["id"] } as const]),
  ];
}

function withDecodedVector(row: Row): Row {
  return { ...row, vector: decodeVector(row.vector as Uint8Array | string) };
}

export function* countRecords(session: Session, head: Head): Program<number> {
  let total = 0;
  for (const { rows } of recordSources(session, head)) total += yield* countRows(session, `${rows} r`);
  return total;
}

/** Visits the scope's records, a batch at a time. A vector comes as a `Float32Array`. */
export function* visitRecords(
  session: Session,
  head: Head,
  visit: (type: HistoryRecord, rows: Row[]) => Program<void>,
): Program<void> {
  for (const { type, rows: source, order } of recordSources(session, head)) {
    const columns = order.join();
    const sql = `SELECT * FROM ${source} r WHERE (${columns}) > (${order.map(() => "?").join()}) ORDER BY ${columns} LIMIT ?`;
    let after: unknown[] = order.map(() => 0);
    for (;;) {
      const rows = yield* session.all<Row>(sql, ...after, VALUES_PER_BATCH);
      yield* visit(type, type === "vector" ? rows.map(withDecodedVector) : rows);
      const last = rows[VALUES_PER_BATCH - 1];
      if (last === undefined) break;
      after = order.map((column) => last[column] ?? 0);
    }
  }
}

export function insertRecords(
  session: Session,
  head: Head,
  type: HistoryRecord,
  rows: readonly Row[],
): Program<unknown> {
  const vectors = activeVectors(head);
  if (type !== "vector" || vectors === null) return session.insert(`${type}s`, rows);
  return session.insert(
    vectorTable(vectors.dimensions),
    rows.map((row) => ({ ...row, generation: vectors.generation })),
  );
}

/** Fills the table `entries` from the versions, after those have been imported. */
export function rebuildEntries(session: Session): Program<unknown> {
  return session.all(`INSERT INTO {table entries} (scope, key, ordinal, id, expires)
    SELECT scope, key, ordinal, id, expires FROM {versions} v
    WHERE ordinal IS NOT NULL AND NOT EXISTS (SELECT 1 FROM {versions} later WHERE key = v.key AND seq > v.seq)`);
}

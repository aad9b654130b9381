// The stored vectors. All those of one length share a table, whatever their scope and generation.
import type { VectorGeneration } from "../model/head.js";
import type { WeightedVector } from "../model/lists.js";
import type { Version } from "../model/version.js";
import type { Session } from "./port.js";
import type { Program } from "./program.js";
import { countRows, deleteRows, updateRows } from "./sql.js";
import { selectVersions } from "./versions.js";

/**
 * The vector of the version `id`. Once that version is replaced, `ended` is the id of the last version of the batch
 * that replaced it.
 */
export interface VectorRow extends WeightedVector {
  readonly id: number;
  readonly ended?: number | null;
}

type StoredVector = Omit<VectorRow, "vector"> & { readonly vector: Uint8Array | string };

export function vectorTable(dimensions: number): string {
  return `vectors_of_${Math.trunc(dimensions)}`;
}

/** One generation of this scope's vectors, for a FROM clause. It needs an alias. */
export function vectorRows({ format }: Session, vectors: VectorGeneration): string {
  const generation = Math.trunc(vectors.generation);
  if (format === 1)
    return `(SELECT *, CAST(NULL AS real) AS weight, CAST(NULL AS bigint) AS revised FROM {old vectors_${generation}})`;
  return `(SELECT * FROM {table ${vectorTable(vectors.dimensions)}} WHERE scope = {scope} AND generation = ${generation})`;
}

/** Decodes a stored vector. SQLite gives bytes, and pgvector gives a list as text. */
export function decodeVector(stored: Uint8Array | string): Float32Array {
  return new Float32Array(typeof stored === "string" ? JSON.parse(stored) : new Uint8Array(stored).buffer);
}

/** Reads the vectors that meet `condition`, which follows WHERE. */
export function* selectVectors(
  session: Session,
  vectors: VectorGeneration,
  condition: string,
  ...values: unknown[]
): Program<VectorRow[]> {
  const sql = `SELECT id, ended, weight, vector FROM ${vectorRows(session, vectors)} stored WHERE ${condition}`;
  return (yield* session.all<StoredVector>(sql, ...values)).map((row) => ({
    ...row,
    vector: decodeVector(row.vector),
  }));
}

export function* vectorsById(
  session: Session,
  vectors: VectorGeneration | null,
  ids: readonly number[],
): Program<Map<number, VectorRow>> {
  const rows =
    vectors === null || ids.length === 0 ? [] : yield* selectVectors(session, vectors, "id IN {numbers}", ids);
  return new Map(rows.map((row) => [row.id, row]));
}

export function insertVectors(
  session: Session,
  vectors: VectorGeneration,
  rows: readonly VectorRow[],
): Program<unknown> {
  const { generation, dimensions } = vectors;
  return session.insert(
    vectorTable(dimensions),
    rows.map(({ id, ended = null, weight, vector }) => ({ generation, id, ended, weight, vector })),
  );
}

export function markVectorsEnded(
  session: Session,
  { generation, dimensions }: VectorGeneration,
  ids: readonly number[],
  ended: number,
): Program<unknown> {
  const condition = "generation = ? AND id IN {numbers}";
  return updateRows(session, vectorTable(dimensions), "ended = ?", condition, ended, generation, ids);
}

/** Replaces a version's vector. `revised` is an id above those of all versions so far. */
export function reviseVector(
  session: Session,
  { generation, dimensions }: VectorGeneration,
  id: number,
  vector: Float32Array,
  revised: number,
): Program<unknown> {
  const assignments = "vector = ?, weight = NULL, revised = ?";
  return updateRows(
    session,
    vectorTable(dimensions),
    assignments,
    "generation = ? AND id = ?",
    vector,
    revised,
    generation,
    id,
  );
}

/** Removes a generation's vectors: all of them, or those that meet `condition`. */
export function removeVectors(
  session: Session,
  { generation, dimensions }: VectorGeneration,
  condition = "TRUE",
  ...values: unknown[]
): Program<unknown> {
  return deleteRows(session, vectorTable(dimensions), `generation = ? AND ${condition}`, generation, ...values);
}

export function removeVectorsById(
  session: Session,
  vectors: VectorGeneration,
  ids: readonly number[],
): Program<unknown> {
  return removeVectors(session, vectors, "id IN {numbers}", ids);
}

/** Removes the vectors of versions that are no longer their keys' latest. */
export function removeOutdatedVectors(session: Session, vectors: VectorGeneration): Program<unknown> {
  const condition = `NOT EXISTS (SELECT 1 FROM {versions} v CROSS JOIN {entries} e
    WHERE v.id = ${vectorTable(vectors.dimensions)}.id AND e.key = v.key AND e.id = v.id)`;
  return removeVectors(session, vectors, condition);
}

/** The latest version that has a vector in this generation. */
export function* lastEmbedded(session: Session, vectors: VectorGeneration): Program<Version | undefined> {
  const source = `FROM ${vectorRows(session, vectors)} built CROSS JOIN {versions} v
    WHERE v.id = built.id ORDER BY built.id DESC LIMIT 1`;
  return (yield* selectVersions(session, source))[0];
}

export function countLiveVectors(session: Session, vectors: VectorGeneration): Program<number> {
  return countRows(session, `${vectorRows(session, vectors)} stored WHERE ended IS NULL`);
}

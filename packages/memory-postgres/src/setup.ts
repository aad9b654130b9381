// Recognises a store in a schema, creates it, and does PostgreSQL's part of its migration.
import {
  createStore,
  FORMAT,
  migrate,
  NoclobberError,
  type Program,
  readFormat,
  type VectorGeneration,
  vectorTable,
} from "@noclobber/memory/internal";
import { CREATE_APPEND } from "./append.js";
import type { PostgresSession } from "./session.js";

/**
 * The key of the advisory lock that keeps two stores from being set up in one database at once. Any number would do.
 */
const SETUP_LOCK = 0x4e434c4d;
/** pgvector's HNSW index takes vectors up to this length. Longer ones are compared one by one. */
export const MAX_INDEXED_DIMENSIONS = 2000;
/**
 * The comment on the table `head`, which marks a store. A dump may leave comments out, so a table `head` with all of
 * `HEAD_COLUMNS` marks one too.
 */
const STORE_COMMENT = "noclobber memory";
const HEAD_COLUMNS = ["format", "seq", "writes", "floor", "purged", "retention_days", "space", "generations"];

const TABLES = `SELECT c.relname = 'head' AND (obj_description(c.oid, 'pg_class') = ? OR
    ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = c.oid) @> ?::text[]) AS is_ours
  FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE n.nspname = ? AND c.relkind = 'r'`;

/** The format of the store in the session's schema, or null if the schema is empty or absent. */
export function* formatOfSchema(session: PostgresSession): Program<number | null> {
  const tables = yield* session.all<{ is_ours: boolean | null }>(TABLES, STORE_COMMENT, HEAD_COLUMNS, session.schema);
  if (tables.length === 0) return null;
  if (tables.some(({ is_ours }) => is_ours)) return yield* readFormat(session);
  throw new NoclobberError(
    "not_a_store",
    `${session.location} has other tables, and was left as it is. Choose another schema.`,
  );
}

/**
 * Migrates the store under an exclusive lock on `head`. Every transaction of every release starts at that table, so
 * none can deadlock with the migration.
 */
export function* migrateUnderLock(session: PostgresSession): Program<void> {
  if ((yield* readFormat(session)) === FORMAT) return;
  yield* session.define("LOCK TABLE head IN ACCESS EXCLUSIVE MODE");
  yield* migrate(session);
}

export function* createInSchema(session: PostgresSession): Program<void> {
  yield* session.all(`SELECT pg_advisory_xact_lock(${SETUP_LOCK})`);
  // Another process has created it meanwhile, perhaps one of an older release.
  if ((yield* formatOfSchema(session)) !== null) return yield* migrateUnderLock(session);
  const [facts] = yield* session.all<{ encoding: string; present: boolean }>(
    "SELECT current_setting('server_encoding') AS encoding, EXISTS (SELECT 1 FROM pg_namespace WHERE nspname = ?) AS present",
    session.schema,
  );
  if (facts?.encoding !== "UTF8")
    throw new NoclobberError(
      "cannot_access",
      `${session.location} has the encoding ${facts?.encoding}. Use a database in UTF8.`,
    );
  // IF NOT EXISTS would need the right to create one all the same.
  if (!facts.present) yield* session.define(`CREATE SCHEMA "${session.schema}"`);
  yield* createStore(session);
  yield* session.define(`COMMENT ON TABLE head IS '${STORE_COMMENT}'`);
}

/**
 * Gives the name of the schema that has an extension, ready for SQL. It creates a missing one in `public`, so that every
 * store in the database can use it, and dropping one store does not drop it.
 */
function* ensureExtension(session: PostgresSession, extension: "pg_trgm" | "vector"): Program<string> {
  const sql = "SELECT extnamespace::regnamespace::text AS name FROM pg_extension WHERE extname = ?";
  const [found] = yield* session.all<{ name: string }>(sql, extension);
  if (found !== undefined) return found.name;
  yield* session.all("SELECT pg_advisory_xact_lock(hashtext('noclobber extensions'))");
  yield* session.define(`CREATE EXTENSION IF NOT EXISTS ${extension} SCHEMA public`);
  return "public";
}

export function* createTextIndex(session: PostgresSession): Program<void> {
  const trigrams = yield* ensureExtension(session, "pg_trgm");
  yield* session.define(`
    CREATE TABLE texts (key {key} PRIMARY KEY, id bigint NOT NULL, folded {key} NOT NULL, words tsvector NOT NULL);
    CREATE INDEX texts_by_trigram ON texts USING gin (folded ${trigrams}.gin_trgm_ops) WITH (gin_pending_list_limit = 256);
    CREATE INDEX texts_by_word ON texts USING gin (words) WITH (gin_pending_list_limit = 256);
  `);
}

export function* createVectorTable(session: PostgresSession, dimensions: number): Program<void> {
  const table = vectorTable(dimensions);
  function* exists(): Program<boolean> {
    return (
      (yield* session.all("SELECT 1 FROM pg_tables WHERE schemaname = ? AND tablename = ?", session.schema, table))
        .length > 0
    );
  }
  if (yield* exists()) return;
  // Another scope may be creating it.
  yield* session.all("SELECT pg_advisory_xact_lock(hashtext(?))", `noclobber ${session.schema}.${table}`);
  if (yield* exists()) return;
  const vectors = yield* ensureExtension(session, "vector");
  yield* session.define(`
    CREATE TABLE ${table} (
      scope {key} NOT NULL, generation bigint NOT NULL, id bigint NOT NULL, ended bigint, revised bigint,
      weight {real}, vector ${vectors}.vector(${dimensions}) NOT NULL, PRIMARY KEY (scope, generation, id)
    );
    ${withoutStatistics(table)}
  `);
  if (dimensions <= MAX_INDEXED_DIMENSIONS)
    yield* session.define(
      `CREATE INDEX ON ${table} USING hnsw (vector ${vectors}.vector_cosine_ops) WHERE ended IS NULL`,
    );
}

/** With statistics, the planner takes a scope that is newer than they are to have one row, and reads all of it for any query. */
function withoutStatistics(table: string): string {
  return `ALTER TABLE ${table} ALTER COLUMN scope SET STATISTICS 0;`;
}

function addScope(table: string, primaryKey: string): string {
  return `ALTER TABLE ${table} ADD COLUMN scope {key} NOT NULL DEFAULT '', DROP CONSTRAINT ${table}_pkey,
    ADD PRIMARY KEY (scope, ${primaryKey}); ${withoutStatistics(table)}`;
}

/** The new tables get the owner and the grants of `texts`, which the migration keeps. Its writers may call the function. */
const INHERIT_ACCESS = `DO $body$
  DECLARE
    model record;
    relation regclass;
    access record;
  BEGIN
    SELECT oid, relnamespace, relowner, relacl INTO model FROM pg_class WHERE oid = 'texts'::regclass;
    FOR relation IN SELECT oid FROM pg_class WHERE relnamespace = model.relnamespace AND relname IN (
      'scopes', 'scoped_ops', 'scoped_versions', 'scoped_entries', 'scoped_effects', 'unindexed', 'leases', 'conflicts',
      'tokens', 'ops', 'versions', 'effects'
    ) LOOP
      EXECUTE format('ALTER TABLE %s OWNER TO %s', relation, model.relowner::regrole);
      FOR access IN SELECT * FROM aclexplode(model.relacl) WHERE grantee <> model.relowner LOOP
        EXECUTE format('GRANT %s ON %s TO %s', access.privilege_type, relation,
          CASE WHEN access.grantee = 0 THEN 'PUBLIC' ELSE access.grantee::regrole::text END);
      END LOOP;
    END LOOP;
    EXECUTE format('ALTER FUNCTION append_batch OWNER TO %s', model.relowner::regrole);
    FOR access IN SELECT * FROM aclexplode(model.relacl) WHERE privilege_type = 'INSERT' LOOP
      EXECUTE format('GRANT EXECUTE ON FUNCTION append_batch TO %s',
        CASE WHEN access.grantee = 0 THEN 'PUBLIC' ELSE access.grantee::regrole::text END);
    END LOOP;
  END $body$`;

export function* migrateToScopes(session: PostgresSession, vectors: VectorGeneration | null): Program<void> {
  const tables = ["scoped_ops", "scoped_versions", "scoped_entries", "scoped_effects", "unindexed"];
  // With no primary key and no replica identity, a publication of all tables would refuse its updates.
  yield* session.define("ALTER TABLE head REPLICA IDENTITY FULL");
  yield* session.define(`${addScope("texts", "key")} ${tables.map(withoutStatistics).join(" ")}`);
  yield* session.define(`
    ALTER TABLE texts ADD COLUMN keywords text[] COLLATE "C" NOT NULL DEFAULT '{}';
    CREATE INDEX texts_by_keyword ON texts USING gin (keywords) WITH (gin_pending_list_limit = 256)
  `);
  if (vectors !== null) {
    // The table is altered in place, since its graph is slow to build.
    const generation = Math.trunc(vectors.generation);
    const table = `vectors_${generation}`;
    yield* session.define(`
      ALTER TABLE ${table} ADD COLUMN generation bigint NOT NULL DEFAULT ${generation}, ADD COLUMN revised bigint,
        ADD COLUMN weight {real};
      ${addScope(table, "generation, id")}
      ALTER TABLE ${table} RENAME TO ${vectorTable(vectors.dimensions)}
    `);
  }
  yield* session.define(CREATE_APPEND);
  yield* session.define(INHERIT_ACCESS);
}

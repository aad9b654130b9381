// Removes deleted text from PostgreSQL's files. Deleted rows stay in a table's files until it is rewritten, and a
// rewrite copies those that some transaction, of any program, may still see. So a scrub first waits for every
// transaction that is older than the deletion.
import { setTimeout } from "node:timers/promises";
import { NoclobberError, type Program, storeLocked, waitFor } from "@noclobber/memory/internal";
import type { PostgresSession } from "./session.js";

const POLL_MS = 20;

/**
 * Has a row for each transaction, standby or replication slot that can still see what was deleted before the given
 * transaction id.
 */
const OLDER_TRANSACTIONS = `SELECT 1 FROM (
    SELECT pg_snapshot_xmin(pg_current_snapshot())::xid AS oldest
    UNION ALL SELECT backend_xmin FROM pg_stat_activity
      WHERE coalesce(datname = current_database(), true) AND backend_type IS DISTINCT FROM 'autovacuum worker'
    UNION ALL SELECT xmin FROM pg_replication_slots
  ) horizons WHERE age(oldest) > age(?::xid8::xid)`;

/** Every table but `head`, which holds no user's text, has a primary key. */
const TABLES = `SELECT quote_ident(c.relname) AS name, quote_ident(i.relname) AS primary_key, c.relowner::regrole::text AS owner,
    quote_ident(current_user) AS role, pg_has_role(c.relowner, 'USAGE') AS is_own
  FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    JOIN pg_index x ON x.indrelid = c.oid AND x.indisprimary JOIN pg_class i ON i.oid = x.indexrelid
  WHERE n.nspname = ? AND c.relkind = 'r'`;

interface Table {
  readonly name: string;
  readonly primary_key: string;
  readonly owner: string;
  readonly role: string;
  readonly is_own: boolean;
}

/** Gives the tables to rewrite, once no transaction can still see what was deleted from them. */
export function* tablesToRewrite(session: PostgresSession, lockTimeout: number): Program<Table[]> {
  const tables = yield* session.all<Table>(TABLES, session.schema);
  const foreign = tables.find(({ is_own }) => !is_own);
  if (foreign !== undefined)
    throw new NoclobberError(
      "cannot_access",
      `The keys are gone, but their text is still in the database's files: the role ${foreign.role} may not rewrite them. Run scrub() as their owner, ${foreign.owner}.`,
    );
  const [snapshot] = yield* session.all<{ next: string }>("SELECT pg_snapshot_xmax(pg_current_snapshot()) AS next");
  const deadline = performance.now() + lockTimeout;
  while ((yield* session.all(OLDER_TRANSACTIONS, snapshot?.next)).length > 0) {
    if (performance.now() > deadline) throw storeLocked(session.location, lockTimeout);
    yield* waitFor(setTimeout(POLL_MS));
  }
  return tables;
}

/** Unlike VACUUM FULL, CLUSTER runs inside a transaction, where `lock_timeout` holds. ANALYZE replaces the planner's samples. */
export function rewriteTable(session: PostgresSession, { name, primary_key }: Table): Program<unknown> {
  return session.define(`SET LOCAL enable_seqscan = on; CLUSTER ${name} USING ${primary_key}; ANALYZE ${name}`);
}

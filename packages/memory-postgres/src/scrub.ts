// Deleted rows stay in a table's files until it is rewritten, and a rewrite copies those that some transaction may still
// see, whichever program's it is. So it first waits for all that are older than the deletion.
import { setTimeout } from "node:timers/promises";
import { locked, type Program, type Session, waitFor } from "@noclobber/memory/internal";
import pg from "pg";

const POLL_MS = 20;

const OLDER = `SELECT 1 FROM (
    SELECT pg_snapshot_xmin(pg_current_snapshot())::xid AS oldest
    UNION ALL SELECT backend_xmin FROM pg_stat_activity
      WHERE coalesce(datname = current_database(), true) AND backend_type IS DISTINCT FROM 'autovacuum worker'
    UNION ALL SELECT xmin FROM pg_replication_slots
  ) horizons WHERE age(oldest) > age(?::xid8::xid)`;

export function* scrub(
  session: Session,
  { schema, place, lockTimeout }: { schema: string; place: string; lockTimeout: number },
): Program<void> {
  const [now] = yield* session.all<{ next: string }>("SELECT pg_snapshot_xmax(pg_current_snapshot()) AS next");
  for (const deadline = performance.now() + lockTimeout; (yield* session.all(OLDER, now?.next)).length > 0; ) {
    if (performance.now() > deadline) throw locked(place, lockTimeout);
    yield* waitFor(setTimeout(POLL_MS));
  }
  const sql = "SELECT tablename AS name FROM pg_tables WHERE schemaname = ?";
  // ANALYZE replaces the samples that the planner keeps.
  for (const { name } of yield* session.all<{ name: string }>(sql, schema))
    yield* session.define(`VACUUM (FULL, ANALYZE) ${pg.escapeIdentifier(name)}`);
}

// The tables, and how a store gets from one format to the next. apps/docs/pages/formats.md describes them.
import { randomUUID } from "node:crypto";
import { NoclobberError } from "../errors.js";
import { activeVectors, type Head } from "../model/head.js";
import type { Session } from "./port.js";
import type { Program } from "./program.js";

export const FORMAT = 2;
const DEFAULT_RETENTION_DAYS = 30;

// A new store is created in this format too, and then migrated. Every format keeps `head` and its column `format`.
const FORMAT_1 = `
  CREATE TABLE head (
    format {integer} NOT NULL, seq {integer} NOT NULL, writes {integer} NOT NULL, floor {integer} NOT NULL,
    purged {integer} NOT NULL, retention_days {real} NOT NULL, space TEXT, generations {integer} NOT NULL
  );
  CREATE TABLE ops (
    seq {integer} PRIMARY KEY, token TEXT NOT NULL, kind TEXT NOT NULL, agent TEXT, at {integer} NOT NULL,
    snapshot {integer} NOT NULL, reads TEXT NOT NULL, ranges TEXT NOT NULL, writes {integer} NOT NULL,
    idempotency_key TEXT, result TEXT, retracted_by {integer}
  );
  CREATE UNIQUE INDEX ops_by_idempotency_key ON ops (idempotency_key) WHERE idempotency_key IS NOT NULL;
  CREATE TABLE versions (
    id {integer} PRIMARY KEY, key {key} NOT NULL, seq {integer} NOT NULL, previous {integer} NOT NULL,
    kind TEXT NOT NULL, agent TEXT, at {integer} NOT NULL, ordinal {integer}, created_at {integer},
    embeddable {integer} NOT NULL, voided {integer}, length {integer}, delta TEXT, text TEXT, value TEXT
  );
  CREATE UNIQUE INDEX versions_by_key ON versions (key, seq);
  CREATE INDEX versions_by_seq ON versions (seq);
  CREATE TABLE entries (ordinal {integer} PRIMARY KEY, key {key} NOT NULL UNIQUE, id {integer} NOT NULL);
  CREATE TABLE effects (
    seq {integer} NOT NULL, place {integer} NOT NULL, idempotency_key TEXT NOT NULL, name TEXT NOT NULL,
    pins TEXT NOT NULL, state TEXT NOT NULL, attempts {integer} NOT NULL, reason TEXT, holder TEXT,
    held_until {integer} NOT NULL, input TEXT NOT NULL, PRIMARY KEY (seq, place)
  );
  CREATE INDEX effects_pending ON effects (seq, place) WHERE state = 'pending';
  CREATE TABLE queue (ticket {integer} PRIMARY KEY, holder TEXT NOT NULL, expires {integer} NOT NULL, claim TEXT NOT NULL);
  INSERT INTO head VALUES (1, 0, 0, 0, 0, ${DEFAULT_RETENTION_DAYS}, NULL, 0);
`;

// In each table the long columns come last, since SQLite has to pass over them to reach any that follow.
const FORMAT_2_TABLES = `
  ALTER TABLE head ADD COLUMN store_id TEXT;
  ALTER TABLE head ADD COLUMN requires_token {integer} NOT NULL DEFAULT 0;
  CREATE TABLE scopes (
    scope {key} PRIMARY KEY, seq {integer} NOT NULL DEFAULT 0, writes {integer} NOT NULL DEFAULT 0,
    floor {integer} NOT NULL DEFAULT 0, purged {integer} NOT NULL DEFAULT 0, space TEXT,
    generations {integer} NOT NULL DEFAULT 0, building TEXT, epoch {integer} NOT NULL DEFAULT 0,
    maintained {integer} NOT NULL DEFAULT 0, swept {integer} NOT NULL DEFAULT 0, next_expiry {integer},
    leased_until {integer} NOT NULL DEFAULT 0, leases_granted {integer} NOT NULL DEFAULT 0,
    leases_released {integer} NOT NULL DEFAULT 0
  ) {clustered};
  CREATE TABLE scoped_ops (
    scope {key} NOT NULL, seq {integer} NOT NULL, token TEXT NOT NULL, kind TEXT NOT NULL, agent TEXT,
    at {integer} NOT NULL, snapshot {integer} NOT NULL, writes {integer} NOT NULL, retracted_by {integer},
    idempotency_key TEXT, request_hash TEXT, ranges TEXT NOT NULL, searches TEXT, reads TEXT NOT NULL, result TEXT,
    PRIMARY KEY (scope, seq)
  ) {clustered};
  CREATE TABLE scoped_versions (
    scope {key} NOT NULL, id {integer} NOT NULL, key {key} NOT NULL, seq {integer} NOT NULL, previous {integer} NOT NULL,
    kind TEXT NOT NULL, agent TEXT, at {integer} NOT NULL, ordinal {integer}, created_at {integer},
    embeddable {integer} NOT NULL, voided {integer}, expires {integer}, length {integer}, list_bytes {integer},
    list_field TEXT, text TEXT, delta TEXT, value TEXT, PRIMARY KEY (scope, id)
  );
  CREATE TABLE scoped_entries (
    scope {key} NOT NULL, key {key} NOT NULL, ordinal {integer} NOT NULL, id {integer} NOT NULL, expires {integer},
    PRIMARY KEY (scope, key)
  ) {clustered};
  CREATE TABLE scoped_effects (
    scope {key} NOT NULL, seq {integer} NOT NULL, place {integer} NOT NULL, idempotency_key TEXT NOT NULL,
    name TEXT NOT NULL, lane {key} NOT NULL DEFAULT '', state TEXT NOT NULL DEFAULT 'pending',
    attempts {integer} NOT NULL DEFAULT 0, holder TEXT, held_until {integer} NOT NULL DEFAULT 0, reason TEXT,
    pins TEXT NOT NULL, input TEXT NOT NULL, result TEXT, PRIMARY KEY (scope, seq, place)
  );
  CREATE TABLE unindexed (
    scope {key} NOT NULL, key {key} NOT NULL, is_deferred {integer} NOT NULL, PRIMARY KEY (scope, key)
  ) {clustered};
  CREATE TABLE leases (
    scope {key} NOT NULL, kind TEXT NOT NULL, name {key} NOT NULL, token {integer} NOT NULL, expires {integer} NOT NULL,
    details TEXT NOT NULL, PRIMARY KEY (scope, kind, name)
  );
  CREATE TABLE conflicts (
    scope {key} NOT NULL, id {integer} NOT NULL, at {integer} NOT NULL, details TEXT NOT NULL, PRIMARY KEY (scope, id)
  );
  CREATE TABLE tokens (
    id TEXT NOT NULL PRIMARY KEY, hash TEXT NOT NULL UNIQUE, agent TEXT NOT NULL, scope {key} NOT NULL,
    read_only {integer} NOT NULL, created_at {integer} NOT NULL, revoked_at {integer}
  );
`;

const OLD_OP = "seq, token, kind, agent, at, snapshot, reads, ranges, writes, idempotency_key, result, retracted_by";
const OLD_HEADER =
  "id, key, seq, previous, kind, agent, at, ordinal, created_at, embeddable, voided, length, delta, text";
const OLD_EFFECT = "seq, place, idempotency_key, name, pins, state, attempts, reason, holder, held_until, input";

// Format 1 has no index of keywords, so every key starts as one that the text index is behind on.
const FORMAT_2_ROWS = `
  INSERT INTO scopes (scope, seq, writes, floor, purged, space, generations)
    SELECT '', seq, writes, floor, purged, space, generations FROM head;
  INSERT INTO scoped_ops (scope, ${OLD_OP}) SELECT '', ${OLD_OP} FROM ops;
  INSERT INTO scoped_versions (scope, ${OLD_HEADER}, value) SELECT '', ${OLD_HEADER}, value FROM versions;
  INSERT INTO scoped_entries (scope, key, ordinal, id) SELECT '', key, ordinal, id FROM entries;
  INSERT INTO scoped_effects (scope, ${OLD_EFFECT}) SELECT '', ${OLD_EFFECT} FROM effects;
  INSERT INTO unindexed SELECT '', key, 0 FROM entries WHERE key >= '\x02';
  DROP TABLE ops; DROP TABLE versions; DROP TABLE entries; DROP TABLE effects; DROP TABLE queue;

  CREATE UNIQUE INDEX ops_by_idempotency_key ON scoped_ops (scope, idempotency_key) WHERE idempotency_key IS NOT NULL;
  CREATE UNIQUE INDEX versions_by_key ON scoped_versions (scope, key, seq);
  CREATE INDEX versions_by_seq ON scoped_versions (scope, seq);
  CREATE UNIQUE INDEX entries_by_ordinal ON scoped_entries (scope, ordinal);
  CREATE INDEX entries_by_expiry ON scoped_entries (scope, expires) WHERE expires IS NOT NULL;
  CREATE INDEX effects_pending ON scoped_effects (scope, lane, seq, place) WHERE state = 'pending';
`;

// A process of the release before may still have the store open. Its plain reads look at no format, so these views
// keep them to the default scope. A value that it would misread is not JSON there, and that read fails.
const FORMAT_1_VIEWS = `
  CREATE VIEW ops AS SELECT ${OLD_OP} FROM scoped_ops WHERE scope = '';
  CREATE VIEW effects AS SELECT ${OLD_EFFECT} FROM scoped_effects WHERE scope = '';
  CREATE VIEW versions AS SELECT ${OLD_HEADER}, CASE
    WHEN ordinal IS NOT NULL AND (expires IS NOT NULL OR value IS NULL AND list_bytes IS NOT NULL)
    THEN 'Upgrade noclobber' ELSE value END AS value FROM scoped_versions WHERE scope = '';
`;

export function* createStore(session: Session): Program<void> {
  yield* session.define(FORMAT_1);
  yield* session.createTextIndex();
  yield* migrate(session);
}

/** Throws for a format that this release cannot read. */
export function checkFormat<Row extends Pick<Head, "format">>(
  row: Row | undefined,
  location: string,
): asserts row is Row {
  if (row !== undefined && row.format > FORMAT)
    throw new NoclobberError(
      "unsupported_version",
      `${location} is in format ${row.format}, and this release reads up to ${FORMAT}. Upgrade noclobber.`,
    );
  if (row === undefined || !(row.format >= 1))
    throw new NoclobberError("store_corrupt", `${location} has no valid head. Restore it from a backup.`);
}

export function* readFormat(session: Session): Program<number> {
  const [head] = yield* session.all<Pick<Head, "format">>("SELECT format FROM {table head}");
  checkFormat(head, session.location);
  return head.format;
}

/** Run it in one transaction, as the only writer. It does nothing if another process has migrated the store meanwhile. */
export function* migrate(session: Session): Program<void> {
  if ((yield* readFormat(session)) === FORMAT) return;
  const [head] = yield* session.all<Pick<Head, "space" | "generations">>("SELECT space, generations FROM {table head}");
  const vectors = activeVectors(head ?? { space: null });
  // An unfinished `reembed` of format 1 cannot be resumed.
  if (head?.generations !== vectors?.generation)
    yield* session.define(`DROP TABLE IF EXISTS vectors_${Math.trunc(head?.generations ?? 0)}`);
  yield* session.define(FORMAT_2_TABLES);
  yield* session.define(FORMAT_2_ROWS);
  yield* session.define(FORMAT_1_VIEWS);
  yield* session.migrateToScopes(vectors);
  yield* session.all("UPDATE {table head} SET format = ?, store_id = ?", FORMAT, randomUUID());
}

/** The error for a write through a connection that found an older format, and may not migrate it. */
export function notMigrated(location: string): NoclobberError {
  return new NoclobberError(
    "cannot_access",
    `${location} is in an older format, which this connection may read but not migrate. To write, open it once as a user who may change the file, or on PostgreSQL's primary server as the role that owns its tables.`,
  );
}

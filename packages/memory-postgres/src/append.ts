// The function that appends a batch on the server, so that no client holds a scope's lock across a round trip.
import {
  activeVectors,
  type Batch,
  FORMAT,
  finalVersions,
  headAfter,
  keyBounds,
  type Precondition,
  searchedText,
  TOOL_PREFIX,
  unindexedRow,
  vectorTable,
} from "@noclobber/memory/internal";
import { textRow } from "./text.js";

/** A batch of more characters than this goes in several statements, under the lock. */
const MAX_BATCH_CHARS = 2 ** 22;
/** About how many characters of JSON a version takes beside its texts. */
const VERSION_OVERHEAD_CHARS = 256;

/**
 * `append_batch` locks the scope. Given a precondition, it returns null if any commit since the batch's base has
 * touched what the batch was decided on. Otherwise it renumbers the batch to follow the last commit, appends it, and
 * returns that last commit.
 *
 * This text is stored in the database, and so is a part of the stored format. The schema is an argument so that the
 * function still works after the schema is renamed. `pg_temp` is named last in the path because a temporary table of
 * the session would otherwise hide ours of the same name.
 */
export const CREATE_APPEND = `
  CREATE FUNCTION append_batch(schema_name text, scope_name text, precondition jsonb, batch jsonb) RETURNS bigint
  LANGUAGE plpgsql SET search_path = pg_catalog SET enable_seqscan = off SET plan_cache_mode = force_generic_plan SET jit = off
  AS $body$
  DECLARE
    base_seq bigint := batch->>'base_seq';
    base_writes bigint := batch->>'base_writes';
    present record;
    seq_shift bigint;
    id_shift bigint;
    last_id bigint;
    one text;
  BEGIN
    PERFORM set_config('search_path', quote_ident(schema_name) || ', pg_temp', true);
    IF precondition IS NOT NULL THEN
      PERFORM set_config('lock_timeout', precondition->>'lock_timeout', true);
      PERFORM set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off';
      IF (SELECT format FROM head) <> ${FORMAT} THEN RETURN NULL; END IF;
    END IF;
    SELECT * INTO present FROM scopes WHERE scope = scope_name FOR UPDATE;
    IF NOT FOUND THEN RETURN NULL; END IF;
    seq_shift := present.seq - base_seq;
    id_shift := present.writes - base_writes;
    last_id := present.writes + jsonb_array_length(batch->'versions');

    IF precondition IS NOT NULL THEN
      IF present.epoch <> (precondition->>'epoch')::bigint OR seq_shift < 0 OR present.floor > base_seq
        OR extract(epoch FROM clock_timestamp()) * 1000 >= (precondition->>'valid_until')::bigint
      THEN RETURN NULL; END IF;
      IF seq_shift > 0 AND (
        EXISTS (
          SELECT FROM scoped_versions v WHERE v.scope = scope_name AND v.seq > base_seq AND (
            precondition->'keys' ? v.key OR EXISTS (
              SELECT FROM jsonb_array_elements(precondition->'ranges') bounds
              WHERE v.key BETWEEN bounds->>0 AND bounds->>1)))
        OR EXISTS (
          SELECT FROM scoped_ops o
          WHERE o.scope = scope_name AND o.seq > base_seq AND precondition->'idempotency_keys' ? o.idempotency_key)
      ) THEN RETURN NULL; END IF;
    END IF;

    INSERT INTO scoped_ops (
      scope, seq, token, kind, agent, at, snapshot, writes, idempotency_key, request_hash, ranges, searches, reads, result)
    SELECT scope_name, seq + seq_shift, token, kind, agent, at, coalesce(snapshot, seq + seq_shift - 1), writes,
      idempotency_key, request_hash, ranges, searches, reads, result
    FROM jsonb_populate_recordset(NULL::scoped_ops, batch->'ops');

    INSERT INTO scoped_versions (
      scope, id, key, seq, previous, kind, agent, at, ordinal, created_at, embeddable, expires, list_bytes, list_field,
      text, delta, value)
    SELECT scope_name, id + id_shift, key, seq + seq_shift, previous + seq_shift * (previous > base_seq)::int, kind,
      agent, at, ordinal + id_shift * (ordinal > base_writes)::int, created_at, embeddable, expires, list_bytes,
      list_field, text, delta, value
    FROM jsonb_populate_recordset(NULL::scoped_versions, batch->'versions');

    FOR one IN SELECT jsonb_array_elements_text(batch->'deleted') LOOP
      DELETE FROM scoped_entries WHERE scope = scope_name AND key = one;
    END LOOP;
    INSERT INTO scoped_entries (scope, key, ordinal, id, expires)
    SELECT scope_name, key, ordinal + id_shift * (ordinal > base_writes)::int, id + id_shift, expires
    FROM jsonb_populate_recordset(NULL::scoped_entries, batch->'entries')
    ON CONFLICT (scope, key) DO UPDATE SET ordinal = excluded.ordinal, id = excluded.id, expires = excluded.expires;

    FOR one IN SELECT jsonb_array_elements_text(batch->'textless') LOOP
      DELETE FROM texts WHERE scope = scope_name AND key = one;
    END LOOP;
    INSERT INTO texts (scope, key, id, folded, words, keywords)
    SELECT scope_name, key, id + id_shift, folded, words, keywords
    FROM jsonb_populate_recordset(NULL::texts, batch->'texts')
    ON CONFLICT (scope, key) DO UPDATE
    SET id = excluded.id, folded = excluded.folded, words = excluded.words, keywords = excluded.keywords;
    IF batch->'unindexed' <> '[]' THEN
      INSERT INTO unindexed (scope, key, is_deferred)
      SELECT scope_name, key, is_deferred FROM jsonb_populate_recordset(NULL::unindexed, batch->'unindexed')
      ON CONFLICT DO NOTHING;
    END IF;

    IF batch->>'vector_table' IS NOT NULL THEN
      EXECUTE format(
        'INSERT INTO %1$I (scope, generation, id, weight, vector)
         SELECT $1, $2, id + $3, weight, vector FROM jsonb_populate_recordset(NULL::%1$I, $4)', batch->>'vector_table')
      USING scope_name, (batch->>'generation')::bigint, id_shift, batch->'vectors';
      EXECUTE format('UPDATE %I SET ended = $1 WHERE scope = $2 AND generation = $3 AND id = ANY($4)', batch->>'vector_table')
      USING last_id, scope_name, (batch->>'generation')::bigint, ARRAY(
        SELECT id::bigint + id_shift * (id::bigint > base_writes)::int FROM jsonb_array_elements_text(batch->'replaced') id);
    END IF;

    IF batch->'effects' <> '[]' THEN
      INSERT INTO scoped_effects (scope, seq, place, idempotency_key, name, lane, pins, input)
      SELECT scope_name, seq + seq_shift, place, idempotency_key, name, lane, pins, input
      FROM jsonb_populate_recordset(NULL::scoped_effects, batch->'effects');
    END IF;
    FOR one IN SELECT jsonb_array_elements_text(batch->'turns') LOOP
      DELETE FROM leases WHERE scope = scope_name AND kind = 'turn' AND name = one;
    END LOOP;

    UPDATE scopes SET seq = seq + jsonb_array_length(batch->'ops'), writes = last_id,
      next_expiry = least(next_expiry, (batch->>'next_expiry')::bigint),
      leases_released = leases_released + jsonb_array_length(batch->'turns')
    WHERE scope = scope_name;
    RETURN present.seq;
  END $body$`;

export const CALL_APPEND = "SELECT {table append_batch}(?, {scope}, ?, ?) AS after_seq";

export function vectorLiteral(vector: Float32Array): string {
  return `[${vector.join()}]`;
}

export function fitsOneCall({ ops, versions, vectors, effects }: Batch): boolean {
  const lengths = [
    ...ops.map(({ reads, result }) => reads.length + (result?.length ?? 0)),
    ...versions.map(
      ({ value, delta, text }) =>
        VERSION_OVERHEAD_CHARS + (value?.length ?? 0) + (delta?.length ?? 0) + (text?.length ?? 0),
    ),
    ...vectors.map(({ vector }) => vector.byteLength),
    ...effects.map(({ input, pins }) => input.length + pins.length),
  ];
  return lengths.reduce((sum, length) => sum + length, 0) <= MAX_BATCH_CHARS;
}

export function batchAsJson(scope: string, batch: Batch): string {
  const lastVersions = finalVersions(batch);
  const searchable = lastVersions.filter(({ key }) => !key.startsWith(TOOL_PREFIX));
  // An append that holds only its items leaves the list to be indexed later.
  const isPartial = ({ value, ordinal }: (typeof lastVersions)[number]): boolean => value === null && ordinal !== null;
  const documents = searchable
    .filter((version) => !isPartial(version))
    .map((version) => ({ ...version, text: searchedText(version.key, version) }));
  const vectors = batch.vectors.length + batch.replacedVectors.length === 0 ? null : activeVectors(batch.base);
  return JSON.stringify({
    base_seq: batch.base.seq,
    base_writes: batch.base.writes,
    next_expiry: headAfter(batch).next_expiry,
    ops: batch.ops,
    versions: batch.versions,
    entries: lastVersions
      .filter(({ ordinal }) => ordinal !== null)
      .map(({ key, ordinal, id, expires }) => ({ key, ordinal, id, expires })),
    deleted: lastVersions.filter(({ ordinal }) => ordinal === null).map(({ key }) => key),
    texts: documents.flatMap(({ key, id, text }) => (text === null ? [] : [textRow(scope, { key, id, text })])),
    textless: documents.filter(({ text }) => text === null).map(({ key }) => key),
    unindexed: searchable.filter(isPartial).map(unindexedRow),
    vector_table: vectors && vectorTable(vectors.dimensions),
    generation: vectors?.generation,
    vectors: batch.vectors.map(({ id, weight, vector }) => ({ id, weight, vector: vectorLiteral(vector) })),
    replaced: batch.replacedVectors,
    effects: batch.effects,
    turns: batch.finishedTurns,
  });
}

export function preconditionAsJson(batch: Batch, precondition: Precondition, lockTimeout: number): string {
  const asSet = (names: readonly string[]): object => Object.fromEntries(names.map((name) => [name, 0]));
  return JSON.stringify({
    epoch: batch.base.epoch,
    valid_until: precondition.validUntil,
    lock_timeout: lockTimeout,
    // The server finds a field of an object by bisection, and an item of a list only by going through them all.
    keys: asSet(precondition.keys),
    ranges: precondition.ranges.map(keyBounds),
    idempotency_keys: asSet(precondition.idempotencyKeys),
  });
}

// Gets a batch ready for some edits: their keys' old values and vectors, and a table for new vectors.
import { type Batch, keysNeedingValues, type LatestVersion, type VectorSource } from "../model/batch.js";
import { activeVectors, type Head } from "../model/head.js";
import { isAddition } from "../model/operators.js";
import { embeddedText, LATEST } from "../model/version.js";
import type { WriteSet } from "../model/write-set.js";
import type { Embedder, EmbeddingCache } from "../search/embedder.js";
import { beginGeneration, checkEmbedder, unembeddedTextError } from "../search/vectors.js";
import { appendBatch } from "../storage/append.js";
import { hasEmbeddable } from "../storage/entries.js";
import { updateHead } from "../storage/head.js";
import type { Session } from "../storage/port.js";
import type { Program } from "../storage/program.js";
import { vectorsById } from "../storage/vectors.js";
import { versionsAt } from "../storage/versions.js";

type Edits = WriteSet["edits"];

/** Whether any of the edits has text to embed. */
export function mayEmbed(edits: Edits): boolean {
  return edits.some(([key, edit]) =>
    embeddedText(key, isAddition(edit) ? { value: edit.delta, text: null } : edit.content),
  );
}

/** Adds to `latest` the values and vectors that appends and increments build on. */
export function* loadBaseValues(
  session: Session,
  head: Head,
  edits: Edits,
  latest: Map<string, LatestVersion>,
): Program<void> {
  for (const [key, version] of yield* versionsAt(session, keysNeedingValues(edits, latest, head), LATEST))
    latest.set(key, version);
  if (head.space === null) return;
  const lists = edits.flatMap(([key, { kind }]) => (kind === "append" ? (latest.get(key) ?? []) : []));
  const ids = lists.map(({ id }) => id);
  const vectors = yield* vectorsById(session, activeVectors(head), ids);
  for (const list of lists) latest.set(list.key, { ...list, embedding: vectors.get(list.id) });
}

/**
 * Gives a function that makes each writer's source of vectors. The source is null if the scope has no vectors and gets
 * none.
 */
export function* vectorSources(
  session: Session,
  head: Head,
  embedder: Embedder | null,
  edits: Edits,
): Program<(embeddings: EmbeddingCache) => VectorSource | null> {
  const generation = activeVectors(head);
  if (generation === null && embedder === null) return () => null;
  const hasUnembeddedText = generation === null && mayEmbed(edits) && (yield* hasEmbeddable(session, head));
  return (embeddings) => (requests) => {
    if (hasUnembeddedText) throw unembeddedTextError();
    if (generation !== null) checkEmbedder(generation, embedder);
    return embeddings.forCommit(requests);
  };
}

export function addsFirstVectors({ base, vectors }: Batch): boolean {
  return base.space === null && vectors.length > 0;
}

/** Appends a batch as the only writer, and returns the new head. A scope's first vectors decide its model. */
export function* writeBatch(session: Session, batch: Batch, embedder: Embedder | null): Program<Head> {
  if (!addsFirstVectors(batch)) return yield* appendBatch(session, batch);
  const generation = yield* beginGeneration(session, batch.base);
  const dimensions = batch.vectors[0]?.vector.length as number;
  const space = JSON.stringify({ generation, model: embedder?.model ?? null, dimensions, since: batch.base.seq });
  yield* session.createVectorTable(dimensions);
  yield* updateHead(session, { space });
  return yield* appendBatch(session, {
    ...batch,
    base: { ...batch.base, space, generations: generation, building: null },
  });
}

// Builds a new generation of vectors beside the one in use, and switches in one step. It goes on where an
// earlier run with the same model stopped.
import { BOOLEAN, checkOptions } from "@noclobber/errors";
import { NoclobberError } from "../errors.js";
import { activeVectors, type Head, type VectorGeneration } from "../model/head.js";
import { cosine } from "../model/matching.js";
import { embeddedText, type Version } from "../model/version.js";
import { type Embedder, TEXTS_PER_CALL } from "../search/embedder.js";
import { beginGeneration } from "../search/vectors.js";
import { countEmbeddableAfter, embeddableAfter } from "../storage/entries.js";
import { advanceEpoch, updateHead } from "../storage/head.js";
import type { Session } from "../storage/port.js";
import type { Program } from "../storage/program.js";
import {
  insertVectors,
  lastEmbedded,
  removeOutdatedVectors,
  removeVectors,
  removeVectorsById,
  type VectorRow,
  vectorsById,
} from "../storage/vectors.js";
import type { Store } from "../store.js";
import { LONG_RULES, type LongOptions, withInnerStores } from "./progress.js";

/** Options of `reembed`. */
export interface ReembedOptions extends LongOptions {
  /** Removes the vectors, and builds none. */
  drop?: boolean | undefined;
}

/** The least cosine between two embeddings of one text. Providers' answers vary in their last digits. */
const SAME_VECTOR_COSINE = 0.999;

function textToEmbed(row: Version): string {
  return embeddedText(row.key, row) as string;
}

/** How far an unfinished build has got. */
interface UnfinishedBuild {
  readonly space: VectorGeneration;
  /** The last version that it embedded, and that version's vector. */
  readonly last: Version;
  readonly vector: Float32Array;
}

function* readUnfinishedBuild(session: Session, head: Head): Program<UnfinishedBuild | null> {
  if (head.building === null) return null;
  const space: VectorGeneration = JSON.parse(head.building);
  const last = yield* lastEmbedded(session, space);
  const stored = last && (yield* vectorsById(session, space, [last.id])).get(last.id);
  return last && stored ? { space, last, vector: stored.vector } : null;
}

/** A model may have no name, or change behind one. So one text is embedded again, and must give the same vector. */
async function isSameModel(
  build: UnfinishedBuild,
  embedder: Embedder,
  signal: AbortSignal | undefined,
): Promise<boolean> {
  if (build.space.model !== embedder.model) return false;
  const [vector] = await embedder.embedTexts([textToEmbed(build.last)], signal);
  return vector?.length === build.vector.length && cosine(vector, build.vector) >= SAME_VECTOR_COSINE;
}

function* switchTo(session: Session, head: Head, space: VectorGeneration | null): Program<void> {
  const old = activeVectors(head);
  if (old !== null) yield* removeVectors(session, old);
  if (space !== null) yield* removeOutdatedVectors(session, space);
  yield* updateHead(session, { building: null, space: space && JSON.stringify({ ...space, since: head.seq }) });
  yield* advanceEpoch(session);
}

/** Stores a batch's vectors, and gives the next batch. With none left, it switches. */
function* storeBatch(session: Session, head: Head, space: VectorGeneration, rows: VectorRow[]): Program<Version[]> {
  if (head.generations !== space.generation)
    throw new NoclobberError(
      "reembed_interrupted",
      "Another reembed, or a purge, ended this one. Nothing was switched; run it again.",
    );
  // A run that shares this build has finished it. Or this one has, and the driver is running it again.
  if (activeVectors(head)?.generation === space.generation) return [];
  const ids = rows.map(({ id }) => id);
  yield* session.createVectorTable(space.dimensions);
  yield* updateHead(session, { building: JSON.stringify(space) });
  // The driver may run this twice, and another run may have stored the same batch.
  yield* removeVectorsById(session, space, ids);
  yield* insertVectors(session, space, rows);
  const next = yield* embeddableAfter(session, ids.at(-1) as number, TEXTS_PER_CALL);
  if (next.length === 0) yield* switchTo(session, head, space);
  return next;
}

/** Re-embeds one scope. `embeddedBefore` counts the texts of earlier scopes, and the result adds this scope's to it. */
async function reembedScope(
  store: Store,
  { drop, signal, onProgress }: ReembedOptions,
  embeddedBefore: number,
): Promise<number> {
  signal?.throwIfAborted();
  const embedder = store.embedder as Embedder;
  const unfinished = drop ? null : await store.read(readUnfinishedBuild);
  const resumable = unfinished !== null && (await isSameModel(unfinished, embedder, signal)) ? unfinished : null;
  const { generation, first, left } = await store.write(function* (session, head) {
    const resumed = head.building !== null && head.generations === resumable?.space.generation ? resumable : null;
    const after = resumed?.last.id ?? 0;
    const first = drop ? [] : yield* embeddableAfter(session, after, TEXTS_PER_CALL);
    const generation = resumed?.space.generation ?? (yield* beginGeneration(session, head));
    if (first.length === 0) yield* switchTo(session, head, resumed?.space ?? null);
    return { generation, first, left: yield* countEmbeddableAfter(session, after) };
  });

  let embedded = embeddedBefore;
  for (let batch = first; batch.length > 0; ) {
    const vectors = await embedder.embedTexts(batch.map(textToEmbed), signal);
    const space = { generation, model: embedder.model, dimensions: embedder.dimensions as number, since: 0 };
    const rows = batch.map(({ id }, index) => ({ id, vector: vectors[index] as Float32Array, weight: null }));
    batch = await store.write((session, head) => storeBatch(session, head, space, rows));
    embedded += rows.length;
    onProgress?.({ done: embedded, total: Math.max(embedded, embeddedBefore + left) });
  }
  await store.driver.warm(store.scope, signal);
  return embedded;
}

export async function reembed(outer: Store, options: ReembedOptions): Promise<{ embedded: number }> {
  checkOptions("reembed()", options, { ...LONG_RULES, drop: BOOLEAN });
  if (!options.drop && outer.embedder === null)
    throw new NoclobberError(
      "embedding_required",
      "reembed needs an embedder. Give one, or ask it to drop the vectors.",
    );
  let embedded = 0;
  for (const store of await withInnerStores(outer)) embedded = await reembedScope(store, options, embedded);
  return { embedded };
}

// Whether the caller's model is the one that made a scope's vectors, and how a new generation of them begins.
import { quote } from "@noclobber/text";
import { NoclobberError } from "../errors.js";
import type { Head, VectorGeneration } from "../model/head.js";
import { advanceEpoch, updateHead } from "../storage/head.js";
import type { Session } from "../storage/port.js";
import type { Program } from "../storage/program.js";
import { removeVectors } from "../storage/vectors.js";
import type { Embedder } from "./embedder.js";

const REMEDY = "reembed (memory.reembed(), or noclobber memory reembed)";

function describeModel({ model, dimensions }: { model: string | null; dimensions: number | undefined }): string {
  const size = dimensions === undefined ? "" : `${dimensions} dimensions`;
  return model === null ? size : `the model ${quote(model)}${size && `, with ${size}`}`;
}

export function checkEmbedder(vectors: VectorGeneration, embedder: Embedder | null): void {
  if (embedder === null) {
    throw new NoclobberError(
      "embedding_required",
      `The store has vectors of ${describeModel(vectors)}, and text without one would not be found. Open it with that embedder, or drop the vectors with ${REMEDY}.`,
    );
  }
  const { model, dimensions = vectors.dimensions } = embedder;
  if (dimensions === vectors.dimensions && (model === null || vectors.model === null || model === vectors.model))
    return;
  throw new NoclobberError(
    "embedding_mismatch",
    `The store has vectors of ${describeModel(vectors)}, but the embedder gives those of ${describeModel(embedder)}. Go back to the old model, or run ${REMEDY}.`,
  );
}

/**
 * The error for a scope that has text but no vectors. A scope can take up an embedder only while it has nothing to
 * embed.
 */
export function unembeddedTextError(): NoclobberError {
  return new NoclobberError(
    "embedding_mismatch",
    `The store has text that was written with no embedder. Run ${REMEDY}.`,
  );
}

/** Drops what an unfinished `reembed` has built, which ends it, and gives the next generation's number. */
export function* beginGeneration(session: Session, head: Head): Program<number> {
  if (head.building !== null) yield* removeVectors(session, JSON.parse(head.building));
  yield* updateHead(session, { generations: head.generations + 1, building: null });
  yield* advanceEpoch(session);
  return head.generations + 1;
}

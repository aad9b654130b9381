// Turns texts into unit vectors, with whichever embedder the caller has.
import { errorMessage, type OptionRule } from "@noclobber/errors";
import { pluralize } from "@noclobber/text";
import { unlessAborted } from "../abort.js";
import { hasCode, NoclobberError } from "../errors.js";
import type { SuppliedVector, VectorRequest } from "../model/batch.js";
import { isTooLarge, withRetries } from "./provider-errors.js";

type Vectors = readonly ArrayLike<number>[];
type Embedded = Vectors | { embeddings: Vectors };

/** A function from texts to their vectors, LangChain's `Embeddings`, or an embedding model of the AI SDK. */
export type Embed =
  | ((texts: string[], options: { signal: AbortSignal | undefined }) => Embedded | PromiseLike<Embedded>)
  | { embedDocuments(texts: string[]): PromiseLike<Vectors>; embedQuery?(text: string): PromiseLike<ArrayLike<number>> }
  | { doEmbed(options: { values: string[]; abortSignal?: AbortSignal }): PromiseLike<{ embeddings: Vectors }> };

/** The most that pgvector stores. */
export const MAX_DIMENSIONS = 16_000;
/** A batch of this many texts is within the limits of the common providers, even if each is as long as can be. */
export const TEXTS_PER_CALL = 32;
/** A text is not cut shorter than this. Every model takes such a text, so an objection to one has some other cause. */
const MIN_CUT_CHARS = 100;

export const EMBED: OptionRule = {
  expected: "a function from texts to vectors, or an object with embedDocuments() or doEmbed()",
  accepts: (value) =>
    [value, Object(value).embedDocuments, Object(value).doEmbed].some((call) => typeof call === "function"),
};

function embeddingFailed(problem: string, cause?: unknown): NoclobberError {
  return new NoclobberError("embedding_failed", `Embedding failed, so nothing was written: ${problem}`, { cause });
}

/** Checks a vector, and scales it to unit length. A vector of zeros has no direction, and stays as it is. */
function toUnitVector(vector: ArrayLike<number>): Float32Array {
  const isList = Array.isArray(vector) || ArrayBuffer.isView(vector);
  if (!isList || vector.length === 0 || vector.length > MAX_DIMENSIONS)
    throw embeddingFailed(`each vector must be a list of 1 to ${pluralize(MAX_DIMENSIONS, "number")}.`);
  let squares = 0;
  for (let index = 0; index < vector.length; index++)
    squares += typeof vector[index] === "number" ? (vector[index] as number) ** 2 : NaN;
  if (!Number.isFinite(squares)) throw embeddingFailed("a vector has something other than finite numbers.");
  const length = Math.sqrt(squares) || 1;
  const scaled = new Float32Array(vector.length);
  for (let index = 0; index < vector.length; index++) scaled[index] = (vector[index] as number) / length;
  return scaled;
}

type EmbedCall = (texts: string[]) => Promise<Embedded>;

/** The vectors of some texts, and what it took to have the provider accept them. */
interface FittedBatch {
  readonly vectors: Float32Array[];
  /** The largest batch that it accepted. */
  readonly largestBatch: number;
  readonly isShortened: boolean;
}

export class Embedder {
  readonly model: string | null;
  /** The vectors' length: as the caller gave it, or as the first vector showed. */
  dimensions: number | undefined;
  readonly #embed: Embed;
  #textsPerCall = TEXTS_PER_CALL;

  constructor(embed: Embed, model: string | undefined, dimensions: number | undefined) {
    const fields = Object(embed);
    this.model = [model, fields.modelId, fields.model].find((name) => typeof name === "string") ?? null;
    this.dimensions = dimensions;
    this.#embed = embed;
  }

  async embedTexts(texts: readonly string[], signal: AbortSignal | undefined): Promise<Float32Array[]> {
    const declaredLimit = (await Object(this.#embed).maxEmbeddingsPerCall) || Infinity;
    const vectors: Float32Array[] = [];
    while (vectors.length < texts.length) {
      const batch = texts.slice(vectors.length, vectors.length + Math.min(this.#textsPerCall, declaredLimit));
      const fitted = await this.#embedWithinLimits(batch, signal, (part) => this.#call(part, signal));
      // If splitting alone helped, the provider limits its batches, and will do so next time too.
      if (fitted.largestBatch < batch.length && !fitted.isShortened) this.#textsPerCall = fitted.largestBatch;
      vectors.push(...fitted.vectors);
    }
    return vectors;
  }

  async embedQuery(text: string, signal: AbortSignal | undefined): Promise<Float32Array> {
    const embed = this.#embed;
    const call: EmbedCall = async (texts) =>
      "embedQuery" in embed && embed.embedQuery
        ? [await embed.embedQuery(texts[0] as string)]
        : this.#call(texts, signal);
    return (await this.#embedWithinLimits([text], signal, call)).vectors[0] as Float32Array;
  }

  /**
   * Embeds the texts. While the provider finds them too large, it halves the batch, and in the end cuts a single text
   * in half.
   */
  async #embedWithinLimits(texts: string[], signal: AbortSignal | undefined, call: EmbedCall): Promise<FittedBatch> {
    try {
      const vectors = await this.#callAndCheck(texts.length, signal, () => call(texts));
      return { vectors, largestBatch: texts.length, isShortened: false };
    } catch (error) {
      if (!hasCode(error, "embedding_failed") || !isTooLarge(error.cause)) throw error;
      if (texts.length === 1) {
        const text = texts[0] as string;
        if (text.length <= MIN_CUT_CHARS) throw error;
        const half = text.slice(0, text.length / 2).toWellFormed();
        return { ...(await this.#embedWithinLimits([half], signal, call)), isShortened: true };
      }
      const middle = Math.ceil(texts.length / 2);
      const first = await this.#embedWithinLimits(texts.slice(0, middle), signal, call);
      const second = await this.#embedWithinLimits(texts.slice(middle), signal, call);
      return {
        vectors: [...first.vectors, ...second.vectors],
        largestBatch: Math.max(first.largestBatch, second.largestBatch),
        isShortened: first.isShortened || second.isShortened,
      };
    }
  }

  async #call(texts: string[], signal: AbortSignal | undefined): Promise<Embedded> {
    const embed = this.#embed;
    if (typeof embed === "function") return embed(texts, { signal });
    if ("embedDocuments" in embed) return embed.embedDocuments(texts);
    return embed.doEmbed({ values: texts, ...(signal && { abortSignal: signal }) });
  }

  /**
   * Calls the provider, with retries, and checks its answer. It stops waiting once `signal` aborts, even if the
   * provider ignores that.
   */
  async #callAndCheck(
    expectedCount: number,
    signal: AbortSignal | undefined,
    call: () => Promise<Embedded>,
  ): Promise<Float32Array[]> {
    signal?.throwIfAborted();
    // LangChain's embedders retry by themselves.
    const calling = "embedDocuments" in this.#embed ? call() : withRetries(call, signal);
    const answer = await unlessAborted(calling, signal).catch((error) => {
      signal?.throwIfAborted();
      throw embeddingFailed(errorMessage(error), error);
    });
    const list: unknown = Object(answer).embeddings ?? answer;
    if (!Array.isArray(list) || list.length !== expectedCount)
      throw embeddingFailed(
        `embed was given a list of ${pluralize(expectedCount, "text")}, and must return a list of as many vectors.`,
      );
    const vectors = list.map(toUnitVector);
    for (const { length } of vectors) {
      this.dimensions ??= length;
      if (length !== this.dimensions)
        throw embeddingFailed(`a vector has ${length} dimensions, where ${this.dimensions} are due.`);
    }
    return vectors;
  }
}

/** Thrown to end a program that lacks vectors, so that no lock is held while a model is asked for them. */
export class MissingVectors {
  readonly texts: readonly string[];

  constructor(texts: readonly string[]) {
    this.texts = texts;
  }
}

/** The vectors that one transaction has needed so far, by text. */
export class EmbeddingCache {
  readonly embedder: Embedder | null;
  readonly #vectors = new Map<string, Float32Array>();
  /** For each short list that the transaction appends to, the first text that a vector was asked for. */
  readonly #firstListTexts = new Map<string, string>();
  /** The keys of the lists that were given an estimate: the vector of an earlier state of the list. */
  readonly estimatedLists = new Set<string>();

  constructor(embedder: Embedder | null) {
    this.embedder = embedder;
  }

  /**
   * Gives the texts' vectors, or throws `MissingVectors`. Call it inside `withEmbeddings`, which then embeds them and
   * runs it again.
   */
  get(texts: readonly string[]): Float32Array[] {
    const missing = texts.filter((text) => !this.#vectors.has(text));
    if (missing.length > 0) throw new MissingVectors([...new Set(missing)]);
    return texts.map((text) => this.#vectors.get(text) as Float32Array);
  }

  /**
   * Like `get`, but a list that has changed since it was embedded is not embedded again. If it were, many writers
   * appending at once would keep each other from ever committing.
   */
  forCommit(requests: readonly VectorRequest[]): SuppliedVector[] {
    const texts = requests.map(({ text, list }) => {
      if (list === null || this.#vectors.has(text)) return text;
      const first = this.#firstListTexts.get(list) ?? text;
      this.#firstListTexts.set(list, first);
      if (first !== text) this.estimatedLists.add(list);
      return first;
    });
    return this.get(texts).map((vector, index) => ({ vector, isEstimate: texts[index] !== requests[index]?.text }));
  }

  async add(texts: readonly string[], signal: AbortSignal | undefined): Promise<void> {
    const vectors = await (this.embedder as Embedder).embedTexts(texts, signal);
    for (const [index, text] of texts.entries()) this.#vectors.set(text, vectors[index] as Float32Array);
  }
}

/** Runs `action`. Each time it throws `MissingVectors`, embeds those texts and runs it again. */
export async function withEmbeddings<Value>(
  embeddings: EmbeddingCache,
  signal: AbortSignal | undefined,
  action: () => Promise<Value>,
): Promise<Value> {
  for (;;) {
    signal?.throwIfAborted();
    try {
      return await action();
    } catch (error) {
      if (!(error instanceof MissingVectors)) throw error;
      await embeddings.add(error.texts, signal);
    }
  }
}

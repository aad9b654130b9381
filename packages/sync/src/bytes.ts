// Hashes, gathers and regroups streams of bytes.
import { createHash } from "node:crypto";
import { changedError } from "./errors.js";
import type { Bytes, FileEntry } from "./side.js";

export function shortHash(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 16);
}

/** The SHA-256 of a stream, in hex. `onChunk` may throw to stop the read. */
export async function hashOf(bytes: Bytes, onChunk?: () => void): Promise<string> {
  const hash = createHash("sha256");
  for await (const chunk of bytes) {
    hash.update(chunk);
    onChunk?.();
  }
  return hash.digest("hex");
}

/**
 * Passes a file's bytes on, and hashes them. It holds the last chunk back until the source has ended at the listed
 * size, so that a receiver never gets a complete copy of a file that changed.
 */
export class HashingStream implements AsyncIterable<Uint8Array> {
  /** The hash is empty until all the bytes have passed. */
  hash = "";
  /** If this is set before the bytes pass, they are gathered in it. */
  chunks: Uint8Array[] | undefined;
  readonly #source: Bytes;
  readonly #file: FileEntry;
  readonly #onBytes: (count: number) => void;

  constructor(source: Bytes, file: FileEntry, onBytes: (count: number) => void) {
    this.#source = source;
    this.#file = file;
    this.#onBytes = onBytes;
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Uint8Array> {
    const hash = createHash("sha256");
    let previousChunk: Uint8Array | undefined;
    let bytesLeft = this.#file.size;
    for await (const chunk of this.#source) {
      bytesLeft -= chunk.length;
      if (bytesLeft < 0) break;
      if (chunk.length === 0) continue;
      if (previousChunk !== undefined) yield previousChunk;
      previousChunk = chunk;
      hash.update(chunk);
      this.chunks?.push(chunk);
      this.#onBytes(chunk.length);
    }
    if (bytesLeft !== 0) throw changedError(this.#file.name);
    this.hash = hash.digest("hex");
    if (previousChunk !== undefined) yield previousChunk;
  }
}

export async function collectBytes(bytes: Bytes): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  for await (const chunk of bytes) chunks.push(chunk);
  return Buffer.concat(chunks);
}

/** Regroups bytes into parts of `size`, and a last one that may be shorter. An empty stream gives one empty part. */
export async function* splitIntoParts(bytes: Bytes, size: number): AsyncGenerator<Buffer> {
  let chunks: Uint8Array[] = [];
  let length = 0;
  let isFirst = true;
  for await (const chunk of bytes) {
    chunks.push(chunk);
    length += chunk.length;
    while (length >= size) {
      const buffered = Buffer.concat(chunks);
      chunks = [buffered.subarray(size)];
      length -= size;
      isFirst = false;
      yield buffered.subarray(0, size);
    }
  }
  if (length > 0 || isFirst) yield Buffer.concat(chunks);
}

// The code that split.ts shares with its worker, tail-main.ts.
import { readSync } from "node:fs";
import type { TailStart } from "@noclobber/anomaly/internal";

const CHUNK_BYTES = 2 ** 16;

/** The `workerData` of the thread that reads a file's tail. */
export interface TailJob extends Omit<TailStart, "line"> {
  readonly name: string;
  /** Both threads read through one descriptor, so that they see the same file even if it is replaced. */
  readonly descriptor: number;
  /** The byte at which the tail starts, which is the start of a line. */
  readonly offset: number;
}

/** Reads a range of a file's bytes. The chunks share one buffer, so each is overwritten by the next. */
export function* readRange(descriptor: number, from: number, to: number): Generator<Buffer> {
  const buffer = Buffer.alloc(CHUNK_BYTES);
  for (let position = from; position < to; ) {
    const length = readSync(descriptor, buffer, 0, Math.min(CHUNK_BYTES, to - position), position);
    if (length === 0) return;
    position += length;
    yield buffer.subarray(0, length);
  }
}

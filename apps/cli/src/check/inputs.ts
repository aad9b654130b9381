import { createReadStream, fstatSync, type Stats } from "node:fs";
import { open, stat } from "node:fs/promises";
import { addAbortSignal, type Readable } from "node:stream";
import { setTimeout as delay } from "node:timers/promises";
import type { TraceSource } from "@noclobber/anomaly";
import { NoclobberError } from "@noclobber/errors";
import { fileError } from "../errors.js";

const CHUNK_BYTES = 2 ** 16;
/** A growing file is polled, which works on every file system. To a person, this delay seems immediate. */
const POLL_MS = 100;

/** A trace file, or standard input. */
export interface Input {
  readonly path: string;
  readonly name: string;
  readonly stats: Stats;
}

export function isSameFile(a: Stats, b: Stats): boolean {
  return a.ino !== 0 && a.ino === b.ino && a.dev === b.dev;
}

/** Looks at every input before any is read, so that a mistyped last name fails at once. */
export async function statInputs(paths: readonly string[]): Promise<Input[]> {
  const inputs: Input[] = [];
  for (const path of paths) {
    const name = path === "-" ? "stdin" : path;
    const stats =
      path === "-" ? fstatSync(0) : await stat(path).catch((error) => Promise.reject(fileError(error, "read", path)));
    if (stats.isDirectory())
      throw new NoclobberError("cannot_read", `${name} is a folder. Name the trace files in it.`);
    if (inputs.some((input) => isSameFile(input.stats, stats)))
      throw new NoclobberError("bad_usage", `${name} is given twice. Name each file once.`);
    inputs.push({ path, name, stats });
  }
  return inputs;
}

function openStream({ path }: Input): Readable {
  return path === "-" ? process.stdin : createReadStream(path, { highWaterMark: CHUNK_BYTES });
}

/** Names a stream of chunks after its input, and turns a failed read into an error for the user. */
export function toSource({ name }: Input, read: () => AsyncIterable<Uint8Array> | Iterable<Uint8Array>): TraceSource {
  async function* chunks(): AsyncGenerator<Uint8Array> {
    try {
      yield* read();
    } catch (error) {
      throw fileError(error, "read", name);
    }
  }
  return { name, chunks: chunks() };
}

/** An input from its start to its end. */
export function wholeSource(input: Input): TraceSource {
  return toSource(input, () => openStream(input));
}

/** An input as it grows. When `signal` aborts, a file ends with what it holds by then, and a pipe throws. */
export function growingSource(input: Input, signal: AbortSignal): TraceSource {
  const isFile = input.path !== "-" && input.stats.isFile();
  return toSource(input, () => (isFile ? pollFile(input, signal) : addAbortSignal(signal, openStream(input))));
}

async function* pollFile({ path, stats }: Input, signal: AbortSignal): AsyncGenerator<Uint8Array> {
  const file = await open(path);
  const buffer = new Uint8Array(CHUNK_BYTES);
  try {
    let end = Number.POSITIVE_INFINITY;
    for (let position = 0; position < end; ) {
      const { bytesRead } = await file.read(buffer, 0, buffer.length, position);
      position += bytesRead;
      if (bytesRead > 0) yield buffer.subarray(0, bytesRead);
      else await delay(POLL_MS);
      const current = await stat(path);
      if (current.size < position || current.ino !== stats.ino) {
        throw new NoclobberError(
          "trace_replaced",
          `${path} was cut short or replaced while it was followed. Start the check again.`,
        );
      }
      if (signal.aborted) end = Math.min(end, current.size);
    }
  } finally {
    await file.close();
  }
}

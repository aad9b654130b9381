// Reads a large trace file on two threads: this one takes its head, and a worker (tail-main.ts) takes its tail.
import { once } from "node:events";
import { closeSync, openSync } from "node:fs";
import { availableParallelism } from "node:os";
import { Worker } from "node:worker_threads";
import type { TraceSource } from "@noclobber/anomaly";
import type { SplitSource, TailStart } from "@noclobber/anomaly/internal";
import { fileError } from "../errors.js";
import { type Input, toSource, wholeSource } from "./inputs.js";
import { readRange, type TailJob } from "./tail-job.js";

/** A smaller file is read in less time than a thread takes to start and warm up. */
const MIN_BYTES_TO_SPLIT = 24 * 2 ** 20;
/** The head is a little over half of the file, because the worker starts later and must count the head's lines first. */
const HEAD_SHARE = 0.53;

/** Where the first line after the head's share starts. Null if no line ends near there. */
function findTailOffset(descriptor: number, size: number): number | null {
  const from = Math.floor(HEAD_SHARE * size);
  const [chunk] = readRange(descriptor, from, size);
  const lineEnd = chunk?.indexOf("\n") ?? -1;
  return lineEnd === -1 ? null : from + lineEnd + 1;
}

function withReadError<Value>(name: string, action: () => Value): Value {
  try {
    return action();
  } catch (error) {
    throw fileError(error, "read", name);
  }
}

function* splitSource(input: Input, start: Omit<TailStart, "line">): Generator<TraceSource | SplitSource> {
  const { name, path, stats } = input;
  const descriptor = withReadError(name, () => openSync(path, "r"));
  let worker: Worker | undefined;
  try {
    const offset = withReadError(name, () => findTailOffset(descriptor, stats.size));
    if (offset === null) {
      yield wholeSource(input);
      return;
    }
    const workerData: TailJob = { ...start, name, descriptor, offset };
    worker = new Worker(new URL("./tail-main.js", import.meta.url), { workerData, execArgv: [] });
    // If the worker fails for any reason, the result is null. This thread then reads the tail, and reports any fault in it.
    const tail = once(worker, "message").then(
      ([message]) => message,
      () => null,
    );
    const rangeSource = (from: number, to: number): TraceSource =>
      toSource(input, () => readRange(descriptor, from, to));
    const readTailHere = (): TraceSource["chunks"] => {
      void worker?.terminate();
      return rangeSource(offset, Infinity).chunks;
    };
    yield { ...rangeSource(0, offset), rest: { bytes: stats.size - offset, tail: () => tail, chunks: readTailHere } };
  } finally {
    if (worker === undefined) closeSync(descriptor);
    else void worker.terminate().then(() => closeSync(descriptor));
  }
}

/** Each input as a source, with a large file split in two. */
export function* openSources(
  inputs: readonly Input[],
  model: TailStart["model"],
): Generator<TraceSource | SplitSource> {
  for (const input of inputs) {
    const isLarge = input.path !== "-" && input.stats.isFile() && input.stats.size >= MIN_BYTES_TO_SPLIT;
    if (isLarge && availableParallelism() > 1) yield* splitSource(input, { model, firstSource: inputs[0]?.name });
    else yield wholeSource(input);
  }
}

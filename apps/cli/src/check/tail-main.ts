// The thread that reads the second half of a large trace file.
import { parentPort, workerData } from "node:worker_threads";
import { readTail } from "@noclobber/anomaly/internal";
import { readRange, type TailJob } from "./tail-job.js";

const LINE_FEED = 0x0a;

function countLines(chunks: Iterable<Buffer>): number {
  let lines = 0;
  for (const chunk of chunks) {
    for (let index = chunk.indexOf(LINE_FEED); index !== -1; index = chunk.indexOf(LINE_FEED, index + 1)) lines++;
  }
  return lines;
}

/** The memory of the typed arrays in a value, which can be handed over without a copy. */
function findTransferables(value: unknown): ArrayBuffer[] {
  if (ArrayBuffer.isView(value)) return value.buffer instanceof ArrayBuffer ? [value.buffer] : [];
  const isPlainObject = typeof value === "object" && value?.constructor === Object;
  return isPlainObject ? Object.values(value).flatMap(findTransferables) : [];
}

const { name, descriptor, offset, ...start }: TailJob = workerData;
const line = 1 + countLines(readRange(descriptor, 0, offset));
const tail = await readTail({ name, chunks: readRange(descriptor, offset, Infinity) }, { ...start, line });
parentPort?.postMessage(tail, findTransferables(tail));

// Times searches in reader threads, in short bursts: alone, beside another reader, and beside a writer.
// The readers run this same file.
import { once } from "node:events";
import { isMainThread, parentPort, Worker, workerData } from "node:worker_threads";
import { type Handle, VectorIndex } from "@noclobber/vector-index";
import { median } from "../report.js";
import { sized } from "../size.js";
import { type Dataset, splitRows } from "./datasets.js";
import { K } from "./engines.js";

const EF = 40;
const BURST_MS = 500;
const ROUNDS = sized(3, 15);

interface Burst {
  readonly perSecond: number;
  readonly p99: number;
}

/** A reader's thread: for each message, it searches for a burst and answers with how that went. */
async function serve({ handle, queries }: { handle: Handle; queries: Float32Array }): Promise<void> {
  const index = await VectorIndex.attach(handle);
  const rows = splitRows(queries, index.dimensions);
  let next = Math.floor(Math.random() * rows.length);
  parentPort?.on("message", () => {
    const latencies: number[] = [];
    const start = performance.now();
    let now = start;
    while (now < start + BURST_MS) {
      index.search(rows[next++ % rows.length]!, K, { ef: EF });
      latencies.push(performance.now() - now);
      now += latencies.at(-1)!;
    }
    const p99 = latencies.sort((a, b) => a - b)[Math.floor(0.99 * latencies.length)]!;
    parentPort?.postMessage({ perSecond: (1000 * latencies.length) / (now - start), p99 } satisfies Burst);
  });
}

async function runBurst(reader: Worker): Promise<Burst> {
  reader.postMessage("go");
  return (await once(reader, "message"))[0];
}

/** Inserts for the length of one burst, and returns how many inserts a second it made. */
function insertForOneBurst(index: VectorIndex, { vectors, dimensions }: Dataset): number {
  const first = index.size;
  const end = performance.now() + BURST_MS;
  const blend = new Float32Array(dimensions);
  const count = vectors.length / dimensions;
  let id = first;
  for (; performance.now() < end; id++) {
    // Part way from a stored vector to another, so that it is new and like the rest.
    const offset = ((7919 * id) % count) * dimensions;
    const otherOffset = (id % (count - 1)) * dimensions;
    for (let axis = 0; axis < dimensions; axis++)
      blend[axis] = 0.7 * vectors[offset + axis]! + 0.3 * vectors[otherOffset + axis]!;
    index.upsert(id, blend);
  }
  return (1000 * (id - first)) / BURST_MS;
}

/** Medians over the rounds. Each ratio is of two bursts that ran one after the other. */
export type Sharing = Record<"twoReaders" | "idleP99" | "busyP99" | "p99Ratio" | "inserts", number>;

export async function measureSharing(index: VectorIndex, dataset: Dataset): Promise<Sharing> {
  const start = (): Worker =>
    new Worker(new URL(import.meta.url), { workerData: { handle: index.share(), queries: dataset.queries } });
  const first = start();
  const second = start();
  await Promise.all([runBurst(first), runBurst(second)]);
  const rounds: Sharing[] = [];
  for (let round = 0; round < ROUNDS; round++) {
    const pair = await Promise.all([runBurst(first), runBurst(second)]);
    const idle = await runBurst(first);
    const searching = runBurst(first);
    const inserts = insertForOneBurst(index, dataset);
    const busy = await searching;
    const twoReaders = (pair[0].perSecond + pair[1].perSecond) / idle.perSecond;
    rounds.push({ twoReaders, idleP99: idle.p99, busyP99: busy.p99, p99Ratio: busy.p99 / idle.p99, inserts });
  }
  await Promise.all([first.terminate(), second.terminate()]);
  const names = Object.keys(rounds[0]!) as (keyof Sharing)[];
  return Object.fromEntries(names.map((name) => [name, median(rounds.map((round) => round[name]))])) as Sharing;
}

if (!isMainThread) await serve(workerData);

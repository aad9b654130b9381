// How the threads of a bulk build share out a batch.
import type { Attachment, Shared } from "./attachment.js";
import { THREAD_WORDS } from "./thread-table.js";
import { DRAFT } from "./wasm.js";

/**
 * The indexes of the two shared counters: how many of the batch's nodes no thread has claimed, and how many are
 * planned.
 */
export const UNCLAIMED = 0;
export const PLANNED = 1;

/** What a planner's thread is started with. */
export interface PlannerJob {
  readonly shared: Shared;
  readonly counters: Int32Array;
}

/** Claims and plans the batch's nodes, one at a time, until none is left. */
export function planUnclaimed({ graph, threads }: Attachment, counters: Int32Array): void {
  for (
    let unclaimed = Atomics.load(counters, UNCLAIMED);
    unclaimed > 0;
    unclaimed = Atomics.load(counters, UNCLAIMED)
  ) {
    if (Atomics.compareExchange(counters, UNCLAIMED, unclaimed, unclaimed - 1) !== unclaimed) continue;
    threads.heap.refresh();
    graph.on(DRAFT).plan(unclaimed - 1);
    Atomics.add(counters, PLANNED, 1);
  }
}

/** A worker's main loop, which runs until its thread is terminated. */
export function servePlans(attachment: Attachment, counters: Int32Array): never {
  const { threads } = attachment;
  const planning = threads.self + THREAD_WORDS.planning;
  for (;;) {
    Atomics.wait(counters, UNCLAIMED, 0);
    threads.refillWaiters();
    Atomics.store(threads.heap.words, planning, 1);
    planUnclaimed(attachment, counters);
    Atomics.store(threads.heap.words, planning, 0);
    Atomics.notify(threads.heap.words, planning);
  }
}

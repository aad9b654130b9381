// Does at once the sweeping and pruning that commits do a little at a time.
import { setImmediate } from "node:timers/promises";
import { checkOptions } from "@noclobber/errors";
import { done } from "../storage/program.js";
import type { Store } from "../store.js";
import { KEYS_PER_STEP, OPS_PER_STEP, pruneBatch, sweepBatch } from "./maintenance.js";
import { LONG_RULES, type LongOptions, withInnerStores } from "./progress.js";

export async function prune(outer: Store, options: LongOptions): Promise<{ ops: number }> {
  checkOptions("prune()", options, LONG_RULES);
  const { signal, onProgress } = options;
  const stores = await withInnerStores(outer);
  let total = 0;
  for (const store of stores) total += await store.read((_, head) => done(head.seq - head.floor));
  let ops = 0;
  for (const store of stores) {
    let hasMore = true;
    while (hasMore) {
      signal?.throwIfAborted();
      const swept = await store.write(sweepBatch);
      const dropped = await store.write(pruneBatch);
      ops += dropped;
      onProgress?.({ done: ops, total: Math.max(ops, total) });
      hasMore = swept === KEYS_PER_STEP || dropped === OPS_PER_STEP;
      await setImmediate();
    }
  }
  return { ops };
}

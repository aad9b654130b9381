// Catches the text index up with the commits.
import { setImmediate } from "node:timers/promises";
import { hasCode } from "../errors.js";
import { batchesOf, LATEST, searchedText, VALUES_PER_BATCH } from "../model/version.js";
import type { Document, Session } from "../storage/port.js";
import type { Program } from "../storage/program.js";
import { markIndexed, unindexedAmong } from "../storage/unindexed.js";
import { versionsAt } from "../storage/versions.js";
import type { Store } from "../store.js";

const KEYS_PER_WRITE = 512;
/** A search waits no longer than this for the write lock. It then reads the unindexed keys itself. */
const LOCK_WAIT_MS = 100;

/** Thrown to end a search that found the index behind, so that the index can catch up first. */
export class IndexBehind {
  readonly keys: readonly string[];

  constructor(keys: readonly string[]) {
    this.keys = keys;
  }
}

/** Brings the text index up to date for these keys. Call it as the scope's only writer. */
export function* indexKeys(session: Session, allKeys: readonly string[]): Program<void> {
  for (const keys of batchesOf(allKeys, VALUES_PER_BATCH)) {
    const documents: Document[] = [];
    const removed = new Set(keys);
    for (const version of (yield* versionsAt(session, keys, LATEST)).values()) {
      const text = searchedText(version.key, version);
      if (text === null) continue;
      documents.push({ key: version.key, id: version.id, text });
      removed.delete(version.key);
    }
    yield* session.index(documents, [...removed]);
    yield* markIndexed(session, keys);
  }
}

async function catchUp(store: Store, allKeys: readonly string[], signal: AbortSignal | undefined): Promise<void> {
  for (const keys of batchesOf(allKeys, KEYS_PER_WRITE)) {
    const options = { isDisposable: true, deadline: performance.now() + LOCK_WAIT_MS };
    await store.write(function* (session) {
      yield* indexKeys(session, yield* unindexedAmong(session, keys));
    }, options);
    if (keys.length === KEYS_PER_WRITE) await setImmediate();
    signal?.throwIfAborted();
  }
}

/**
 * Runs a search. If it throws `IndexBehind`, tries to catch the index up, and runs it again with `mayScanUnindexed`.
 * The hits are the same whether or not the catching up succeeds.
 */
export async function withIndexCaughtUp<Value>(
  store: Store,
  signal: AbortSignal | undefined,
  search: (mayScanUnindexed: boolean) => Promise<Value>,
): Promise<Value> {
  try {
    return await search(false);
  } catch (error) {
    if (!(error instanceof IndexBehind)) throw error;
    await catchUp(store, error.keys, signal).catch((failure) => {
      if (!hasCode(failure, "store_locked", "cannot_access", "disk_full", "commit_unknown")) throw failure;
    });
    return search(true);
  }
}

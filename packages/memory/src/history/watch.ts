// Follows the commits of every process by reading the table of versions in order, so that it misses no change and
// repeats none.

import { setImmediate } from "node:timers/promises";
import { CALLBACK, checkOptions } from "@noclobber/errors";
import { hasCode, invalidValue, isUnavailable } from "../errors.js";
import { checkPrefix } from "../keys.js";
import type { Head } from "../model/head.js";
import { VALUES_PER_BATCH, type Version } from "../model/version.js";
import { POSITIVE_INT32, PREFIX, VERSION } from "../option-rules.js";
import { readHead } from "../storage/head.js";
import type { Session } from "../storage/port.js";
import type { Program } from "../storage/program.js";
import { firstIdAfter, versionsAfter } from "../storage/versions.js";
import type { Store } from "../store.js";
import type { Json } from "../values.js";
import { type Change, toChange } from "./changes.js";
import { checkRetained } from "./trace.js";

/** Options of `watch`. */
export interface WatchOptions<Value = Json> {
  /** Called for each change, in the order of commits. The next waits for a promise that it returns. */
  onChange(change: Change<Value>): unknown;
  /** Called with the error that ended the watch. Without it, that is an unhandled rejection. */
  onError?: ((error: unknown) => void) | undefined;
  /** Only keys that start with it. Purges come whatever it is, since their keys are no longer known. */
  prefix?: string | undefined;
  /** Starts after this version, which the store must have reached. Default: now. */
  since?: number | undefined;
  /** How many milliseconds pass between looks. Default 50. */
  interval?: number | undefined;
}

/** A running watch. */
export interface Watcher {
  close(): void;
}

const RULES = {
  onChange: CALLBACK,
  onError: CALLBACK,
  prefix: PREFIX,
  since: VERSION,
  interval: POSITIVE_INT32,
} as const;

/**
 * How far a watcher has got. It has been given all changes up to the commit `seq`, and those of later commits up to the
 * version `id`.
 */
interface WatchCursor {
  readonly seq: number;
  readonly id: number;
}

interface ChangePage {
  readonly rows: Version[];
  readonly next: WatchCursor;
}

const DEFAULT_INTERVAL_MS = 50;

function* changesAfter(session: Session, head: Head, prefix: string, cursor: WatchCursor): Program<ChangePage> {
  checkRetained(head, cursor.seq);
  if (head.seq <= cursor.seq) return { rows: [], next: cursor };
  const firstId = (yield* firstIdAfter(session, cursor.seq)) ?? head.writes + 1;
  const rows = yield* versionsAfter(session, Math.max(cursor.id, firstId - 1), { prefix }, VALUES_PER_BATCH);
  const last = rows[VALUES_PER_BATCH - 1];
  // A full page may end in the middle of a commit.
  const next = last === undefined ? { seq: head.seq, id: head.writes } : { seq: last.seq - 1, id: last.id };
  return { rows, next };
}

export async function watch<Value>(store: Store, options: WatchOptions<Value>): Promise<Watcher> {
  checkOptions("watch()", options, RULES);
  const { onChange, onError, interval = DEFAULT_INTERVAL_MS } = options;
  if (onChange === undefined) throw invalidValue("invalid_option", "onChange", "a function", onChange);
  const prefix = checkPrefix(options.prefix ?? "");
  const head = await store.readCommitted(readHead);
  let cursor = { seq: options.since ?? head.seq, id: 0 };
  checkRetained(head, cursor.seq);

  const closing = new AbortController();
  const readPage = (): Promise<ChangePage> =>
    store
      .read((session, currentHead) => changesAfter(session, currentHead, prefix, cursor))
      .catch((error) => (isUnavailable(error) ? { rows: [], next: cursor } : Promise.reject(error)));
  const follow = async (): Promise<void> => {
    for (;;) {
      const { rows, next } = await readPage();
      cursor = next;
      for (const row of rows) {
        closing.signal.throwIfAborted();
        await onChange(toChange(row));
      }
      if (rows.length === VALUES_PER_BATCH) await setImmediate();
      else await store.waitUntil(({ seq }) => seq !== cursor.seq, { interval, signal: closing.signal });
    }
  };
  follow().catch((error) => {
    if (error === closing.signal.reason || (store.isClosed && hasCode(error, "closed"))) return;
    if (onError === undefined) throw error;
    onError(error);
  });
  return { close: () => closing.abort() };
}

// What the long calls that go through a whole store share: progress, cancellation, and walks over scopes and keys.
import { setImmediate } from "node:timers/promises";
import { CALLBACK, SIGNAL } from "@noclobber/errors";
import type { Head } from "../model/head.js";
import { VALUES_PER_BATCH, type Version } from "../model/version.js";
import { allEntriesAfter, countAllEntries } from "../storage/entries.js";
import { innerScopes, readHead } from "../storage/head.js";
import type { LongOptions, Session } from "../storage/port.js";
import { type Program, waitFor } from "../storage/program.js";
import type { Store } from "../store.js";

export type { LongOptions };

export const LONG_RULES = { signal: SIGNAL, onProgress: CALLBACK };

/** Between two batches of a long program: lets the event loop turn, and stops if told to. */
export function* reportProgress({ signal, onProgress }: LongOptions, done: number, total: number): Program<void> {
  onProgress?.({ done, total });
  yield* waitFor(setImmediate());
  signal?.throwIfAborted();
}

/** A store, and those of the scopes inside it. */
export async function withInnerStores(store: Store): Promise<Store[]> {
  return [store, ...(await store.readCommitted(innerScopes)).map((scope) => store.inScope(scope))];
}

/** A session's scope and those inside it, each with its head, all in the session's transaction. */
export function* withInnerSessions(session: Session, head: Head): Program<{ session: Session; head: Head }[]> {
  const scopes = [{ session, head }];
  for (const scope of yield* innerScopes(session)) {
    const inner = session.inScope(scope);
    scopes.push({ session: inner, head: yield* readHead(inner) });
  }
  return scopes;
}

/** Visits the latest versions of the keys and tools that are not deleted, some at a time, oldest key first. */
export function* visitEntries(
  session: Session,
  options: LongOptions,
  visit: (rows: Version[]) => Program<unknown>,
): Program<void> {
  const total = yield* countAllEntries(session);
  let visited = 0;
  for (let after = 0; ; ) {
    const rows = yield* allEntriesAfter(session, after, VALUES_PER_BATCH);
    if (rows.length > 0) yield* visit(rows);
    visited += rows.length;
    yield* reportProgress(options, visited, total);
    if (rows.length < VALUES_PER_BATCH) return;
    after = rows.at(-1)?.ordinal ?? Number.MAX_SAFE_INTEGER;
  }
}

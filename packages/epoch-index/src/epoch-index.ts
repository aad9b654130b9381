import { BOOLEAN, CALLBACK, checkOptions, SIGNAL, wholeNumberBetween } from "@noclobber/errors";
import type { Progress } from "./catch-up.js";
import { hasCode, invalidValue, NoclobberError } from "./errors.js";
import { type CatchUpLate, Lifecycle, type Report } from "./lifecycle.js";
import { singleIndexCodec } from "./paging/cursor.js";
import { type Page, searchPage } from "./paging/page.js";
import { parseQuery, type SearchOptions } from "./query/query.js";
import { Searcher, type SearchSeams } from "./searcher.js";
import { checkContent, checkEntry, checkName, type Entry, MAX_TEXT_LENGTH, type Source } from "./source.js";
import { readStatus, type Status } from "./status.js";
import type { Catalog, Swap } from "./store/catalog.js";
import type { Connection } from "./store/connection.js";
import type { Change, Generation } from "./store/generation.js";
import { createLocks, type Locks } from "./store/locks.js";
import { readSettingsFile } from "./store/settings-file.js";
import { retryWhileLocked, retryWhileLockedSync, Store } from "./store/store.js";
import { startWatcher, type Watcher, type WatchOptions } from "./watcher.js";
import { runWork, runWorkBlocking } from "./work.js";

/** Options of `update`. */
export interface UpdateOptions {
  signal?: AbortSignal | undefined;
  onProgress?: ((progress: Progress) => void) | undefined;
}

/** Options of `build`. */
export interface BuildOptions extends UpdateOptions {
  /** With false, the new generation waits for `promote`. Default true. */
  promote?: boolean | undefined;
}

/** What `put` takes. Give it the `version` that the source lists, or the next update will read it again. */
export interface Document extends Omit<Entry, "version"> {
  text: string;
  version?: string | undefined;
}

/** The parts that a stress suite watches, or swaps for broken ones. */
export interface Seams extends Partial<SearchSeams> {
  locks?(real: Locks): Locks;
  catchUpLate?: CatchUpLate;
}

export interface Setup {
  readonly connection: Connection;
  readonly source: Source | undefined;
  readonly project: string;
  readonly lockTimeout: number;
  readonly cache: boolean;
  readonly seams: Seams;
}

const UPDATE_RULES = { signal: SIGNAL, onProgress: CALLBACK };

/** Each index's searcher, which `searchMany` needs and users must not see. */
export const searchers = new WeakMap<object, Searcher>();

/** A full-text index that can be rebuilt while it is searched. */
export class EpochIndex {
  readonly #store: Store;
  readonly #lifecycle: Lifecycle;
  readonly #searcher: Searcher;
  readonly #project: string;
  readonly #lockTimeoutMs: number;
  readonly #watchers = new Set<Watcher>();

  /** @internal */
  constructor({ connection, source, project, lockTimeout, cache, seams }: Setup) {
    const locks = createLocks(connection);
    this.#store = new Store(connection, seams.locks?.(locks) ?? locks);
    this.#lifecycle = new Lifecycle(this.#store, source, seams.catchUpLate);
    this.#searcher = new Searcher(this.#store, source ? () => this.#rememberedSource() : null, cache, seams);
    this.#project = project;
    this.#lockTimeoutMs = lockTimeout;
    searchers.set(this, this.#searcher);
  }

  /** A page of the documents that hold `query`, which is always plain text. A stale cursor throws `invalid_cursor`. */
  async search(query: string, options: SearchOptions = {}): Promise<Page> {
    const parsed = parseQuery(query, options);
    const { indexes: _, ...page } = await searchPage(
      [{ project: this.#project, searcher: this.#searcher }],
      parsed,
      singleIndexCodec(parsed),
      options,
    );
    return page;
  }

  /** Fills a new generation beside the active one, and promotes it. It waits for any other build to end. */
  async build(options: BuildOptions = {}): Promise<Report> {
    checkOptions("build()", options, { ...UPDATE_RULES, promote: BOOLEAN });
    const { promote = true, signal, onProgress } = options;
    const attempt = (): Promise<Report> =>
      runWork(this.#lifecycle.build(promote, onProgress), this.#store, this.#lockTimeoutMs, signal);
    const release = await retryWhileLocked(Infinity, signal, () => this.#store.build());
    try {
      return await attempt().catch((error) =>
        hasCode(error, "index_corrupt") && this.#store.connection.moveDamagedFileAside()
          ? attempt()
          : Promise.reject(error),
      );
    } finally {
      release();
    }
  }

  /** Brings the active generation up to date with the source, in place. Unranked cursors stay valid. */
  async update(options: UpdateOptions = {}): Promise<Report> {
    checkOptions("update()", options, UPDATE_RULES);
    // A write would create the file, so a read goes first and throws if the index is missing.
    await retryWhileLocked(this.#lockTimeoutMs, options.signal, () =>
      this.#store.snapshot((catalog) => this.#store.activeHead(catalog)),
    );
    return runWork(this.#lifecycle.update(options.onProgress), this.#store, this.#lockTimeoutMs, options.signal);
  }

  /** Catches the newest finished generation up, and makes it active. Returns false if it already is. */
  promote(): boolean {
    return this.#swap("promotion", (catalog) => {
      const staged = catalog.head() === null ? null : catalog.staged();
      // With nothing to promote and nothing active either, this throws `index_missing`.
      if (staged === null) this.#store.activeHead(catalog);
      return staged;
    });
  }

  /** Catches up the generation that was active before, and makes it so again. */
  rollback(): void {
    if (this.#swap("rollback", (catalog) => this.#store.activeHead(catalog).previous)) return;
    throw new NoclobberError(
      "nothing_to_roll_back",
      "No generation was active before this one, so there is none to go back to.",
    );
  }

  /** Adds or replaces a document in the active generation. On a caller's connection, it joins the open transaction. */
  put(document: Document): void {
    const described = checkEntry({ ...document, version: document?.version ?? "put" });
    const content = checkContent(described.key, { text: document.text });
    if ("skipped" in content)
      throw invalidValue("invalid_document", "A document's length", `at most ${MAX_TEXT_LENGTH}`, document.text.length);
    this.#writeActive((generation) => generation.put(described, content));
  }

  /** Takes a document out of the active generation, as `put` adds one. */
  delete(key: string): void {
    checkName("A document's key", key);
    this.#writeActive((generation) => generation.remove(key));
  }

  /** Updates the index now, and whenever the source changes. */
  watch(options: WatchOptions = {}): Watcher {
    checkOptions("watch()", options, {
      onUpdate: CALLBACK,
      onError: CALLBACK,
      interval: wholeNumberBetween(1, 2 ** 31 - 1),
    });
    const watcher = startWatcher(this.#rememberedSource(), (signal) => this.update({ signal }), options);
    this.#watchers.add(watcher);
    return watcher;
  }

  /** The generations, and what the active one holds. */
  status(): Status {
    return retryWhileLockedSync(this.#lockTimeoutMs, () =>
      this.#store.snapshot((catalog) => readStatus(catalog, catalog.head() ?? this.#store.activeHead(catalog))),
    );
  }

  /** Stops its watchers, and closes its file. A caller's connection stays open. */
  close(): void {
    for (const watcher of this.#watchers) watcher.close();
    this.#store.close();
  }

  #rememberedSource(): Source {
    return this.#lifecycle.sourceWithSettings(readSettingsFile(this.#store.connection));
  }

  #swap(swap: Swap, choose: (catalog: Catalog) => number | null): boolean {
    const chosen = (): number | null => retryWhileLockedSync(this.#lockTimeoutMs, () => this.#store.snapshot(choose));
    // The first look avoids creating a lock file for nothing. Only the second, under the lock, can be relied on.
    if (chosen() === null) return false;
    const release = retryWhileLockedSync(this.#lockTimeoutMs, () => this.#store.build());
    try {
      const id = chosen();
      if (id !== null) runWorkBlocking(this.#lifecycle.swap(id, swap), this.#store, this.#lockTimeoutMs);
      return id !== null;
    } finally {
      release();
    }
  }

  #writeActive(change: (generation: Generation) => Change): void {
    const section = (catalog: Catalog): void => this.#lifecycle.writeActive(catalog, change);
    // Within a caller's transaction, a lock that is refused stays refused until the caller starts again.
    retryWhileLockedSync(this.#store.connection.database?.inTransaction ? 0 : this.#lockTimeoutMs, () =>
      this.#store.write(section),
    );
  }
}

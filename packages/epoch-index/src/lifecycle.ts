// The life of generations: build, swap and update.
import { type CatchUpJob, type Changes, catchUp, noChanges } from "./catch-up.js";
import { NoclobberError } from "./errors.js";
import type { Source } from "./source.js";
import type { Catalog, Swap } from "./store/catalog.js";
import type { Change, Contents, Generation } from "./store/generation.js";
import { saveSettingsFile } from "./store/settings-file.js";
import type { Store } from "./store/store.js";
import { inTransaction, runWorkWith, type Work } from "./work.js";

/** What a build or an update did, and what the generation now holds. */
export interface Report extends Changes, Contents {
  generation: number;
}

/**
 * Runs a swap's second catch-up, for the writes that came during its first. A stress suite replaces it with one that
 * skips the work.
 */
export type CatchUpLate = (work: () => void) => void;

function now(): string {
  return new Date().toISOString();
}

export class Lifecycle {
  readonly #store: Store;
  readonly #source: Source | undefined;
  readonly #catchUpLate: CatchUpLate;

  constructor(store: Store, source: Source | undefined, catchUpLate: CatchUpLate = (work) => work()) {
    this.#store = store;
    this.#source = source;
    this.#catchUpLate = catchUpLate;
  }

  /** The source with a generation's settings. If `settings` is null, it keeps its own. */
  sourceWithSettings(settings: string | null): Source {
    const source = this.#source;
    if (source === undefined) throw new NoclobberError("no_source", "This needs a source. Give openIndex() one.");
    return source.using?.(JSON.parse(settings ?? this.#ownSettings()), this.#store.connection.file) ?? source;
  }

  #ownSettings(): string {
    return JSON.stringify(this.#source?.settings ?? null);
  }

  /** Fills a new generation, and promotes it if asked to. It needs the build lock. */
  *build(promote: boolean, onProgress: CatchUpJob["onProgress"]): Work<Report> {
    const source = this.sourceWithSettings(null);
    const id = yield* inTransaction((catalog) => {
      catalog.dropUnusedGenerations();
      return catalog.begin(this.#ownSettings());
    });
    const changes = noChanges();
    yield* catchUp({ source, generationId: id, isActive: false, onProgress }, changes);
    let hasMoreToMerge = true;
    while (hasMoreToMerge) hasMoreToMerge = yield* inTransaction((catalog) => catalog.generation(id).mergeSome());
    yield* inTransaction((catalog) => catalog.finish(id));
    if (promote) yield* this.swap(id, "promotion");
    else yield* inTransaction((catalog) => catalog.dropUnusedGenerations());
    const contents = yield* inTransaction((catalog) => catalog.generation(id).contents());
    return { generation: id, ...changes, ...contents };
  }

  /** Catches a generation up, and makes it the active one. Needs the build lock. */
  *swap(id: number, swap: Swap): Work<void> {
    const startedAt = now();
    const { revision, settings } = yield* inTransaction((catalog) => ({
      revision: catalog.head()?.revision,
      settings: catalog.settingsOf(id),
    }));
    const job = { source: this.sourceWithSettings(settings), generationId: id, isActive: false };
    yield* catchUp(job, noChanges());
    yield* inTransaction((catalog) => {
      // If there were writes meanwhile, catch up again. This time it is inside the transaction, so no more can come
      // before the swap.
      const catchUpAgain = (): unknown => runWorkWith(catchUp(job, noChanges()), (section) => section(catalog));
      if (catalog.head()?.revision !== revision) this.#catchUpLate(catchUpAgain);
      catalog.swapTo(id, swap, startedAt);
      saveSettingsFile(this.#store.connection, settings);
    });
    yield* inTransaction((catalog) => catalog.dropUnusedGenerations());
  }

  /** Catches the active generation up, in place. It starts again if another generation is promoted meanwhile. */
  *update(onProgress: CatchUpJob["onProgress"]): Work<Report> {
    const changes = noChanges();
    for (;;) {
      const startedAt = now();
      const { id, settings } = yield* inTransaction((catalog) => {
        const { active } = this.#store.activeHead(catalog);
        return { id: active, settings: catalog.settingsOf(active) };
      });
      const job = { source: this.sourceWithSettings(settings), generationId: id, isActive: true, onProgress };
      const isStillActive = yield* catchUp(job, changes);
      if (!isStillActive) continue;
      const contents = yield* inTransaction((catalog) => {
        if (catalog.head()?.active !== id) return null;
        catalog.markIndexed(startedAt);
        saveSettingsFile(this.#store.connection, settings);
        return catalog.generation(id).contents();
      });
      if (contents !== null) return { generation: id, ...changes, ...contents };
    }
  }

  /**
   * Applies a `put` or a `delete` to the active generation. With no source, the first such write creates that
   * generation. With a source, only a build may create it, since the source has the other documents. Until then a
   * search scans the source, and sees the write there.
   */
  writeActive(catalog: Catalog, change: (generation: Generation) => Change): void {
    if (this.#source === undefined && !catalog.head()?.active) {
      const id = catalog.begin("null");
      catalog.finish(id);
      catalog.swapTo(id, "promotion", now());
    }
    const head = catalog.head();
    if (head === null) return;
    if (head.active !== null) change(catalog.generation(head.active));
    // The revision changes even with no active generation, so that a first build notices the write.
    catalog.changeRevision();
    if (this.#source === undefined) catalog.markIndexed(now());
  }
}

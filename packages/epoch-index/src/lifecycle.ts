// The life of generations: build, swap and update.
import { type CatchUp, type Changes, catchUp, noChanges } from "./catch-up.js";
import { NoclobberError } from "./errors.js";
import type { Source } from "./source.js";
import type { Catalog, Swap } from "./store/catalog.js";
import type { Change, Contents, Generation } from "./store/generation.js";
import { remember } from "./store/remembered.js";
import type { Store } from "./store/store.js";
import { performNow, step, type Work } from "./work.js";

/** What a build or an update did, and what the generation now holds. */
export interface Report extends Changes, Contents {
  generation: number;
}

/** What a swap does about writes to the active generation since the other was caught up. */
export type CatchUpLate = (work: () => void) => void;

function now(): string {
  return new Date().toISOString();
}

export class Lifecycle {
  readonly #store: Store;
  readonly #source: Source | undefined;
  readonly #late: CatchUpLate;

  constructor(store: Store, source: Source | undefined, late: CatchUpLate = (work) => work()) {
    this.#store = store;
    this.#source = source;
    this.#late = late;
  }

  /** The source under a generation's settings, or with none under its own. */
  sourceUnder(settings: string | null): Source {
    const source = this.#source;
    if (source === undefined) throw new NoclobberError("no_source", "This needs a source. Give openIndex() one.");
    return source.using?.(JSON.parse(settings ?? this.#ownSettings()), this.#store.connection.file) ?? source;
  }

  #ownSettings(): string {
    return JSON.stringify(this.#source?.settings ?? null);
  }

  /** Needs the build lock. */
  *build(promote: boolean, onProgress: CatchUp["onProgress"]): Work<Report> {
    const source = this.sourceUnder(null);
    const id = yield* step((catalog) => {
      catalog.collect();
      return catalog.begin(this.#ownSettings());
    });
    const changes = noChanges();
    yield* catchUp({ source, id, isLive: false, onProgress }, changes);
    while (yield* step((catalog) => catalog.generation(id).mergeSome()));
    yield* step((catalog) => catalog.finish(id));
    yield* promote ? this.swap(id, "promotion") : step((catalog) => catalog.collect());
    return { generation: id, ...changes, ...(yield* step((catalog) => catalog.generation(id).contents())) };
  }

  /** Catches a generation up, and makes it the active one. Needs the build lock. */
  *swap(id: number, swap: Swap): Work<void> {
    const startedAt = now();
    const [revision, settings] = yield* step((catalog) => [catalog.head()?.revision, catalog.settingsOf(id)] as const);
    const job = { source: this.sourceUnder(settings), id, isLive: false };
    yield* catchUp(job, noChanges());
    yield* step((catalog) => {
      // Under the lock, so that nothing more can come between this and the swap.
      const again = (): unknown => performNow(catchUp(job, noChanges()), (section) => section(catalog));
      if (catalog.head()?.revision !== revision) this.#late(again);
      catalog.swapTo(id, swap, startedAt);
      remember(this.#store.connection, settings);
    });
    yield* step((catalog) => catalog.collect());
  }

  *update(onProgress: CatchUp["onProgress"]): Work<Report> {
    const changes = noChanges();
    for (;;) {
      const startedAt = now();
      const [id, settings] = yield* step((catalog) => {
        const { active } = this.#store.activeHead(catalog);
        return [active, catalog.settingsOf(active)] as const;
      });
      if (!(yield* catchUp({ source: this.sourceUnder(settings), id, isLive: true, onProgress }, changes))) continue;
      const contents = yield* step((catalog) => {
        if (catalog.head()?.active !== id) return null;
        catalog.markIndexed(startedAt);
        remember(this.#store.connection, settings);
        return catalog.generation(id).contents();
      });
      if (contents !== null) return { generation: id, ...changes, ...contents };
    }
  }

  /**
   * A caller's own write. With no source, the first starts a generation. With a source, only a build may, since that has
   * the other documents; until then a search scans the source, and sees the write there.
   */
  writeLive(catalog: Catalog, change: (generation: Generation) => Change): void {
    if (this.#source === undefined && !catalog.head()?.active) {
      const id = catalog.begin("null");
      catalog.finish(id);
      catalog.swapTo(id, "promotion", now());
    }
    const head = catalog.head();
    if (head === null) return;
    if (head.active !== null) change(catalog.generation(head.active));
    // Even with no active generation, so that a first build notices.
    catalog.revise();
    if (this.#source === undefined) catalog.markIndexed(now());
  }
}

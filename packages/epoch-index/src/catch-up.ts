// Makes a generation agree with the source.
import { type Content, type Described, entriesOf, readFrom, type Source } from "./source.js";
import type { Catalog } from "./store/catalog.js";
import type { Change, Generation } from "./store/generation.js";
import { step, type Work } from "./work.js";

/** A batch of this much takes some tens of milliseconds, for which it holds the write lock and the event loop. */
const [BATCH_CHARACTERS, BATCH_DOCUMENTS] = [2 ** 19, 500];

/** How far a build or an update has got, in documents. */
export interface Progress {
  done: number;
  total: number;
}

/** How many documents were written. */
export type Changes = Record<Exclude<Change, "none">, number>;

export interface CatchUp {
  readonly source: Source;
  readonly id: number;
  /** Whether it is the active generation, which others write to as well. */
  readonly isLive: boolean;
  readonly onProgress?: ((progress: Progress) => void) | undefined;
}

type Batch = [Described, Content | undefined][];

function readBatch(source: Source, entries: readonly Described[], first: number): Batch {
  const batch: Batch = [];
  let characters = 0;
  for (const entry of entries.slice(first, first + BATCH_DOCUMENTS)) {
    const content = readFrom(source, entry.key);
    batch.push([entry, content]);
    characters += content !== undefined && "text" in content ? content.text.length : 0;
    if (characters >= BATCH_CHARACTERS) break;
  }
  return batch;
}

/** Adds to `changes`. Returns false if the live generation was swapped out, and the rest of the work is pointless. */
export function* catchUp({ source, id, isLive, onProgress }: CatchUp, changes: Changes): Work<boolean> {
  function* writing(section: (generation: Generation) => Change[]): Work<Change[] | null> {
    const made = yield* step((catalog: Catalog) => {
      if (isLive && catalog.head()?.active !== id) return null;
      const each = section(catalog.generation(id));
      if (isLive && each.some((change) => change !== "none")) catalog.revise();
      return each;
    });
    for (const change of made ?? []) if (change !== "none") changes[change]++;
    return made;
  }

  // Before the listing: a document that another writer adds after this is then not taken for deleted.
  let stored = new Map<string, string>();
  const isCurrent = yield* writing((generation) => {
    stored = generation.versions();
    return [];
  });
  if (isCurrent === null) return false;
  const listed = entriesOf(source);
  const stale = listed.filter(({ key, version }) => stored.get(key) !== version);
  for (const { key } of listed) stored.delete(key);
  const gone = [...stored];
  const total = stale.length + gone.length;

  for (let done = 0; done < total; ) {
    let made: Change[] | null;
    if (done < stale.length) {
      // Read under the lock, an older text cannot overwrite another writer's newer one. Otherwise, others get their turn.
      const early = isLive ? null : readBatch(source, stale, done);
      made = yield* writing((generation) =>
        (early ?? readBatch(source, stale, done)).map(([entry, content]) =>
          content === undefined ? generation.remove(entry.key) : generation.put(entry, content),
        ),
      );
    } else {
      const batch = gone.slice(done - stale.length, done - stale.length + BATCH_DOCUMENTS);
      made = yield* writing((generation) => batch.map(([key, version]) => generation.remove(key, version)));
    }
    if (made === null) return false;
    done += made.length;
    onProgress?.({ done, total });
  }
  return true;
}

export function noChanges(): Changes {
  return { added: 0, changed: 0, removed: 0 };
}

// Makes a generation agree with the source.
import { type CheckedEntry, type Content, listEntries, readContent, type Source } from "./source.js";
import type { Catalog } from "./store/catalog.js";
import type { Change, Generation } from "./store/generation.js";
import { inTransaction, type Work } from "./work.js";

/** A batch of this much takes some tens of milliseconds, for which it holds the write lock and the event loop. */
const BATCH_CHARACTERS = 2 ** 19;
const BATCH_DOCUMENTS = 500;

/** How far a build or an update has got, in documents. */
export interface Progress {
  done: number;
  total: number;
}

/** How many documents were written. */
export type Changes = Record<Exclude<Change, "none">, number>;

export interface CatchUpJob {
  readonly source: Source;
  readonly generationId: number;
  /** Whether it is the active generation, which others write to as well. */
  readonly isActive: boolean;
  readonly onProgress?: ((progress: Progress) => void) | undefined;
}

/** A document's content is undefined if it is gone. */
type Batch = { entry: CheckedEntry; content: Content | undefined }[];

function readBatch(source: Source, entries: readonly CheckedEntry[], first: number): Batch {
  const batch: Batch = [];
  let characters = 0;
  for (const entry of entries.slice(first, first + BATCH_DOCUMENTS)) {
    const content = readContent(source, entry.key);
    batch.push({ entry, content });
    characters += content !== undefined && "text" in content ? content.text.length : 0;
    if (characters >= BATCH_CHARACTERS) break;
  }
  return batch;
}

/**
 * Brings a generation up to date, and counts its writes in `changes`. Returns false if it was the active one and has
 * been swapped out, which makes the rest of the work pointless.
 */
export function* catchUp({ source, generationId, isActive, onProgress }: CatchUpJob, changes: Changes): Work<boolean> {
  /**
   * Runs one transaction on the generation. It gives null, and runs nothing, if the generation has been swapped out.
   */
  function* write(section: (generation: Generation) => Change[]): Work<Change[] | null> {
    const written = yield* inTransaction((catalog: Catalog) => {
      if (isActive && catalog.head()?.active !== generationId) return null;
      const sectionChanges = section(catalog.generation(generationId));
      if (isActive && sectionChanges.some((change) => change !== "none")) catalog.changeRevision();
      return sectionChanges;
    });
    for (const change of written ?? []) if (change !== "none") changes[change]++;
    return written;
  }

  // The stored versions are read before the source is listed, so that a document which another writer adds in between
  // is not taken for deleted.
  let stored = new Map<string, string>();
  const firstRead = yield* write((generation) => {
    stored = generation.versions();
    return [];
  });
  if (firstRead === null) return false;
  const listed = listEntries(source);
  const outdated = listed.filter(({ key, version }) => stored.get(key) !== version);
  for (const { key } of listed) stored.delete(key);
  const gone = [...stored];
  const total = outdated.length + gone.length;

  for (let done = 0; done < total; ) {
    let written: Change[] | null;
    if (done < outdated.length) {
      // For the active generation, the source is read under the write lock, so that an older text cannot overwrite
      // another writer's newer one. For any other it is read beforehand, which leaves the lock free for longer.
      const readAhead = isActive ? null : readBatch(source, outdated, done);
      written = yield* write((generation) =>
        (readAhead ?? readBatch(source, outdated, done)).map(({ entry, content }) =>
          content === undefined ? generation.remove(entry.key) : generation.put(entry, content),
        ),
      );
    } else {
      const batch = gone.slice(done - outdated.length, done - outdated.length + BATCH_DOCUMENTS);
      written = yield* write((generation) => batch.map(([key, version]) => generation.remove(key, version)));
    }
    if (written === null) return false;
    done += written.length;
    onProgress?.({ done, total });
  }
  return true;
}

export function noChanges(): Changes {
  return { added: 0, changed: 0, removed: 0 };
}

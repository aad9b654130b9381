// What one client has read of the graph, so that its writes can be checked against what others did since.

import type { Item } from "@noclobber/memory";
import { quote, truncate } from "@noclobber/text";
import { LRUCache } from "lru-cache";
import { difference, type Entity, estimateEntityChars, parseEntity, parseRelation, type Relation } from "./layout.js";

interface KnownEntity {
  /** The entity as the client read it, with its own changes since. */
  readonly read: Entity;
  /** The entity as it was after the client's last read or write. Notices tell of the changes since then. */
  readonly latest: Entity;
}

/** About this many characters of entities are remembered. The oldest go first. */
const MAX_CACHED_CHARS = 2 ** 24;
const MAX_QUOTED_CHARS = 1500;

/** Observations as a notice quotes them. */
export function quoteObservations(observations: readonly string[]): string {
  return truncate(JSON.stringify(observations), MAX_QUOTED_CHARS);
}

function describeObservations(verb: string, observations: readonly string[]): string[] {
  return observations.length === 0 ? [] : [`${verb} ${quoteObservations(observations)}`];
}

function describeAdditions(old: Entity, current: Entity): string[] {
  return [
    ...(current.entityType === old.entityType ? [] : [`its type became ${quote(current.entityType)}`]),
    ...describeObservations("it gained the observations", difference(current.observations, old.observations)),
  ];
}

function formatChangeNotice(name: string, { agent }: Item, changes: readonly string[]): string[] {
  if (changes.length === 0) return [];
  const who = agent ? `, last by ${quote(agent)}` : "";
  return [`The entity ${quote(name)} was changed after you read it${who}: ${changes.join("; ")}.`];
}

function relationId({ from, to, relationType }: Relation): string {
  return JSON.stringify([from, to, relationType]);
}

export class GraphReadSet {
  /** The store's version when each entity was last read. It is never forgotten, so a stale delete is always seen. */
  readonly #readVersions = new Map<string, number>();
  readonly #entities = new LRUCache<string, KnownEntity>({
    maxSize: MAX_CACHED_CHARS,
    sizeCalculation: ({ read, latest }) => Math.max(estimateEntityChars(read), estimateEntityChars(latest)),
  });
  /** The relations that this client has asked to create. */
  readonly #ownRelations = new Set<string>();
  /** For each key of an entity, the last version that the client was sent. */
  readonly #shownVersions = new Map<string, number>();

  /** Records that the client was sent this version of an entity's key, or a part of it. */
  noteShown({ key, version }: Pick<Item, "key" | "version">): void {
    this.#shownVersions.set(key, Math.max(version, this.shownVersion(key)));
  }

  /** The last version of a key that the client was sent, or 0. What it writes there may rest on that version. */
  shownVersion(key: string): number {
    return this.#shownVersions.get(key) ?? 0;
  }

  noteRead(entity: Entity, version: number): void {
    this.#readVersions.set(entity.name, version);
    this.#entities.set(entity.name, { read: entity, latest: entity });
  }

  /**
   * Records that the client was shown only a part of an entity. Later changes count as unread, and so do any that were
   * unread before.
   */
  notePartialRead(entity: Entity, version: number): void {
    if (!this.#readVersions.has(entity.name)) this.noteRead(entity, version);
  }

  /**
   * Records the client's own write. `stored` is the entity before it, and `written` the entity after it.
   *
   * A write does not count as a read, even if its notice showed others' changes: a model may have sent its next call
   * before it saw that notice. But a client knows all of an entity that it created or deleted itself.
   */
  noteWrite(name: string, stored: Item | undefined, written: Entity | undefined, version: number): void {
    if (written === undefined) {
      this.#entities.delete(name);
      if (stored !== undefined) this.#readVersions.set(name, version);
    } else if (stored === undefined) {
      this.noteRead(written, version);
    } else {
      const read = this.#recall(name, stored)?.read;
      if (read === undefined) return;
      const unread = difference(parseEntity(stored).observations, read.observations);
      const observations = difference(written.observations, unread);
      this.#entities.set(name, { read: { ...read, observations }, latest: written });
    }
  }

  noteOwnRelation(relation: Relation): void {
    this.#ownRelations.add(relationId(relation));
  }

  /** What to tell a client that writes to an entity, if that has changed since the client read it. */
  describeChangesSinceRead(name: string, stored: Item | undefined): string[] {
    if (stored === undefined)
      return this.#entities.has(name)
        ? [`The entity ${quote(name)} was deleted by another agent after you read it.`]
        : [];
    const latest = this.#recall(name, stored)?.latest;
    const current = parseEntity(stored);
    const changes = latest
      ? [
          ...describeAdditions(latest, current),
          ...describeObservations("it lost the observations", difference(latest.observations, current.observations)),
        ]
      : this.#describeEvicted(name, current);
    return formatChangeNotice(name, stored, changes).map((text) => `${text} Check that your own change still fits.`);
  }

  /** Says what an entity has gained since the client read it. An entity that it never read has gained nothing. */
  describeUnreadFacts(name: string, stored: Item | undefined): string[] {
    if (stored === undefined) return [];
    const read = this.#recall(name, stored)?.read;
    const current = parseEntity(stored);
    return formatChangeNotice(
      name,
      stored,
      read ? describeAdditions(read, current) : this.#describeEvicted(name, current),
    );
  }

  /** Describes a relation that another agent made after the client read an end of it that is about to be deleted. */
  describeUnreadRelation(stored: Item, isDeleted: (name: string) => boolean): string[] {
    const relation = parseRelation(stored);
    const { from, to, relationType } = relation;
    // Reading either end again shows the relation.
    const readVersions = [from, to].filter(isDeleted).flatMap((name) => this.#readVersions.get(name) ?? []);
    if (
      readVersions.length === 0 ||
      stored.version <= Math.max(...readVersions) ||
      this.#ownRelations.has(relationId(relation))
    )
      return [];
    const shown = [from, relationType, to].map(quote).join(" ");
    return formatChangeNotice(isDeleted(from) ? from : to, stored, [`it gained the relation ${shown}`]);
  }

  /**
   * What the client knows of an entity. If that was evicted from the cache, the stored entity serves instead, provided
   * that it has not been written since the read.
   */
  #recall(name: string, stored: Item): KnownEntity | undefined {
    const remembered = this.#entities.peek(name);
    if (remembered !== undefined || stored.version > (this.#readVersions.get(name) ?? 0)) return remembered;
    const entity = parseEntity(stored);
    return { read: entity, latest: entity };
  }

  /** Describes a changed entity in full, since what the client read of it was evicted and cannot be compared. */
  #describeEvicted(name: string, { entityType, observations }: Entity): string[] {
    if (!this.#readVersions.has(name)) return [];
    return [`its type is now ${quote(entityType)}`, ...describeObservations("its observations are", observations)];
  }
}

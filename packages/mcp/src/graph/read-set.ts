// What one client has read of the graph, so that its writes can be checked against what others did since.

import type { Item } from "@noclobber/memory";
import { quote, truncate } from "@noclobber/text";
import { LRUCache } from "lru-cache";
import { type Entity, entityIn, lengthOf, type Relation, relationIn, without } from "./layout.js";

interface Remembered {
  /** The entity as the client read it, with its own changes since. */
  readonly read: Entity;
  /** The entity as it was after the client's last read or write. Notices tell of the changes since then. */
  readonly latest: Entity;
}

/** About this many characters of entities are remembered. The oldest go first. */
const REMEMBERED_LENGTH = 2 ** 24;

function listed(verb: string, observations: readonly string[]): string[] {
  return observations.length === 0 ? [] : [`${verb} ${truncate(JSON.stringify(observations), 1500)}`];
}

function additions(old: Entity, now: Entity): string[] {
  return [
    ...(now.entityType === old.entityType ? [] : [`its type became ${quote(now.entityType)}`]),
    ...listed("it gained the observations", without(now.observations, old.observations)),
  ];
}

function changedSentence(name: string, { agent }: Item, changes: readonly string[]): string[] {
  const who = agent ? `, last by ${quote(agent)}` : "";
  return changes.length === 0
    ? []
    : [`The entity ${quote(name)} was changed after you read it${who}: ${changes.join("; ")}.`];
}

function identityOf({ from, to, relationType }: Relation): string {
  return JSON.stringify([from, to, relationType]);
}

export class ReadSet {
  /** The store's version when each entity was last read. It is never forgotten, so a stale delete is always seen. */
  readonly #readAt = new Map<string, number>();
  readonly #entities = new LRUCache<string, Remembered>({
    maxSize: REMEMBERED_LENGTH,
    sizeCalculation: ({ read, latest }) => Math.max(lengthOf(read), lengthOf(latest)),
  });
  readonly #ownRelations = new Set<string>();
  readonly #shownVersions = new Map<string, number>();

  /** The client was sent this version of an entity's key, or a part of it. */
  noteShown({ key, version }: Pick<Item, "key" | "version">): void {
    this.#shownVersions.set(key, Math.max(version, this.shownVersion(key)));
  }

  /** The last version of a key that the client was sent, or 0. What it writes there may rest on that version. */
  shownVersion(key: string): number {
    return this.#shownVersions.get(key) ?? 0;
  }

  noteRead(entity: Entity, version: number): void {
    this.#readAt.set(entity.name, version);
    this.#entities.set(entity.name, { read: entity, latest: entity });
  }

  /** The client was shown only a part. Later changes count as unread, and so do any that it had not read before. */
  notePartialRead(entity: Entity, version: number): void {
    if (!this.#readAt.has(entity.name)) this.noteRead(entity, version);
  }

  /**
   * A write is no read, even if its notice showed the changes: a model may have sent its next call before it saw that
   * notice. But a client knows all of an entity that it created or deleted itself.
   */
  noteWrite(name: string, stored: Item | undefined, written: Entity | undefined, version: number): void {
    if (written === undefined) {
      this.#entities.delete(name);
      if (stored !== undefined) this.#readAt.set(name, version);
    } else if (stored === undefined) {
      this.noteRead(written, version);
    } else {
      const read = this.#remembered(name, stored)?.read;
      if (read === undefined) return;
      const unread = without(entityIn(stored).observations, read.observations);
      const observations = without(written.observations, unread);
      this.#entities.set(name, { read: { ...read, observations }, latest: written });
    }
  }

  noteOwnRelation(relation: Relation): void {
    this.#ownRelations.add(identityOf(relation));
  }

  /** What to tell a client that writes to an entity, if that has changed since the client read it. */
  changeNotice(name: string, stored: Item | undefined): string[] {
    if (stored === undefined)
      return this.#entities.has(name)
        ? [`The entity ${quote(name)} was deleted by another agent after you read it.`]
        : [];
    const latest = this.#remembered(name, stored)?.latest;
    const now = entityIn(stored);
    const changes = latest
      ? [
          ...additions(latest, now),
          ...listed("it lost the observations", without(latest.observations, now.observations)),
        ]
      : this.#forgottenChanges(name, now);
    return changedSentence(name, stored, changes).map((text) => `${text} Check that your own change still fits.`);
  }

  /** Says what an entity has gained since the client read it. An entity that it never read has gained nothing. */
  unreadFacts(name: string, stored: Item | undefined): string[] {
    if (stored === undefined) return [];
    const read = this.#remembered(name, stored)?.read;
    const now = entityIn(stored);
    return changedSentence(name, stored, read ? additions(read, now) : this.#forgottenChanges(name, now));
  }

  /** Says if another agent made a relation after the client read one of its ends that is to be deleted. */
  unreadRelation(stored: Item, isDeleted: (name: string) => boolean): string[] {
    const relation = relationIn(stored);
    const { from, to, relationType } = relation;
    // Reading either end again shows the relation.
    const reads = [from, to].filter(isDeleted).flatMap((name) => this.#readAt.get(name) ?? []);
    if (reads.length === 0 || stored.version <= Math.max(...reads) || this.#ownRelations.has(identityOf(relation)))
      return [];
    const shown = [from, relationType, to].map(quote).join(" ");
    return changedSentence(isDeleted(from) ? from : to, stored, [`it gained the relation ${shown}`]);
  }

  /** An entity whose text was forgotten is as it was read, unless it has been written since. */
  #remembered(name: string, stored: Item): Remembered | undefined {
    const remembered = this.#entities.peek(name);
    if (remembered !== undefined || stored.version > (this.#readAt.get(name) ?? 0)) return remembered;
    const entity = entityIn(stored);
    return { read: entity, latest: entity };
  }

  #forgottenChanges(name: string, { entityType, observations }: Entity): string[] {
    if (!this.#readAt.has(name)) return [];
    return [`its type is now ${quote(entityType)}`, ...listed("its observations are", observations)];
  }
}

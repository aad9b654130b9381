// The graph's writes. Each is one transaction, and returns notices about what others have changed since the client read
// it.

import { isDeepStrictEqual } from "node:util";
import type { Item, Transaction } from "@noclobber/memory";
import { appendToField, NoclobberError, noteShown, putListChange } from "@noclobber/memory/internal";
import { quote } from "@noclobber/text";
import type { CallContext } from "../tool.js";
import { difference, type Entity, parseEntity, parseRelation, type Relation } from "./layout.js";
import { quoteObservations } from "./read-set.js";
import { findRelations } from "./selection.js";

export interface WriteOutcome<Result> {
  readonly result: Result;
  readonly notices: string[];
}

/** The named entities, to change in place. One that is undefined is absent, or is to be deleted. */
type Entities = Map<string, Entity | undefined>;

/** What a write works on, inside its transaction. */
interface EntityUpdate {
  readonly tx: Transaction;
  readonly entities: Entities;
  /** The same entities as they are stored. */
  readonly stored: ReadonlyMap<string, Item | undefined>;
  readonly notices: string[];
}

/**
 * Writes an entity, and records which observations were added or removed. So a retraction can take out one agent's and
 * leave the others'. An addition stores only the new ones, so that an entity's history grows with them and not with its
 * size.
 */
function writeEntity(tx: Transaction, key: string, stored: Item | undefined, entity: Entity): void {
  const oldObservations: unknown = Object(stored?.value).observations;
  const { observations } = entity;
  const field = "observations";
  if (stored === undefined) {
    putListChange(tx, key, entity, { field, removed: null });
  } else if (
    !Array.isArray(oldObservations) ||
    oldObservations.some((observation) => typeof observation !== "string")
  ) {
    // Another program stored this value. It is rewritten whole, so the write rests on all of it.
    noteShown(tx, key, stored.version);
    tx.put(key, entity);
  } else if (observations.length > oldObservations.length) {
    appendToField(tx, key, field, observations.slice(oldObservations.length));
  } else {
    putListChange(tx, key, entity, { field, removed: difference(oldObservations, observations) });
  }
}

/**
 * Reads keys for a write. These reads are the server's and not the agent's, so history records that the write rests
 * only on the versions that the client had been sent.
 */
function readOnBehalf(
  { session }: CallContext,
  tx: Transaction,
  keys: readonly string[],
): Promise<(Item | undefined)[]> {
  for (const key of keys) noteShown(tx, key, session.readSet.shownVersion(key));
  return tx.items(keys);
}

/**
 * Tells the session of keys about the entities that the client has just written. Otherwise its notices and the checks
 * of its searches would take them for another agent's writes.
 */
async function noteOwnWrites({ session, runner }: CallContext, written: Entities): Promise<void> {
  const { keys, searches } = runner.readSet;
  const watched = [...written]
    .map(([name, entity]) => ({ key: session.layout.entity(name), entity }))
    .filter(
      ({ key, entity }) =>
        entity !== undefined && (keys.has(key) || searches.some(({ prefix }) => key.startsWith(prefix))),
    );
  if (watched.length === 0) return;
  const items = await session.memory.items(watched.map(({ key }) => key));
  const isOwnWrite = (item: Item | undefined, index: number): item is Item =>
    item !== undefined && isDeepStrictEqual(parseEntity(item), watched[index]?.entity);
  runner.noteWrites(items.filter(isOwnWrite));
}

/**
 * Reads the named entities in a transaction, lets `change` replace or delete them in the map, and stores those that
 * differ.
 */
async function changeEntities<Result>(
  context: CallContext,
  given: readonly string[],
  change: (change: EntityUpdate) => Result | Promise<Result>,
): Promise<WriteOutcome<Result>> {
  const { session, transactOptions, startVersion } = context;
  const { memory, layout, readSet } = session;
  const names = [...new Set(given)];
  const keys = names.map((name) => layout.entity(name));
  const { entities, changed, stored, ...written } = await memory.transact(transactOptions, async (tx) => {
    const items = await readOnBehalf(context, tx, keys);
    const stored = new Map(names.map((name, index) => [name, items[index]]));
    const before: Entities = new Map(names.map((name, index) => [name, items[index] && parseEntity(items[index])]));
    const entities = new Map(before);
    const notices = names.flatMap((name) => readSet.describeChangesSinceRead(name, stored.get(name)));
    const result = await change({ tx, entities, stored, notices });
    const changed = new Map([...entities].filter(([name, entity]) => entity !== before.get(name)));
    for (const [name, entity] of changed) {
      if (entity === undefined) tx.delete(layout.entity(name));
      else writeEntity(tx, layout.entity(name), stored.get(name), entity);
    }
    return { result, notices, entities, changed, stored };
  });
  for (const [name, entity] of entities) readSet.noteWrite(name, stored.get(name), entity, startVersion);
  // The write has landed, so a failure here must not make it seem to have failed. It costs at most a needless conflict.
  await noteOwnWrites(context, changed).catch(() => {});
  return written;
}

function alreadyExistsNotice(existing: Entity, { name, entityType, observations }: Entity): string {
  const unsaved = difference(observations, existing.observations);
  const type = entityType === existing.entityType ? "" : ` Its type stays ${quote(existing.entityType)}.`;
  const advice =
    unsaved.length === 0
      ? ""
      : ` These observations were NOT saved; add them with add_observations: ${quoteObservations(unsaved)}`;
  return `The entity ${quote(name)} already exists, so it was not created.${type}${advice}`;
}

export function createEntities(context: CallContext, given: readonly Entity[]): Promise<WriteOutcome<Entity[]>> {
  const names = given.map(({ name }) => name);
  return changeEntities(context, names, ({ entities, notices }) => {
    const created: Entity[] = [];
    for (const entity of given) {
      const existing = entities.get(entity.name);
      if (existing === undefined) {
        entities.set(entity.name, entity);
        created.push(entity);
      } else {
        notices.push(alreadyExistsNotice(existing, entity));
      }
    }
    return created;
  });
}

export function addObservations(
  context: CallContext,
  additions: readonly { entityName: string; contents: string[] }[],
): Promise<WriteOutcome<{ entityName: string; addedObservations: string[] }[]>> {
  return changeEntities(
    context,
    additions.map(({ entityName }) => entityName),
    ({ entities, notices }) =>
      additions.map(({ entityName, contents }) => {
        const entity = entities.get(entityName);
        // The first sentence is the reference server's, which prompts may look for.
        if (entity === undefined)
          throw new NoclobberError("not_found", [`Entity with name ${entityName} not found`, ...notices].join("\n"));
        const addedObservations = difference(contents, entity.observations);
        if (addedObservations.length > 0)
          entities.set(entityName, { ...entity, observations: [...entity.observations, ...addedObservations] });
        return { entityName, addedObservations };
      }),
  );
}

export function deleteObservations(
  context: CallContext,
  deletions: readonly { entityName: string; observations: string[] }[],
): Promise<WriteOutcome<void>> {
  return changeEntities(
    context,
    deletions.map(({ entityName }) => entityName),
    ({ entities }) => {
      for (const { entityName, observations } of deletions) {
        const entity = entities.get(entityName);
        const remaining = difference(entity?.observations ?? [], observations);
        if (entity !== undefined && remaining.length < entity.observations.length)
          entities.set(entityName, { ...entity, observations: remaining });
      }
    },
  );
}

/**
 * Deletes all of the entities, or none if that would erase what the client has not read. The result lists the reasons
 * for a refusal, and is empty on success.
 */
export function deleteEntities(context: CallContext, names: readonly string[]): Promise<WriteOutcome<string[]>> {
  const { layout, readSet } = context.session;
  return changeEntities(context, names, async ({ tx, entities, stored }) => {
    const relations = await findRelations(tx, layout, [...entities.keys()]);
    const refusals = [
      ...[...stored].flatMap(([name, item]) => readSet.describeUnreadFacts(name, item)),
      ...relations.flatMap((item) => readSet.describeUnreadRelation(item, (name) => entities.has(name))),
    ];
    if (refusals.length > 0) return refusals;
    for (const name of names) entities.set(name, undefined);
    for (const item of relations) for (const key of layout.relation(parseRelation(item))) tx.delete(key);
    return [];
  });
}

/** Makes relations present or absent, and returns those that were not so already. */
function changeRelations(context: CallContext, given: readonly Relation[], shouldExist: boolean): Promise<Relation[]> {
  const { memory, layout } = context.session;
  const relations = new Map(given.map((relation) => [layout.relation(relation)[0], relation]));
  return memory.transact(context.transactOptions, async (tx) => {
    const stored = await readOnBehalf(context, tx, [...relations.keys()]);
    const changed = [...relations.values()].filter((_, index) => (stored[index] !== undefined) !== shouldExist);
    for (const relation of changed) {
      if (shouldExist) layout.putRelation(tx, relation);
      else for (const key of layout.relation(relation)) tx.delete(key);
    }
    return changed;
  });
}

export async function createRelations(context: CallContext, relations: readonly Relation[]): Promise<Relation[]> {
  const created = await changeRelations(context, relations, true);
  for (const relation of relations) context.session.readSet.noteOwnRelation(relation);
  return created;
}

export function deleteRelations(context: CallContext, relations: readonly Relation[]): Promise<Relation[]> {
  return changeRelations(context, relations, false);
}

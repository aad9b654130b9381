// The graph's writes. Each is one transaction, and tells the client what it may not know.

import { isDeepStrictEqual } from "node:util";
import type { Item, Transaction } from "@noclobber/memory";
import { appendToField, NoclobberError, noteShown, putListChange } from "@noclobber/memory/internal";
import { quote, truncate } from "@noclobber/text";
import type { Caller } from "../tool.js";
import { type Entity, entityIn, type Relation, relationIn, without } from "./layout.js";
import { relationsOf } from "./selection.js";

export interface Written<Result> {
  readonly result: Result;
  readonly notices: string[];
}

/** The named entities, to change in place. One that is undefined is absent, or is to be deleted. */
type Entities = Map<string, Entity | undefined>;

interface Change {
  readonly tx: Transaction;
  readonly entities: Entities;
  /** The same entities as they are stored. */
  readonly stored: ReadonlyMap<string, Item | undefined>;
  readonly notices: string[];
}

/**
 * Records which observations came or went, so that a retraction can take out one agent's and leave the others'. Adding
 * stores only the new ones, so that an entity's history grows with them and not with its size.
 */
function store(tx: Transaction, key: string, stored: Item | undefined, entity: Entity): void {
  const old: unknown = Object(stored?.value).observations;
  const { observations } = entity;
  const field = "observations";
  if (stored === undefined) {
    putListChange(tx, key, entity, { field, removed: null });
  } else if (!Array.isArray(old) || old.some((observation) => typeof observation !== "string")) {
    // Another program stored this value. It is rewritten whole, so the write rests on all of it.
    noteShown(tx, key, stored.version);
    tx.put(key, entity);
  } else if (observations.length > old.length) {
    appendToField(tx, key, field, observations.slice(old.length));
  } else {
    putListChange(tx, key, entity, { field, removed: without(old, observations) });
  }
}

/** The server's own reads are not the agent's: its write rests only on what it had been sent. */
function readOnBehalf({ session }: Caller, tx: Transaction, keys: readonly string[]): Promise<(Item | undefined)[]> {
  for (const key of keys) noteShown(tx, key, session.readSet.shownVersion(key));
  return tx.items(keys);
}

/** Keeps the client's own entities from being taken for another agent's, in its notices and by its searches. */
async function noteOwnWrites({ session, runner }: Caller, written: Entities): Promise<void> {
  const { keys, searches } = runner.readSet;
  const watched = [...written]
    .map(([name, entity]) => ({ key: session.layout.entity(name), entity }))
    .filter(
      ({ key, entity }) =>
        entity !== undefined && (keys.has(key) || searches.some(({ prefix }) => key.startsWith(prefix))),
    );
  if (watched.length === 0) return;
  const items = await session.memory.items(watched.map(({ key }) => key));
  const isOwn = (item: Item | undefined, index: number): item is Item =>
    item !== undefined && isDeepStrictEqual(entityIn(item), watched[index]?.entity);
  runner.noteWrites(items.filter(isOwn));
}

async function changeEntities<Result>(
  caller: Caller,
  given: readonly string[],
  change: (change: Change) => Result | Promise<Result>,
): Promise<Written<Result>> {
  const { session, commit, startVersion } = caller;
  const { memory, layout, readSet } = session;
  const names = [...new Set(given)];
  const { entities, changed, stored, ...written } = await memory.transact(commit, async (tx) => {
    const items = await readOnBehalf(
      caller,
      tx,
      names.map((name) => layout.entity(name)),
    );
    const stored = new Map(names.map((name, at) => [name, items[at]]));
    const before: Entities = new Map(names.map((name, at) => [name, items[at] && entityIn(items[at])]));
    const entities = new Map(before);
    const notices = names.flatMap((name) => readSet.changeNotice(name, stored.get(name)));
    const result = await change({ tx, entities, stored, notices });
    const changed = new Map([...entities].filter(([name, entity]) => entity !== before.get(name)));
    for (const [name, entity] of changed) {
      if (entity === undefined) tx.delete(layout.entity(name));
      else store(tx, layout.entity(name), stored.get(name), entity);
    }
    return { result, notices, entities, changed, stored };
  });
  for (const [name, entity] of entities) readSet.noteWrite(name, stored.get(name), entity, startVersion);
  // The write has landed, so a failure here must not make it seem to have failed. It costs at most a needless conflict.
  await noteOwnWrites(caller, changed).catch(() => {});
  return written;
}

function notCreated(existing: Entity, { name, entityType, observations }: Entity): string {
  const unsaved = without(observations, existing.observations);
  const type = entityType === existing.entityType ? "" : ` Its type stays ${quote(existing.entityType)}.`;
  const advice =
    unsaved.length === 0
      ? ""
      : ` These observations were NOT saved; add them with add_observations: ${truncate(JSON.stringify(unsaved), 1500)}`;
  return `The entity ${quote(name)} already exists, so it was not created.${type}${advice}`;
}

export function createEntities(caller: Caller, given: readonly Entity[]): Promise<Written<Entity[]>> {
  return changeEntities(
    caller,
    given.map(({ name }) => name),
    ({ entities, notices }) =>
      given.filter((entity) => {
        const existing = entities.get(entity.name);
        if (existing === undefined) entities.set(entity.name, entity);
        else notices.push(notCreated(existing, entity));
        return existing === undefined;
      }),
  );
}

export function addObservations(
  caller: Caller,
  additions: readonly { entityName: string; contents: string[] }[],
): Promise<Written<{ entityName: string; addedObservations: string[] }[]>> {
  return changeEntities(
    caller,
    additions.map(({ entityName }) => entityName),
    ({ entities, notices }) =>
      additions.map(({ entityName, contents }) => {
        const entity = entities.get(entityName);
        // The first sentence is the reference server's, which prompts may look for.
        if (entity === undefined)
          throw new NoclobberError("not_found", [`Entity with name ${entityName} not found`, ...notices].join("\n"));
        const addedObservations = without(contents, entity.observations);
        if (addedObservations.length > 0)
          entities.set(entityName, { ...entity, observations: [...entity.observations, ...addedObservations] });
        return { entityName, addedObservations };
      }),
  );
}

export function deleteObservations(
  caller: Caller,
  deletions: readonly { entityName: string; observations: string[] }[],
): Promise<Written<void>> {
  return changeEntities(
    caller,
    deletions.map(({ entityName }) => entityName),
    ({ entities }) => {
      for (const { entityName, observations } of deletions) {
        const entity = entities.get(entityName);
        const left = without(entity?.observations ?? [], observations);
        if (entity !== undefined && left.length < entity.observations.length)
          entities.set(entityName, { ...entity, observations: left });
      }
    },
  );
}

/** Deletes all of them, or none if that would erase what the client has not read. The result is the reasons for that. */
export function deleteEntities(caller: Caller, names: readonly string[]): Promise<Written<string[]>> {
  const { layout, readSet } = caller.session;
  return changeEntities(caller, names, async ({ tx, entities, stored }) => {
    const relations = await relationsOf(tx, layout, [...entities.keys()]);
    const refusals = [
      ...[...stored].flatMap(([name, item]) => readSet.unreadFacts(name, item)),
      ...relations.flatMap((item) => readSet.unreadRelation(item, (name) => entities.has(name))),
    ];
    if (refusals.length > 0) return refusals;
    for (const name of names) entities.set(name, undefined);
    for (const item of relations) for (const key of layout.relation(relationIn(item))) tx.delete(key);
    return [];
  });
}

/** Makes relations present or absent, and returns those that were not so already. */
function changeRelations(caller: Caller, given: readonly Relation[], isWanted: boolean): Promise<Relation[]> {
  const { memory, layout } = caller.session;
  const relations = new Map(given.map((relation) => [layout.relation(relation)[0], relation]));
  return memory.transact(caller.commit, async (tx) => {
    const stored = await readOnBehalf(caller, tx, [...relations.keys()]);
    const changed = [...relations.values()].filter((_, at) => (stored[at] !== undefined) !== isWanted);
    for (const relation of changed) {
      if (isWanted) layout.putRelation(tx, relation);
      else for (const key of layout.relation(relation)) tx.delete(key);
    }
    return changed;
  });
}

export async function createRelations(caller: Caller, relations: readonly Relation[]): Promise<Relation[]> {
  const created = await changeRelations(caller, relations, true);
  for (const relation of relations) caller.session.readSet.noteOwnRelation(relation);
  return created;
}

export function deleteRelations(caller: Caller, relations: readonly Relation[]): Promise<Relation[]> {
  return changeRelations(caller, relations, false);
}

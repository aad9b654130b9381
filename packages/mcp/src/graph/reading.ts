// A read of the graph is one sequence, entities and then relations, each oldest first. A page is a stretch of it.

import type { Item, Transaction } from "@noclobber/memory";
import { quote } from "@noclobber/text";
import {
  fitsAlone,
  fitting,
  itemsOf,
  limitBeside,
  Page,
  type ReplyLimit,
  startThatFits,
} from "@noclobber/tools/internal";
import type { Caller } from "../tool.js";
import { cursorAt, observationsSent, type Position, positionOf, sentOf } from "./cursor.js";
import { type Entity, entityIn, type Layout, lengthOf, type Relation, relationIn } from "./layout.js";
import { byAge, createdAfter, relationsOf, type Selection } from "./selection.js";

export interface GraphReading {
  readonly page: { next_cursor?: string; entities: Entity[]; relations: Relation[] };
  readonly notices: string[];
}

export interface Paging {
  limit?: number | undefined;
  cursor?: string | undefined;
}

/** A page, with each of its entities as it is stored, and whether the client has now been sent all of that. */
interface Filled {
  readonly entities: { item: Item; shown: Entity; stored: Entity; isComplete: boolean }[];
  readonly relations: Relation[];
  readonly notices: string[];
  next?: Position;
}

/** Selected entities are held in memory up to about this many characters. Past that, a page fetches its own again. */
const HELD_LENGTH = 2 ** 23;

/** The entities and then the relations after a position. With no selection, they are those of the whole graph. */
async function* itemsAfter(
  tx: Transaction,
  layout: Layout,
  selection: Selection | null,
  { kind, ordinal }: Position,
): AsyncGenerator<[Position["kind"], Item]> {
  const relationsAfter = kind === "r" ? ordinal : 0;
  if (selection === null) {
    if (kind === "e") for await (const item of createdAfter(tx, layout.entities, ordinal)) yield ["e", item];
    for await (const item of createdAfter(tx, layout.relations, relationsAfter)) yield ["r", item];
    return;
  }
  const selected: { key: string; ordinal: number; name: string; item: Item | undefined }[] = [];
  let length = 0;
  for await (const item of selection(tx)) {
    const entity = entityIn(item);
    length += lengthOf(entity);
    const held = length <= HELD_LENGTH ? item : undefined;
    selected.push({ key: item.key, ordinal: item.ordinal, name: entity.name, item: held });
  }
  const following = kind === "e" ? selected.filter((entity) => entity.ordinal > ordinal).sort(byAge) : [];
  const keys = following.map(({ key }) => key);
  const items = length <= HELD_LENGTH ? following.flatMap(({ item }) => item ?? []) : itemsOf<Item>(tx, keys);
  for await (const item of items) yield ["e", item];
  const names = selected.map(({ name }) => name);
  for (const item of await relationsOf(tx, layout, names)) if (item.ordinal > relationsAfter) yield ["r", item];
}

/** The first observations of an entity that is too large for one page. */
function firstPartOf(entity: Entity, key: string, limit: ReplyLimit): { part: Entity; notice: string } {
  const split = `The entity ${quote(entity.name)} is too large for one page, so its observations come in parts.`;
  const cut = `One of them is cut short: memory_get gives all of ${JSON.stringify(key)}.`;
  const room = limitBeside(limit, [{ ...entity, observations: [] }, split, cut]);
  const observations = fitting(entity.observations, room);
  const [first] = observations;
  if (first === undefined || fitsAlone(first, room)) return { part: { ...entity, observations }, notice: split };
  return { part: { ...entity, observations: [`${startThatFits(first, room)}…`] }, notice: `${split} ${cut}` };
}

async function fillPage(
  items: AsyncIterable<[Position["kind"], Item]>,
  start: Position,
  most: number,
  { session: { layout }, limit }: Caller,
): Promise<Filled> {
  const filled: Filled = { entities: [], relations: [], notices: [] };
  const page = new Page<Entity | Relation>(limit);
  let position = start;
  for await (const [kind, item] of items) {
    if (page.members.length >= most) return { ...filled, next: position };
    if (kind === "r") {
      const relation = relationIn(item);
      if (!page.add(relation)) return { ...filled, next: position };
      filled.relations.push(relation);
    } else {
      const stored = entityIn(item);
      const skipped = observationsSent(stored, position);
      let shown = { ...stored, observations: stored.observations.slice(skipped) };
      if (limit.isForModel && page.members.length === 0 && !fitsAlone(shown, limit)) {
        const { part, notice } = firstPartOf(shown, layout.unrooted(item.key), limit);
        shown = part;
        filled.notices.push(notice);
      }
      if (!page.add(shown)) return { ...filled, next: position };
      const sent = skipped + shown.observations.length;
      const isComplete = sent === stored.observations.length;
      filled.entities.push({ item, shown, stored, isComplete });
      if (!isComplete) return { ...filled, next: { ...position, sent: sentOf(stored, sent) } };
      // The notice has taken the room that the page seems to have left.
      if (filled.notices.length > 0) most = 1;
    }
    position = { kind, ordinal: item.ordinal };
  }
  return filled;
}

/** `question` is the call's other arguments. Each page is of one moment, and no page repeats or skips what stays. */
export async function readGraph(
  caller: Caller,
  selection: Selection | null,
  question: unknown,
  { limit = Infinity, cursor }: Paging,
): Promise<GraphReading> {
  const { memory, layout, readSet } = caller.session;
  const start = positionOf(cursor, question);
  const { entities, relations, notices, next } = await memory.transact((tx) =>
    fillPage(itemsAfter(tx, layout, selection, start), start, limit, caller),
  );
  caller.commit.signal.throwIfAborted();
  for (const { item, stored, isComplete } of entities) {
    readSet.noteShown(item);
    if (isComplete) readSet.noteRead(stored, caller.startVersion);
    else readSet.notePartialRead(stored, caller.startVersion);
  }
  const page = { entities: entities.map(({ shown }) => shown), relations };
  return { page: next ? { next_cursor: cursorAt(next, question), ...page } : page, notices };
}

// Paged reads of the graph. A read is one sequence: the entities and then the relations, each oldest first. A page is a
// stretch of that sequence.

import type { Item, Transaction } from "@noclobber/memory";
import { quote } from "@noclobber/text";
import {
  fitsAlone,
  PageBuilder,
  type ReplyLimit,
  readItems,
  remainingLimit,
  takeWhileFits,
  truncateToFit,
} from "@noclobber/tools/internal";
import type { CallContext } from "../tool.js";
import { countSentObservations, decodeCursor, encodeCursor, markSentObservations, type Position } from "./cursor.js";
import { type Entity, estimateEntityChars, type Layout, parseEntity, parseRelation, type Relation } from "./layout.js";
import { compareByAge, findRelations, listCreatedAfter, type Selection } from "./selection.js";

export interface GraphPage {
  readonly page: { next_cursor?: string; entities: Entity[]; relations: Relation[] };
  readonly notices: string[];
}

export interface Paging {
  limit?: number | undefined;
  cursor?: string | undefined;
}

/**
 * A page, with what the read set needs to know of each entity: how it is stored, and whether the client has now been
 * sent all of it.
 */
interface FilledPage {
  readonly entities: { item: Item; shown: Entity; stored: Entity; isComplete: boolean }[];
  readonly relations: Relation[];
  readonly notices: string[];
  next?: Position;
}

/** Selected entities are held in memory up to about this many characters. Past that, a page fetches its own again. */
const MAX_BUFFERED_CHARS = 2 ** 23;

/** An entity or a relation in the sequence. */
interface GraphItem {
  readonly kind: Position["kind"];
  readonly item: Item;
}

/** The whole graph's sequence after a position. */
async function* allItemsAfter(tx: Transaction, layout: Layout, { kind, ordinal }: Position): AsyncGenerator<GraphItem> {
  if (kind === "e") {
    for await (const item of listCreatedAfter(tx, layout.entities, ordinal)) yield { kind: "e", item };
  }
  const relationsAfter = kind === "r" ? ordinal : 0;
  for await (const item of listCreatedAfter(tx, layout.relations, relationsAfter)) yield { kind: "r", item };
}

/** The sequence of the selected entities and their relations, after a position. */
async function* selectedItemsAfter(
  tx: Transaction,
  layout: Layout,
  selection: Selection,
  { kind, ordinal }: Position,
): AsyncGenerator<GraphItem> {
  const selected: { key: string; ordinal: number; name: string; item: Item | undefined }[] = [];
  let totalChars = 0;
  for await (const item of selection(tx)) {
    const entity = parseEntity(item);
    totalChars += estimateEntityChars(entity);
    const buffered = totalChars <= MAX_BUFFERED_CHARS ? item : undefined;
    selected.push({ key: item.key, ordinal: item.ordinal, name: entity.name, item: buffered });
  }

  const following = kind === "e" ? selected.filter((entity) => entity.ordinal > ordinal).sort(compareByAge) : [];
  const keys = following.map(({ key }) => key);
  const areAllBuffered = totalChars <= MAX_BUFFERED_CHARS;
  const entities = areAllBuffered ? following.flatMap(({ item }) => item ?? []) : readItems<Item>(tx, keys);
  for await (const item of entities) yield { kind: "e", item };

  const names = selected.map(({ name }) => name);
  const relationsAfter = kind === "r" ? ordinal : 0;
  for (const item of await findRelations(tx, layout, names)) {
    if (item.ordinal > relationsAfter) yield { kind: "r", item };
  }
}

/** The first observations of an entity that is too large for one page. */
function splitOffFirstPart(entity: Entity, key: string, limit: ReplyLimit): { part: Entity; notice: string } {
  const splitNotice = `The entity ${quote(entity.name)} is too large for one page, so its observations come in parts.`;
  const cutNotice = `One of them is cut short: memory_get gives all of ${JSON.stringify(key)}.`;
  const remaining = remainingLimit(limit, [{ ...entity, observations: [] }, splitNotice, cutNotice]);
  const observations = takeWhileFits(entity.observations, remaining);
  const [first] = observations;
  if (first === undefined || fitsAlone(first, remaining))
    return { part: { ...entity, observations }, notice: splitNotice };
  return {
    part: { ...entity, observations: [`${truncateToFit(first, remaining)}…`] },
    notice: `${splitNotice} ${cutNotice}`,
  };
}

async function fillPage(
  items: AsyncIterable<GraphItem>,
  start: Position,
  maxMembers: number,
  { session: { layout }, limit }: CallContext,
): Promise<FilledPage> {
  const filled: FilledPage = { entities: [], relations: [], notices: [] };
  const page = new PageBuilder<Entity | Relation>(limit);
  let position = start;
  for await (const { kind, item } of items) {
    if (page.members.length >= maxMembers) return { ...filled, next: position };
    if (kind === "r") {
      const relation = parseRelation(item);
      if (!page.add(relation)) return { ...filled, next: position };
      filled.relations.push(relation);
    } else {
      const stored = parseEntity(item);
      const skipped = countSentObservations(stored, position);
      let shown = { ...stored, observations: stored.observations.slice(skipped) };
      if (limit.isForModel && page.members.length === 0 && !fitsAlone(shown, limit)) {
        const { part, notice } = splitOffFirstPart(shown, layout.stripRoot(item.key), limit);
        shown = part;
        filled.notices.push(notice);
      }
      if (!page.add(shown)) return { ...filled, next: position };
      const sent = skipped + shown.observations.length;
      const isComplete = sent === stored.observations.length;
      filled.entities.push({ item, shown, stored, isComplete });
      if (!isComplete) return { ...filled, next: { ...position, sent: markSentObservations(stored, sent) } };
      // The notice about a split entity has taken the room that the page seems to have left, so the page ends here.
      if (filled.notices.length > 0) maxMembers = 1;
    }
    position = { kind, ordinal: item.ordinal };
  }
  return filled;
}

/**
 * Reads one page of the selection, or of the whole graph if that is null. `callArguments` are the call's arguments
 * other than its paging. Each page comes from one snapshot, and no page repeats or skips a record that stays in the
 * graph.
 */
export async function readGraph(
  context: CallContext,
  selection: Selection | null,
  callArguments: unknown,
  { limit = Infinity, cursor }: Paging,
): Promise<GraphPage> {
  const { memory, layout, readSet } = context.session;
  const start = decodeCursor(cursor, callArguments);
  const { entities, relations, notices, next } = await memory.transact((tx) => {
    const items =
      selection === null ? allItemsAfter(tx, layout, start) : selectedItemsAfter(tx, layout, selection, start);
    return fillPage(items, start, limit, context);
  });
  context.transactOptions.signal.throwIfAborted();
  for (const { item, stored, isComplete } of entities) {
    readSet.noteShown(item);
    if (isComplete) readSet.noteRead(stored, context.startVersion);
    else readSet.notePartialRead(stored, context.startVersion);
  }
  const page = { entities: entities.map(({ shown }) => shown), relations };
  return { page: next ? { next_cursor: encodeCursor(next, callArguments), ...page } : page, notices };
}

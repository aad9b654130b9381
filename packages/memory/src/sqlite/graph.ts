// The vectors in the database are the truth. This graph is a cache of them, which catches up before it answers.
import { VectorIndex } from "@noclobber/vector-index";
import type { Statement } from "better-sqlite3";
import { boundsOf, isWithin, type Range } from "../keys.js";
import { isSmall } from "../read/list.js";
import { hasDirection, vectorIn } from "../search/vectors.js";
import { type Head, type Program, type Ranked, type Session, type Space, waitFor } from "../store/driver.js";
import { tokenOf } from "../store/ops.js";
import { spaceOf, vectorTable } from "../store/schema.js";
import { Checkpoint, type Mark } from "./checkpoint.js";

/** One step of catching up takes some tens of milliseconds. */
const VECTORS_PER_STEP = 128;
/** Up to this many vectors, comparing all is as quick as a walk, and misses none. */
const EXACT_UP_TO = 2000;
/** A beam that is wider than the index allows asks it for an exact scan. */
const EXACT = Number.MAX_SAFE_INTEGER;

interface Cache {
  readonly index: VectorIndex;
  mark: Mark;
  /** How many changes its checkpoint lacks. */
  unsaved: number;
}

type Connection = Session & { prepared(sql: string): Statement };

export class Graph {
  readonly checkpoint: Checkpoint | null;
  readonly #session: Connection;
  #cache: Cache | undefined;

  constructor(session: Connection, file: string | null) {
    this.#session = session;
    this.checkpoint = file === null ? null : new Checkpoint(file);
  }

  /** Takes one step, and returns whether it has caught up. */
  *catchUp(head: Head): Program<boolean> {
    const space = spaceOf(head);
    if (space === null) return true;
    if (this.#cache === undefined || !isUsable(this.#cache.mark, head)) this.#cache = yield* this.#load(head, space);
    const cache = this.#cache;
    const { added, removed } = cache.mark;
    if (added === head.writes && removed === head.writes) return true;

    const [session, table] = [this.#session, vectorTable(space)];
    const ended = yield* session.all<{ id: number }>(`SELECT id FROM ${table} WHERE ended > ?`, removed);
    const sql = `SELECT id, vector FROM ${table} WHERE id > ? AND ended IS NULL ORDER BY id LIMIT ${VECTORS_PER_STEP}`;
    const rows = yield* session.all<{ id: number; vector: Uint8Array }>(sql, added);
    cache.index.maintain((writer) => {
      for (const { id } of ended) writer.remove(id);
      for (const { id, vector } of rows.map((row) => ({ ...row, vector: vectorIn(row.vector) })))
        if (hasDirection(vector)) writer.upsert(id, vector);
    });
    const last = rows[VECTORS_PER_STEP - 1];
    const token = (yield* tokenOf(session, head.seq)) as string;
    cache.mark = { ...cache.mark, seq: head.seq, token, added: last?.id ?? head.writes, removed: head.writes };
    cache.unsaved += ended.length + rows.length;
    return last === undefined;
  }

  *findNear(head: Head, _space: Space, vector: Float32Array, range: Range, count: number): Program<Ranked[]> {
    while (!(yield* this.catchUp(head)));
    const { index } = this.#cache as Cache;
    const keyOf = this.#session.prepared("SELECT key FROM versions WHERE id = ?").pluck();
    let filter: ((id: number) => boolean) | undefined;
    let isExact = index.size <= EXACT_UP_TO;
    if (range.prefix !== "" && (yield* isSmall(this.#session, range))) {
      const rows = yield* this.#session.all<{ id: number }>(
        "SELECT id FROM entries WHERE key BETWEEN ? AND ?",
        ...boundsOf(range),
      );
      const ids = new Set(rows.map(({ id }) => id));
      [filter, isExact] = [(id) => ids.has(id), true];
    } else if (range.prefix !== "") {
      filter = (id) => isWithin(range, keyOf.get(id) as string);
    }
    const hits = index.search(vector, count, { filter, ef: isExact ? EXACT : undefined });
    return hits.map(({ id, distance }) => ({ key: keyOf.get(id) as string, score: 1 - distance }));
  }

  /** The graph as bytes, if its checkpoint lacks at least `share` of it, and `least` changes. */
  unsaved(least: number, share: number): { mark: Mark; bytes: Uint8Array } | null {
    const cache = this.#cache;
    if (cache === undefined || this.checkpoint === null || cache.unsaved < Math.max(least, share * cache.index.size))
      return null;
    cache.unsaved = 0;
    return { mark: cache.mark, bytes: cache.index.serialize() };
  }

  *#load(head: Head, { generation, dimensions }: Space): Program<Cache> {
    const saved = this.checkpoint && (yield* waitFor(this.checkpoint.read()));
    // The token tells this store's history from that of a backup which was put in its place.
    if (saved && isUsable(saved.mark, head) && (yield* tokenOf(this.#session, saved.mark.seq)) === saved.mark.token)
      return { ...saved, unsaved: 0 };
    const index = yield* waitFor(VectorIndex.create({ dimensions, metric: "cosine" }));
    const mark = { generation, purged: head.purged, seq: head.seq, token: "", added: 0, removed: head.writes };
    return { index, mark, unsaved: 0 };
  }
}

/** Pruning and purging remove rows without a trace, so a graph from before either cannot catch up. */
export function isUsable({ generation, purged, seq }: Mark, head: Head): boolean {
  return generation === spaceOf(head)?.generation && purged === head.purged && seq >= head.floor && seq <= head.seq;
}

// The HNSW graph of one scope's vectors. It is only a cache of the vectors in the database, and catches up with them
// before it answers.
import { VectorIndex } from "@noclobber/vector-index";
import { isWithin, type Range } from "../../keys.js";
import { type Head, type VectorGeneration, vectorGenerationOf } from "../../model/head.js";
import { hasDirection } from "../../model/matching.js";
import { idsIn, isSmall } from "../entries.js";
import { opAt } from "../ops.js";
import type { Ranked, Session } from "../port.js";
import { type Program, waitFor } from "../program.js";
import { selectVectors, vectorRows } from "../vectors.js";
import { Checkpoint, type Mark } from "./checkpoint.js";
import type { SqliteSession } from "./session.js";

/** One step of catching up takes some tens of milliseconds. */
const VECTORS_PER_STEP = 128;
/** Up to this many vectors, comparing all is as quick as a walk, and misses none. */
const EXACT_UP_TO = 2000;
/** A search beam (`ef`) that is wider than the index allows asks it for an exact scan. */
const EXACT = Number.MAX_SAFE_INTEGER;
/** How many scopes' graphs a connection keeps. Each reserves address space of its own. */
const MAX_GRAPHS = 32;

interface Cache {
  readonly index: VectorIndex;
  mark: Mark;
  /** How many changes its checkpoint lacks. */
  unsaved: number;
}

/** A graph is worth saving once its checkpoint lacks this many changes, and this share of its vectors. */
export interface SaveThreshold {
  readonly changes: number;
  readonly share: number;
}

export class Graph {
  readonly scope: string;
  readonly checkpoint: Checkpoint | null;
  #cache: Cache | undefined;

  constructor(file: string | null, scope: string) {
    this.scope = scope;
    this.checkpoint = file === null ? null : new Checkpoint(file, scope);
  }

  /** Applies one batch of changes to the graph, and returns whether it has caught up. */
  *catchUp(session: Session, head: Head): Program<boolean> {
    const vectors = vectorGenerationOf(head);
    if (vectors === null) return true;
    if (this.#cache === undefined || !isUsable(this.#cache.mark, head))
      this.#cache = yield* this.#load(session, head, vectors);
    const cache = this.#cache;
    const { added, removed } = cache.mark;
    if (added === head.writes && removed === head.writes) return true;

    const sql = `SELECT id FROM ${vectorRows(session, vectors)} stored WHERE ended > ?`;
    const ended = yield* session.all<{ id: number }>(sql, removed);
    const condition = `id > ? AND ended IS NULL ORDER BY id LIMIT ${VECTORS_PER_STEP}`;
    const rows = yield* selectVectors(session, vectors, condition, added);
    const revised = yield* selectVectors(session, vectors, "revised > ? AND ended IS NULL", removed);
    cache.index.maintain((writer) => {
      for (const { id } of ended) writer.remove(id);
      for (const { id, vector } of [...revised, ...rows]) if (hasDirection(vector)) writer.upsert(id, vector);
    });
    const last = rows[VECTORS_PER_STEP - 1];
    const token = (yield* opAt(session, head.seq))?.token ?? "";
    cache.mark = { ...cache.mark, seq: head.seq, token, added: last?.id ?? head.writes, removed: head.writes };
    cache.unsaved += ended.length + rows.length;
    return last === undefined;
  }

  *findNear(session: SqliteSession, head: Head, vector: Float32Array, range: Range, count: number): Program<Ranked[]> {
    let isCaughtUp = false;
    while (!isCaughtUp) isCaughtUp = yield* this.catchUp(session, head);
    const { index } = this.#cache as Cache;
    const keyOf = (id: number): string => {
      const [row] = session.parts.statements.run<{ key: string }>(
        "SELECT key FROM {versions} v WHERE id = ?",
        session,
        [id],
      );
      return row?.key as string;
    };
    let filter: ((id: number) => boolean) | undefined;
    let isExact = index.size <= EXACT_UP_TO;
    if (range.prefix !== "" && (yield* isSmall(session, range))) {
      const ids = new Set(yield* idsIn(session, range));
      filter = (id) => ids.has(id);
      isExact = true;
    } else if (range.prefix !== "") {
      filter = (id) => isWithin(range, keyOf(id));
    }
    const hits = index.search(vector, count, { filter, ef: isExact ? EXACT : undefined });
    return hits.map(({ id, distance }) => ({ key: keyOf(id), score: 1 - distance }));
  }

  /** Serializes the graph if it is worth saving, and counts it as saved from then on. */
  unsaved({ changes, share }: SaveThreshold): { mark: Mark; bytes: Uint8Array } | null {
    const cache = this.#cache;
    if (cache === undefined || this.checkpoint === null || cache.unsaved < Math.max(changes, share * cache.index.size))
      return null;
    cache.unsaved = 0;
    return { mark: cache.mark, bytes: cache.index.serialize() };
  }

  *#load(session: Session, head: Head, { generation, dimensions }: VectorGeneration): Program<Cache> {
    const saved = this.checkpoint && (yield* waitFor(this.checkpoint.read()));
    // The token tells this store's history from that of a backup which was put in its place.
    if (saved && isUsable(saved.mark, head) && (yield* opAt(session, saved.mark.seq))?.token === saved.mark.token)
      return { ...saved, unsaved: 0 };
    const index = yield* waitFor(VectorIndex.create({ dimensions, metric: "cosine" }));
    const mark = { generation, purged: head.purged, seq: head.seq, token: "", added: 0, removed: head.writes };
    return { index, mark, unsaved: 0 };
  }
}

/** Pruning and purging remove rows without a trace, so a graph from before either cannot catch up. */
export function isUsable({ generation, purged, seq }: Mark, head: Head): boolean {
  const isCurrent = generation === vectorGenerationOf(head)?.generation && purged === head.purged;
  return isCurrent && seq >= head.floor && seq <= head.seq;
}

/** The graphs of the scopes that were searched last. */
export class Graphs {
  readonly #file: string | null;
  /** The least recently used graph comes first. */
  readonly #byScope = new Map<string, Graph>();

  constructor(file: string | null) {
    this.#file = file;
  }

  get all(): Graph[] {
    return [...this.#byScope.values()];
  }

  of(scope: string): Graph {
    const graph = this.#byScope.get(scope) ?? new Graph(this.#file, scope);
    this.#byScope.delete(scope);
    this.#byScope.set(scope, graph);
    if (this.#byScope.size > MAX_GRAPHS) this.#byScope.delete(this.#byScope.keys().next().value as string);
    return graph;
  }
}

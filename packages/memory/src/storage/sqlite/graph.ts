// The HNSW graph of one scope's vectors. It is only a cache of the vectors in the database, and catches up with them
// before it answers.
import { VectorIndex } from "@noclobber/vector-index";
import { isWithin, type Range } from "../../keys.js";
import { activeVectors, type Head, type VectorGeneration } from "../../model/head.js";
import { hasDirection } from "../../model/matching.js";
import { isSmallRange, versionIdsInRange } from "../entries.js";
import { readOp } from "../ops.js";
import type { Ranked, Session } from "../port.js";
import { type Program, waitFor } from "../program.js";
import { selectVectors, vectorRows } from "../vectors.js";
import { Checkpoint, type Watermark } from "./checkpoint.js";
import type { SqliteSession } from "./session.js";

/** One step of catching up takes some tens of milliseconds. */
const VECTORS_PER_STEP = 128;
/** Up to this many vectors, comparing all is as quick as a walk, and misses none. */
const MAX_VECTORS_FOR_EXACT_SCAN = 2000;
/** A search beam (`ef`) that is wider than the index allows asks it for an exact scan. */
const EXACT_SCAN_BEAM = Number.MAX_SAFE_INTEGER;
/** How many scopes' graphs a connection keeps. Each reserves address space of its own. */
const MAX_GRAPHS = 32;

interface LoadedGraph {
  readonly index: VectorIndex;
  mark: Watermark;
  /** How many changes its checkpoint lacks. */
  unsavedChanges: number;
}

/** A graph is worth saving once its checkpoint lacks this many changes, and this share of its vectors. */
export interface SaveThreshold {
  readonly changes: number;
  readonly share: number;
}

export class Graph {
  readonly scope: string;
  readonly checkpoint: Checkpoint | null;
  #loaded: LoadedGraph | undefined;

  constructor(file: string | null, scope: string) {
    this.scope = scope;
    this.checkpoint = file === null ? null : new Checkpoint(file, scope);
  }

  /** Applies one batch of changes to the graph, and returns whether it has caught up. */
  *catchUp(session: Session, head: Head): Program<boolean> {
    const vectors = activeVectors(head);
    if (vectors === null) return true;
    if (this.#loaded === undefined || !canCatchUp(this.#loaded.mark, head))
      this.#loaded = yield* this.#load(session, head, vectors);
    const loaded = this.#loaded;
    const { added, removed } = loaded.mark;
    if (added === head.writes && removed === head.writes) return true;

    const sql = `SELECT id FROM ${vectorRows(session, vectors)} stored WHERE ended > ?`;
    const ended = yield* session.all<{ id: number }>(sql, removed);
    const condition = `id > ? AND ended IS NULL ORDER BY id LIMIT ${VECTORS_PER_STEP}`;
    const rows = yield* selectVectors(session, vectors, condition, added);
    const revised = yield* selectVectors(session, vectors, "revised > ? AND ended IS NULL", removed);
    loaded.index.maintain((writer) => {
      for (const { id } of ended) writer.remove(id);
      for (const { id, vector } of [...revised, ...rows]) if (hasDirection(vector)) writer.upsert(id, vector);
    });
    const last = rows[VECTORS_PER_STEP - 1];
    const token = (yield* readOp(session, head.seq))?.token ?? "";
    loaded.mark = { ...loaded.mark, seq: head.seq, token, added: last?.id ?? head.writes, removed: head.writes };
    loaded.unsavedChanges += ended.length + rows.length;
    return last === undefined;
  }

  *findNear(session: SqliteSession, head: Head, vector: Float32Array, range: Range, count: number): Program<Ranked[]> {
    let isCaughtUp = false;
    while (!isCaughtUp) isCaughtUp = yield* this.catchUp(session, head);
    const { index } = this.#loaded as LoadedGraph;
    const keyOf = (id: number): string => {
      const [row] = session.connection.statements.run<{ key: string }>(
        "SELECT key FROM {versions} v WHERE id = ?",
        session,
        [id],
      );
      return row?.key as string;
    };
    let filter: ((id: number) => boolean) | undefined;
    let isExact = index.size <= MAX_VECTORS_FOR_EXACT_SCAN;
    if (range.prefix !== "" && (yield* isSmallRange(session, range))) {
      const ids = new Set(yield* versionIdsInRange(session, range));
      filter = (id) => ids.has(id);
      isExact = true;
    } else if (range.prefix !== "") {
      filter = (id) => isWithin(range, keyOf(id));
    }
    const hits = index.search(vector, count, { filter, ef: isExact ? EXACT_SCAN_BEAM : undefined });
    return hits.map(({ id, distance }) => ({ key: keyOf(id), score: 1 - distance }));
  }

  /** Serializes the graph if it is worth saving, and counts it as saved from then on. */
  serializeIfDue({ changes, share }: SaveThreshold): { mark: Watermark; bytes: Uint8Array } | null {
    const loaded = this.#loaded;
    if (
      loaded === undefined ||
      this.checkpoint === null ||
      loaded.unsavedChanges < Math.max(changes, share * loaded.index.size)
    )
      return null;
    loaded.unsavedChanges = 0;
    return { mark: loaded.mark, bytes: loaded.index.serialize() };
  }

  *#load(session: Session, head: Head, { generation, dimensions }: VectorGeneration): Program<LoadedGraph> {
    const saved = this.checkpoint && (yield* waitFor(this.checkpoint.read()));
    // The token tells this store's history from that of a backup which was put in its place.
    if (saved && canCatchUp(saved.mark, head) && (yield* readOp(session, saved.mark.seq))?.token === saved.mark.token)
      return { ...saved, unsavedChanges: 0 };
    const index = yield* waitFor(VectorIndex.create({ dimensions, metric: "cosine" }));
    const mark = { generation, purged: head.purged, seq: head.seq, token: "", added: 0, removed: head.writes };
    return { index, mark, unsavedChanges: 0 };
  }
}

/** Pruning and purging remove rows without a trace, so a graph from before either cannot catch up. */
export function canCatchUp({ generation, purged, seq }: Watermark, head: Head): boolean {
  const isCurrent = generation === activeVectors(head)?.generation && purged === head.purged;
  return isCurrent && seq >= head.floor && seq <= head.seq;
}

/** The graphs of the scopes that were searched last. */
export class GraphCache {
  readonly #file: string | null;
  /** The least recently used graph comes first. */
  readonly #byScope = new Map<string, Graph>();

  constructor(file: string | null) {
    this.#file = file;
  }

  get all(): Graph[] {
    return [...this.#byScope.values()];
  }

  forScope(scope: string): Graph {
    const graph = this.#byScope.get(scope) ?? new Graph(this.#file, scope);
    this.#byScope.delete(scope);
    this.#byScope.set(scope, graph);
    if (this.#byScope.size > MAX_GRAPHS) this.#byScope.delete(this.#byScope.keys().next().value as string);
    return graph;
  }
}

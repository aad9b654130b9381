// Works out the cascade of an undo: which ops go or come back with those that were asked for, and which keys that
// changes.
import type { Head } from "../model/head.js";
import type { Op, Revival } from "../model/op.js";
import { type Content, LATEST } from "../model/version.js";
import { visitOpsAfter, writesByCommit } from "../storage/ops.js";
import type { Session } from "../storage/port.js";
import type { Program } from "../storage/program.js";
import { type ChainEntry, type HistoryWrite, readVersionChain } from "../storage/versions.js";
import { isRelative, replay } from "./replay.js";
import { Taint } from "./taint.js";

/** The ops that a retraction is asked to undo, and those that it is asked to bring back. */
export interface UndoRequest {
  readonly retract: ReadonlySet<number>;
  readonly revive: ReadonlySet<number>;
  /** The first commit to look at. No earlier op is involved. */
  readonly from: number;
  /** The ops that retractions since `from` have brought back. */
  readonly revivals: readonly Revival[];
}

/** An op, and the keys that it wrote. */
export interface InvolvedOp extends Pick<Op, "seq" | "agent" | "at" | "retracted_by"> {
  readonly keys: string[];
}

/**
 * The cascade of one undo. An op commits after those that it read from, so one pass in the order of commits is enough.
 */
export class Cascade {
  /** The ops that go: those asked for, and those that read an affected version. */
  readonly retracted = new Map<number, InvolvedOp>();
  readonly revived = new Map<number, InvolvedOp>();
  /** The ops that read an affected version, and stay all the same. */
  readonly kept: InvolvedOp[] = [];
  /** The ops that cannot come back, since they read what another retraction has undone. */
  readonly notRevived: InvolvedOp[] = [];
  /** The ids of the affected versions. */
  readonly voided: number[] = [];
  /** The ids of the versions that an earlier retraction had voided, and that are valid again. */
  readonly unvoided: number[] = [];

  readonly #session: Session;
  readonly #floor: number;
  readonly #request: UndoRequest;
  readonly #keepsReaders: boolean;
  /** The versions whose values would have been different, had this retraction come before them. */
  readonly #affected = new Taint();
  /**
   * The versions that are wrong under this retraction and all others together. It is tracked only if ops are to come
   * back.
   */
  readonly #invalid = new Taint();
  readonly #visitedKeys = new Set<string>();
  /** The keys that the ops which go or come back have written. */
  readonly #touchedKeys = new Set<string>();
  readonly #revivalsByOp = new Map<number, Revival[]>();
  readonly #chains = new Map<string, ChainEntry[]>();

  constructor(session: Session, head: Head, request: UndoRequest, keepsReaders: boolean) {
    this.#session = session;
    this.#floor = head.floor;
    this.#request = request;
    this.#keepsReaders = keepsReaders;
    for (const revival of request.revivals)
      this.#revivalsByOp.set(revival.op, [...(this.#revivalsByOp.get(revival.op) ?? []), revival]);
  }

  /** Makes the pass over history, which fills in the public fields. */
  *compute(): Program<void> {
    yield* visitOpsAfter(this.#session, this.#request.from - 1, (ops) => this.#visit(ops));
  }

  /** The keys whose present value is affected. */
  get changedKeys(): ReadonlySet<string> {
    return this.#affected.latest;
  }

  /** What a key holds if only the surviving ops are replayed. */
  *recompute(key: string): Program<Content> {
    const entries = yield* this.#sources(key, LATEST, (entry) => this.#survives(entry));
    return yield* replay(this.#session, key, entries, this.#floor);
  }

  *#visit(ops: readonly Op[]): Program<void> {
    const writesByOp = yield* writesByCommit(this.#session, ops);
    for (const op of ops) {
      const writes = writesByOp.get(op.seq) ?? [];
      if (op.kind === "commit") this.#decideOp(op, writes);
      for (const write of writes) {
        const isAffected = yield* this.#isAffected(write);
        this.#affected.mark(write, isAffected);
        if (isAffected) this.voided.push(write.id);
        if (this.#request.revive.size > 0) yield* this.#trackValidity(op, write);
      }
    }
  }

  /** Decides whether a commit goes, comes back or stays. */
  #decideOp(op: Op, writes: readonly HistoryWrite[]): void {
    const { seq, agent, at, retracted_by } = op;
    const involved = (): InvolvedOp => ({ seq, agent, at, retracted_by, keys: writes.map(({ key }) => key) });
    if (this.#request.retract.has(seq)) {
      this.retracted.set(seq, involved());
    } else if (this.#request.revive.has(seq)) {
      if (this.#invalid.wasReadBy(op)) this.notRevived.push(involved());
      else this.revived.set(seq, involved());
    } else if (retracted_by === null && this.#affected.wasReadBy(op)) {
      if (this.#keepsReaders) this.kept.push(involved());
      else this.retracted.set(seq, involved());
    }
    if (this.retracted.has(seq) || this.revived.has(seq)) for (const { key } of writes) this.#touchedKeys.add(key);
  }

  /** Whether a write's value would have been different, had this retraction come before it. */
  *#isAffected(write: HistoryWrite): Program<boolean> {
    if (this.retracted.has(write.seq)) return true;
    if (write.kind !== "restore") return isRelative(write) && this.#affected.latest.has(write.key);
    if (!this.#touchedKeys.has(write.key)) return false;
    const { lost, gained } = yield* this.#changeOfSources(write);
    return lost.some((seq) => this.retracted.has(seq)) || gained.some((seq) => this.revived.has(seq));
  }

  /**
   * Tracks whether a write is valid under all retractions together, and notes it if it was voided and is valid again.
   */
  *#trackValidity(op: Op, write: HistoryWrite): Program<void> {
    const isInvalid = yield* this.#isInvalid(op, write);
    this.#invalid.mark(write, isInvalid);
    this.#visitedKeys.add(write.key);
    if (!isInvalid && write.voided !== null) this.unvoided.push(write.id);
  }

  *#isInvalid(op: Op, write: HistoryWrite): Program<boolean> {
    if (write.kind === "restore") {
      const { lost, gained } = yield* this.#changeOfSources(write);
      return lost.length + gained.length > 0;
    }
    if (op.kind === "commit" && !this.#survives(op)) return true;
    if (!isRelative(write)) return false;
    if (this.#visitedKeys.has(write.key) || write.voided === null) return this.#invalid.latest.has(write.key);
    return (yield* this.#chainOf(write.key)).some(({ seq, voided }) => seq === write.previous && voided !== null);
  }

  /**
   * For a version that a retraction wrote: the commits that went into its value and no longer would, and those that now
   * would.
   */
  *#changeOfSources({ key, seq }: HistoryWrite): Program<{ lost: number[]; gained: number[] }> {
    const commitsOf = (entries: readonly ChainEntry[]): Set<number> => new Set(entries.map((entry) => entry.seq));
    const oldSources = commitsOf(yield* this.#sources(key, seq, (entry) => this.#wasInForceAt(entry, seq)));
    const newSources = commitsOf(yield* this.#sources(key, seq, (entry) => this.#survives(entry)));
    return {
      lost: [...oldSources].filter((commit) => !newSources.has(commit)),
      gained: [...newSources].filter((commit) => !oldSources.has(commit)),
    };
  }

  /** Whether an op is in force once this undo is made. */
  #survives({ seq, retracted_by }: Pick<Op, "seq" | "retracted_by">): boolean {
    return retracted_by === null ? !this.retracted.has(seq) : this.revived.has(seq);
  }

  /** Whether a write's op was in force just after the commit `asOf`. */
  #wasInForceAt({ seq, retracted_by }: ChainEntry, asOf: number): boolean {
    if (retracted_by !== null && retracted_by <= asOf) return false;
    return !this.#revivalsByOp.get(seq)?.some((revival) => revival.retracted_by <= asOf && asOf < revival.revived_by);
  }

  *#chainOf(key: string): Program<ChainEntry[]> {
    const chain = this.#chains.get(key) ?? (yield* readVersionChain(this.#session, key));
    this.#chains.set(key, chain);
    return chain;
  }

  /**
   * The versions that make up a key's value as of a commit, oldest first, if only the writes that pass `counts` had
   * been made.
   */
  *#sources(key: string, asOf: number, counts: (entry: ChainEntry) => boolean): Program<ChainEntry[]> {
    const sources: ChainEntry[] = [];
    for (const entry of yield* this.#chainOf(key)) {
      if (entry.seq > asOf) continue;
      // A version up to the floor is what pruning left of all earlier ones, so it is always the base.
      const isBase = entry.seq <= this.#floor;
      if (!isBase && (entry.kind === "restore" || !counts(entry))) continue;
      sources.push(entry);
      if (isBase || !isRelative(entry)) break;
    }
    return sources.reverse();
  }
}

// Erases keys: their names, every value that they had, and the stored inputs and results of the ops that touched them.
import { BOOLEAN, checkOptions, type OptionRule } from "@noclobber/errors";
import { pluralize } from "@noclobber/text";
import { type Receipt, toReceipt } from "../commit/commit.js";
import { toEffect } from "../effects/outbox.js";
import { hasCode, NoclobberError } from "../errors.js";
import { checkKeys, checkPrefix, isWithin, NAME, PURGED_PREFIX, type Range } from "../keys.js";
import { BatchBuilder, type LatestVersion } from "../model/batch.js";
import type { Head } from "../model/head.js";
import { type Op, parseRanges, parseReads, parseSearches } from "../model/op.js";
import { ABSENT } from "../model/version.js";
import { PREFIX } from "../option-rules.js";
import { EmbeddingCache } from "../search/embedder.js";
import { beginGeneration } from "../search/vectors.js";
import { appendBatch } from "../storage/append.js";
import { clearConflicts } from "../storage/conflicts.js";
import { effectsOfOps } from "../storage/effects.js";
import { eraseOutputs, eraseVersions, keysWithHistory, rewriteReads } from "../storage/erasure.js";
import { updateHead } from "../storage/head.js";
import { releaseAllClaims } from "../storage/leases.js";
import { visitOpsAfter } from "../storage/ops.js";
import type { Session } from "../storage/port.js";
import type { Program } from "../storage/program.js";
import { latestHeaders } from "../storage/versions.js";
import type { Store } from "../store.js";

/** A key, several keys, or every key with a prefix, deleted ones too. The empty prefix is all of the scope's keys. */
export type PurgeTarget = string | readonly string[] | { prefix: string };

/** Options of `purge`. */
export interface PurgeOptions {
  agent?: string | undefined;
  /** With false, the text may stay in the database's files until `scrub()`, which rewrites them all. Default true. */
  scrub?: boolean | undefined;
}

/** What a purge did. */
export interface PurgeReport extends Receipt {
  /** How many versions it erased. */
  versions: number;
  /** The keys, or the prefix, of which the store had no version. Left out if there are none. */
  unmatched?: string[];
}

const RULES: Record<keyof PurgeOptions, OptionRule> = { agent: NAME, scrub: BOOLEAN };

/** Which names a purge erases, and the alias that stands for each, so that history keeps its shape. */
class Aliases {
  readonly byKey = new Map<string, string>();
  readonly #seq: number;
  readonly #prefix: string | null;

  constructor(seq: number, keys: readonly string[], prefix: string | null) {
    this.#seq = seq;
    this.#prefix = prefix;
    for (const key of keys) this.#add(key);
  }

  /**
   * Gives a key's alias, or undefined if the key stays. A key under the prefix that was only ever read as absent gets
   * its alias here.
   */
  aliasFor(key: string): string | undefined {
    const isUnder = this.#prefix !== null && isWithin({ prefix: this.#prefix }, key);
    return this.byKey.get(key) ?? (isUnder ? this.#add(key) : undefined);
  }

  /**
   * Whether a range's bounds give a purged name away. A listing of `customers/ann` does so as much as one of
   * `customers/ann/`.
   */
  isNamedIn({ prefix, after, through }: Range): boolean {
    const stem = this.#prefix?.replace(/[^\p{L}\p{N}]$/u, "");
    const isErased = (bound: string): boolean =>
      this.byKey.has(bound) || (this.#prefix !== null && (bound === stem || isWithin({ prefix: this.#prefix }, bound)));
    return [prefix, after, through].some((bound) => bound !== undefined && isErased(bound));
  }

  #add(key: string): string {
    const alias = `${PURGED_PREFIX}${this.#seq}.${this.byKey.size + 1}`;
    this.byKey.set(key, alias);
    return alias;
  }
}

/** Takes the names out of an op's reads, and returns whether it read any of the keys. */
function* redactReads(session: Session, op: Op, aliases: Aliases): Program<boolean> {
  const redactRange = (range: Range): Range => (aliases.isNamedIn(range) ? { prefix: "" } : range);
  const reads = JSON.stringify(parseReads(op).map(([key, ...versions]) => [aliases.aliasFor(key) ?? key, ...versions]));
  const ranges = JSON.stringify(parseRanges(op).map(redactRange));
  // Any query may quote what is purged, whether or not it found that. So history keeps only where each op searched.
  const searches =
    op.searches &&
    JSON.stringify(parseSearches(op).map(({ query: _, mode, ...range }) => ({ mode, ...redactRange(range) })));
  const isReader = reads !== op.reads || parseRanges(op).some((range) => aliases.isNamedIn(range));
  if (isReader || searches !== op.searches) yield* rewriteReads(session, { seq: op.seq, reads, ranges, searches });
  return isReader;
}

function* checkDelivered(session: Session, ops: readonly number[]): Program<void> {
  const waiting = (yield* effectsOfOps(session, ops)).filter(({ state }) => state !== "sent" && state !== "cancelled");
  if (waiting[0] === undefined) return;
  throw new NoclobberError(
    "effects_undelivered",
    `Nothing was purged: ops that touched the key have ${pluralize(waiting.length, "undelivered effect")}, from ${toEffect(waiting[0]).id}. Deliver or cancel them first.`,
  );
}

interface Erasure {
  readonly keys: readonly string[];
  readonly prefix: string | null;
  readonly agent: string | null;
}

function* erase(
  session: Session,
  head: Head,
  token: string,
  { prefix, agent, ...given }: Erasure,
): Program<PurgeReport> {
  const seq = head.seq + 1;
  const keys = prefix === null ? given.keys : yield* keysWithHistory(session, { prefix });
  const aliases = new Aliases(seq, keys, prefix);
  const latest = yield* latestHeaders(session, keys);
  // An unfinished `reembed` has vectors of these keys.
  yield* beginGeneration(session, head);
  const writers = yield* eraseVersions(session, head, aliases.byKey);
  const touched = [...writers];
  yield* visitOpsAfter(session, 0, function* (ops) {
    for (const op of ops) {
      const isReader = yield* redactReads(session, op, aliases);
      if (isReader || prefix === "") touched.push(op.seq);
    }
  });
  yield* checkDelivered(session, touched);
  yield* eraseOutputs(session, touched);
  yield* releaseAllClaims(session);
  yield* clearConflicts(session);

  const renamed = new Map<string, LatestVersion>(
    Array.from(latest, ([key, version]) => [aliases.aliasFor(key) as string, version]),
  );
  const edits = keys.map((key) => [aliases.aliasFor(key) as string, { kind: "purge", content: ABSENT }] as const);
  const builder = new BatchBuilder(head, renamed);
  builder.add({ token, kind: "purge", agent }, edits, null);
  yield* appendBatch(session, builder.batch);
  yield* updateHead(session, { purged: seq });
  const unmatched = prefix !== null && keys.length === 0 ? [prefix] : keys.filter((key) => !latest.has(key));
  return { ...toReceipt(seq), versions: writers.length, ...(unmatched.length > 0 && { unmatched }) };
}

function parseTarget(target: PurgeTarget): Pick<Erasure, "keys" | "prefix"> {
  if (typeof target !== "object" || target === null || !("prefix" in target))
    return { keys: [...new Set(checkKeys(typeof target === "string" ? [target] : target))], prefix: null };
  checkOptions("purge()", target, { prefix: PREFIX });
  return { keys: [], prefix: checkPrefix(target.prefix) };
}

export async function scrub(store: Store): Promise<void> {
  await store.driver.scrub().catch((cause) => {
    if (!hasCode(cause, "store_locked", "store_unreachable", "disk_full")) throw cause;
    const message = `The keys are gone, but their text may still be in the database's files (${cause.code}). Purge again, or call scrub().`;
    throw new NoclobberError(cause.code, message, { cause });
  });
}

export async function purge(store: Store, target: PurgeTarget, options: PurgeOptions): Promise<PurgeReport> {
  checkOptions("purge()", options, RULES);
  const erasure = { ...parseTarget(target), agent: options.agent ?? store.agent };
  const report = await store.commitOwnOp(new EmbeddingCache(null), (session, head, token) =>
    erase(session, head, token, erasure),
  );
  // This runs even if nothing matched, so that purging again finishes a purge that was cut short.
  if (options.scrub !== false) await scrub(store);
  return report;
}

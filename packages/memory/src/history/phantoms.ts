// What a trace needs to show a phantom: the ranges that an op listed, and the keys that its searches would match.
import type { KeyRange, SearchRead } from "@noclobber/anomaly";
import { displayName, isWithin, PURGED_PREFIX, type Range, TOOL_PREFIX } from "../keys.js";
import type { Head } from "../model/head.js";
import { matchingLine, parseTextQuery } from "../model/matching.js";
import { type Op, parseRanges, parseSearches, type StoredSearch } from "../model/op.js";
import { batchesOf, searchedText, VALUES_PER_BATCH } from "../model/version.js";
import { overlappingOps } from "../storage/ops.js";
import type { Session } from "../storage/port.js";
import type { Program } from "../storage/program.js";
import { type HistoryWrite, versionsById, writesBetween, writesOfCommits } from "../storage/versions.js";

/**
 * Whether a purge may have falsified a stored range. A purge widens a range that names its key to all keys, and the
 * key's alias may fall into a range that the key itself did not.
 */
function mayBeChangedByPurge({ prefix }: Range): boolean {
  return displayName(PURGED_PREFIX).startsWith(prefix);
}

export function traceRangeReads(op: Op, { purged }: Head): KeyRange[] {
  return parseRanges(op).filter(
    (range) => range.prefix !== TOOL_PREFIX && !(op.snapshot < purged && mayBeChangedByPurge(range)),
  );
}

/** For each op that searched, the later ops that had started before it committed. */
function* laterOverlappingOps(session: Session, searchers: readonly Op[]): Program<Map<number, number[]>> {
  const overlapping = new Map(searchers.map(({ seq }) => [seq, [] as number[]]));
  const first = (searchers[0] as Op).seq;
  const last = (searchers.at(-1) as Op).seq;
  for (const { seq, snapshot } of yield* overlappingOps(session, first, last)) {
    for (let searcherSeq = Math.max(snapshot + 1, first); searcherSeq < seq && searcherSeq <= last; searcherSeq++)
      overlapping.get(searcherSeq)?.push(seq);
  }
  return overlapping;
}

/**
 * One search, as the trace shows it. `overlappingWrites` are what other ops wrote while the searching one ran, and what
 * the ops that overlapped it wrote later.
 */
function* traceSearch(
  session: Session,
  op: Op,
  search: StoredSearch,
  overlappingWrites: readonly HistoryWrite[],
): Program<SearchRead> {
  const { query, mode, prefix } = search;
  const writes = overlappingWrites.filter(({ key }) => isWithin(search, key));
  // As in validation, only a key's last version before the commit counts: a match that came and went changed nothing.
  const writtenMeanwhile = new Map(writes.filter(({ seq }) => seq < op.seq).map((write) => [write.key, write]));
  const meanwhile = [...writtenMeanwhile.values()];
  // A match counts as a read. A key that only matched later was no stale read, whatever it held in between.
  const candidates = [...meanwhile, ...writes.filter(({ key }) => !writtenMeanwhile.has(key))];
  const text = query === undefined ? null : parseTextQuery(query, mode);
  const matches = new Set<string>();
  for (const batch of text === null ? [] : batchesOf(candidates, VALUES_PER_BATCH)) {
    const ids = batch.map(({ id }) => id);
    for (const row of yield* versionsById(session, ids))
      if (text !== null && matchingLine(text, searchedText(row.key, row)) !== null) matches.add(row.key);
  }
  // History has no vector or weights for the query, and after a purge no query.
  const isByMeaning = mode === "vector" || mode === "hybrid";
  const isUnknown = meanwhile.some(
    ({ embeddable }) => query === undefined || mode === "keywords" || (isByMeaning && embeddable === 1),
  );
  return {
    ...(query !== undefined && { query }),
    prefix,
    ...((matches.size > 0 || !isUnknown) && { matches: [...matches].sort() }),
  };
}

/** The searches of some ops, in order. Each is run again on what the ops that overlapped it wrote. */
export function* traceSearchReads(session: Session, ops: readonly Op[]): Program<Map<number, SearchRead[]>> {
  const searchers = ops.filter(({ searches, kind }) => searches !== null && kind !== "read");
  const found = new Map<number, SearchRead[]>();
  if (searchers.length === 0) return found;
  const overlapping = yield* laterOverlappingOps(session, searchers);
  for (const op of searchers) {
    const later = overlapping.get(op.seq) as number[];
    const sawLatestCommit = op.snapshot === op.seq - 1;
    const writes = [
      ...(sawLatestCommit ? [] : yield* writesBetween(session, op.snapshot + 1, op.seq - 1)),
      ...(later.length === 0 ? [] : yield* writesOfCommits(session, later)),
    ];
    const reads: SearchRead[] = [];
    for (const search of parseSearches(op)) reads.push(yield* traceSearch(session, op, search, writes));
    found.set(op.seq, reads);
  }
  return found;
}

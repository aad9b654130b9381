// Fetches what validation needs from the store, and describes what it finds.
import { coveringBounds, isWithin } from "../keys.js";
import {
  buildConflict,
  type Conflict,
  describeStaleRead,
  MAX_LISTED_CHANGES,
  type StaleRead,
} from "../model/conflict.js";
import { type Staleness, validate } from "../model/decide.js";
import { activeVectors, type Head, type Snapshot } from "../model/head.js";
import { keysRead, type LaterWrite, phantomTest, type ReadSet, rangesRead } from "../model/read-set.js";
import { batchesOf, LATEST, presentAt, VALUES_PER_BATCH } from "../model/version.js";
import type { Session } from "../storage/port.js";
import type { Program } from "../storage/program.js";
import { vectorsById } from "../storage/vectors.js";
import { latestHeaders, versionsAt, writtenSince } from "../storage/versions.js";

/** The phantoms among the writes after the commit `checkedThrough`. Earlier writes are known to have none. */
export function* findPhantoms(
  session: Session,
  head: Head,
  readSet: ReadSet,
  snapshot: Snapshot,
  checkedThrough: number,
): Program<LaterWrite[]> {
  const ranges = rangesRead(readSet);
  if (ranges.length === 0 || checkedThrough >= head.seq) return [];
  const written = yield* writtenSince(session, coveringBounds(ranges), checkedThrough);
  const listed = new Set(written.filter((key) => readSet.ranges.some((range) => isWithin(range, key))));
  const searched = written.filter(
    (key) => !listed.has(key) && readSet.searches.some(({ range }) => isWithin(range, key)),
  );

  const headers = yield* latestHeaders(session, [...listed]);
  const phantoms: LaterWrite[] = Array.from(headers.values(), (version) => ({ version }));
  if (searched.length === 0) return phantoms;
  const phantomOf = phantomTest(readSet, snapshot);
  const generation = readSet.searches.some(({ near }) => near !== null) ? activeVectors(head) : null;
  for (const keys of batchesOf(searched, VALUES_PER_BATCH)) {
    const versions = [...(yield* versionsAt(session, keys, LATEST)).values()];
    const ids = versions.map(({ id }) => id);
    const vectors = yield* vectorsById(session, generation, ids);
    const writes = versions.map((version) => ({ version, vector: vectors.get(version.id)?.vector }));
    phantoms.push(...writes.filter((write) => phantomOf(write) !== null));
  }
  return phantoms;
}

/** Loads the old and new values of what has changed, and gives them as a conflict. */
export function* describeStaleness(session: Session, head: Head, staleness: Staleness): Program<Conflict> {
  if ("conflict" in staleness) return staleness.conflict;
  const listed = [...staleness.keys].slice(0, MAX_LISTED_CHANGES);
  const keys = listed.map(([key]) => key);
  const latest = yield* versionsAt(session, keys, LATEST);
  const changes: StaleRead[] = [];
  for (const [key, dependency] of listed) {
    const old = presentAt((yield* versionsAt(session, [key], dependency.seq)).get(key), staleness.snapshotTime);
    changes.push(describeStaleRead(key, dependency, old, latest.get(key), head.now));
  }
  return buildConflict(changes, staleness.keys.size);
}

/** Validates what an unfinished transaction has read so far. Gives null if it all still holds. */
export function* validateReadsSoFar(
  session: Session,
  head: Head,
  readSet: ReadSet,
  snapshot: Snapshot,
  checkedThrough: number,
): Program<Conflict | null> {
  const latest = yield* latestHeaders(session, keysRead(readSet));
  const laterWrites = yield* findPhantoms(session, head, readSet, snapshot, checkedThrough);
  const staleness = validate(readSet, snapshot, { head, latest, laterWrites });
  return staleness && (yield* describeStaleness(session, head, staleness));
}

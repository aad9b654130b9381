// Judges a session's two rules: it replaces only what it has read, and it creates a key only if its searches would find
// nothing new. Every committed write must have kept them, and every refusal must have had a cause.
import assert from "node:assert/strict";
import { COUNTER_KEY, type KeyWrite, LIST_KEY, type Search } from "./commands.js";
import { conditionHolds, type State, searchHits } from "./model.js";
import { type CommandRecord, lastAttemptOf, type StepRecord } from "./records.js";
import type { Replay } from "./replay.js";

interface PastSearch {
  readonly step: Search;
  readonly record: CommandRecord;
  /** The keys that it found, or that the agent has read since. */
  readonly known: Set<string>;
}

/** What one agent has seen through its session. */
class SessionReadSet {
  /** The version of each key as it was last read, or null if it was absent. */
  readonly versions = new Map<string, number | null>();
  /** The last search for each question. */
  readonly searches = new Map<string, PastSearch>();
  /** The versions of its own commits. */
  readonly ownVersions = new Set<number>();
  /** Whether a write or a conflict may have shown it a key that it has not read. */
  hasTriedToWrite = false;

  recordRead(record: CommandRecord, { step, pages }: StepRecord): void {
    if (step.call === "search" && pages.length > 0) {
      const isByMeaning = step.mode === "vector" || step.mode === "hybrid";
      const question = [step.word, step.prefix, step.mode, isByMeaning && step.minSimilarity].join();
      this.searches.set(question, { step, record, known: new Set() });
    }
    if (step.call === "items") for (const key of step.keys) this.versions.set(key, null);
    for (const { key, version } of pages.flatMap(({ items }) => items)) {
      this.versions.set(key, version as number);
      for (const { known } of this.searches.values()) known.add(key);
    }
  }

  isAsRead({ keys }: State, key: string): boolean {
    return (keys.get(key)?.version ?? null) === (this.versions.get(key) ?? null);
  }

  searchesOver(key: string): PastSearch[] {
    return [...this.searches.values()].filter(({ step }) => key.startsWith(step.prefix));
  }
}

function keyOf(step: KeyWrite): string {
  if (step.call === "append") return LIST_KEY;
  return step.call === "increment" ? COUNTER_KEY : step.key;
}

function needsRead(step: KeyWrite, { ifVersion }: StepRecord): boolean {
  return step.call !== "append" && step.call !== "increment" && ifVersion === undefined;
}

function creates(step: KeyWrite, { keys }: State): boolean {
  return step.call !== "delete" && !keys.has(keyOf(step));
}

function checkCommitted(
  name: string,
  step: KeyWrite,
  written: StepRecord,
  before: State,
  readSet: SessionReadSet,
): void {
  const key = keyOf(step);
  if (needsRead(step, written))
    assert.ok(
      readSet.isAsRead(before, key),
      `A write was lost: ${name} replaced a state of ${key} that its session had not read`,
    );
  if (!creates(step, before)) return;
  for (const { step: search, record, known } of readSet.searchesOver(key)) {
    const hits = searchHits(before, search);
    // Hits of one rank come in any order, so which of them fit on a full page is not known.
    if (hits.length > search.limit) continue;
    const [phantom] =
      hits.find(
        ([hit, { version }]) =>
          version > record.endedAt.version && !known.has(hit) && !readSet.ownVersions.has(version),
      ) ?? [];
    assert.ok(
      phantom === undefined,
      `${name} created ${key}, although its session's search ${record.name} would now find ${phantom}`,
    );
  }
}

function isRefusable(step: KeyWrite, written: StepRecord, state: State, readSet: SessionReadSet): boolean {
  const key = keyOf(step);
  const mayHaveSeenPresent = !readSet.versions.has(key) && readSet.hasTriedToWrite;
  if (needsRead(step, written) && (!readSet.isAsRead(state, key) || mayHaveSeenPresent)) return true;
  // An earlier search for the same question counts too if it went further down, so any hit will do as a cause.
  const hasHit = readSet.searchesOver(key).some((search) => searchHits(state, search.step).length > 0);
  return !conditionHolds(state, written) || (creates(step, state) && hasHit);
}

export function checkSessions(records: readonly CommandRecord[], replay: Replay, hasReembed: boolean): void {
  const sessions = new Map<string, SessionReadSet>();
  const mayRestart = hasReembed || records.some(({ command }) => command.call === "purge");
  for (const record of records) {
    const { name, agent, command } = record;
    const readSet = sessions.get(agent) ?? new SessionReadSet();
    sessions.set(agent, readSet);
    const stepRecord = lastAttemptOf(record)[0] as StepRecord;
    if (command.call === "session-read") readSet.recordRead(record, stepRecord);
    if (command.call !== "session-write") continue;
    const commit = replay.commitOf(record);
    if (commit === undefined) {
      const hasCause = replay
        .statesDuring(record)
        .some((state) => isRefusable(command.step, stepRecord, state, readSet));
      assert.ok(hasCause || mayRestart, `${name} was refused, although it kept both of its session's rules`);
    } else {
      checkCommitted(name, command.step, stepRecord, commit.before, readSet);
      readSet.ownVersions.add(commit.op.version);
    }
    readSet.hasTriedToWrite = true;
  }
}

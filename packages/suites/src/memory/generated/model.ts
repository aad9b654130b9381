// The memory as it would be with one caller at a time: two maps, and what each call does to them.
import { isDeepStrictEqual } from "node:util";
import { COUNTER_KEY, LIST_KEY, type Search, TOOL, WORDS } from "./commands.js";
import type { ReturnedItem, ReturnedPage, StepRecord, StorePosition } from "./records.js";

export interface Entry {
  readonly value: unknown;
  readonly version: number;
  readonly isSearchable: boolean;
  /** When it expires, which may be at Infinity. */
  readonly expires: number;
}

export interface State {
  /** In the order in which the keys were created. */
  readonly keys: Map<string, Entry>;
  readonly tools: Map<string, Entry>;
  /** False after a retraction, since the manual does not say where a restored key stands in that order. */
  readonly isCreationOrderKnown: boolean;
}

/** The version that a transaction sees on its own writes. */
const OWN_VERSION = 0;

export function emptyState(): State {
  return { keys: new Map(), tools: new Map(), isCreationOrderKnown: true };
}

function copyState(state: State): State {
  return { ...state, keys: new Map(state.keys), tools: new Map(state.tools) };
}

/** A copy of a state without the keys that have expired by `time`. */
export function withoutExpired(state: State, time: number): State {
  return { ...copyState(state), keys: new Map([...state.keys].filter(([, { expires }]) => expires > time)) };
}

/** The words lie on a circle. Neighbours have a cosine of 0.70, and the first and the last of -0.03. */
function angleOf(text: string): number {
  return 0.8 * WORDS.findIndex((word) => text.includes(word));
}

export function embed(texts: string[]): number[][] {
  return texts.map((text) => [Math.cos(angleOf(text)), Math.sin(angleOf(text))]);
}

/** Does what a step writes, if anything, to a state that has no expired key. */
export function applyWrite(
  { keys, tools }: State,
  { step, error }: StepRecord,
  { version, time }: StorePosition,
): void {
  if (error !== undefined) return;
  // None of these values has a word in it.
  const entry = (value: unknown, expires = Infinity): Entry => ({ value, version, isSearchable: false, expires });
  const extend = <Value>(key: string, change: (old: Value | undefined) => Value): void =>
    void keys.set(key, entry(change(keys.get(key)?.value as Value | undefined), keys.get(key)?.expires));
  switch (step.call) {
    case "put":
      keys.set(step.key, {
        ...entry({ note: step.word }, time + (step.ttl ?? Infinity)),
        isSearchable: step.isSearchable,
      });
      break;
    case "reset":
      keys.set(step.key, entry(step.key === LIST_KEY ? [] : 0, time + step.ttl));
      break;
    case "delete":
      keys.delete(step.key);
      break;
    case "append":
      extend<number[]>(LIST_KEY, (items = []) => [...items, step.item]);
      break;
    case "increment":
      extend<number>(COUNTER_KEY, (sum = 0) => sum + step.by);
      break;
    case "putTool":
      tools.set(TOOL, entry(step.definition));
      break;
    case "deleteTool":
      tools.delete(TOOL);
  }
}

/** Whether a step's `ifVersion`, if it has one, holds in a state. */
export function conditionHolds({ keys }: State, { step, ifVersion }: StepRecord): boolean {
  return ifVersion === undefined || !("key" in step) || ifVersion === (keys.get(step.key)?.version ?? null);
}

/** Where a key comes in a read's answer, or undefined if it is not in it. Keys of one rank may come in any order. */
type Ranking = (key: string, entry: Entry) => number | undefined;

function rankByPosition(keys: readonly string[]): Ranking {
  return (key) => (keys.includes(key) ? keys.indexOf(key) : undefined);
}

function searchRanking({ mode, word, minSimilarity }: Search, keysInOrder: readonly string[]): Ranking {
  return (key, { value, isSearchable }) => {
    if (!isSearchable || !keysInOrder.includes(key)) return undefined;
    const distance = Math.abs(angleOf(JSON.stringify(value)) - angleOf(word));
    if (mode === "text" || mode === "keywords") return distance === 0 ? 0 : undefined;
    if (mode === "substring") return distance === 0 ? keysInOrder.indexOf(key) : undefined;
    if (Math.cos(distance) < minSimilarity) return undefined;
    // A change of scores alone is no conflict, so the order of a search that ranks by words is not judged.
    return mode === "vector" ? distance : 0;
  };
}

function rankingOf(state: State, { step }: Pick<StepRecord, "step">): Ranking {
  if (step.call === "get" || step.call === "peek") return rankByPosition([step.key]);
  if (step.call === "items") return rankByPosition(step.keys);
  if (step.call !== "list" && step.call !== "search") return () => 0;
  const underPrefix = [...state.keys.keys()].filter((key) => key.startsWith(step.prefix));
  if (step.call === "search") return searchRanking(step, underPrefix.sort());
  if (step.order === "key") return rankByPosition(underPrefix.sort());
  return state.isCreationOrderKnown
    ? rankByPosition(underPrefix)
    : (key) => (underPrefix.includes(key) ? 0 : undefined);
}

/** All that a search would find in a state, on however many pages. */
export function searchHits(state: State, step: Search): [key: string, entry: Entry][] {
  const rankOf = rankingOf(state, { step });
  return [...state.keys].filter(([key, entry]) => rankOf(key, entry) !== undefined);
}

function matchesEntry(item: ReturnedItem, entry: Entry): boolean {
  // A transaction's own write gets its time of expiry at the commit.
  const expires = item.expires_at === undefined ? Infinity : Date.parse(item.expires_at);
  if ((item.version ?? OWN_VERSION) !== OWN_VERSION && expires !== entry.expires) return false;
  return isDeepStrictEqual(item.value, entry.value) && (item.version ?? entry.version) === entry.version;
}

/** Says what is wrong with a page, or else takes its items out of `remaining`, the entries that no page has had yet. */
function judgePage(
  page: ReturnedPage,
  limit: number,
  remaining: Map<string, Entry & { rank: number }>,
): string | undefined {
  const expectedRanks = [...remaining.values()].map(({ rank }) => rank).sort((a, b) => a - b);
  const expectedLength = Math.min(limit, expectedRanks.length);
  if (page.items.length !== expectedLength) return `gave ${page.items.length} items, and not ${expectedLength}`;
  for (const [index, item] of page.items.entries()) {
    const entry = remaining.get(item.key);
    if (entry === undefined || entry.rank !== expectedRanks[index]) return `gave ${item.key} where it does not belong`;
    if (!matchesEntry(item, entry)) return `gave ${JSON.stringify(item)}, and not ${JSON.stringify(entry)}`;
    remaining.delete(item.key);
  }
  if (page.hasMore && remaining.size === 0) return "promised one more page, where there is none";
  if (!page.hasMore && remaining.size > 0) return "called a page the last page, where there is another";
  return undefined;
}

/** Says why a read could not have returned its pages in a state, or nothing if it could. */
export function judgeRead(state: State, record: StepRecord): string | undefined {
  const { step, pages } = record;
  const rankOf = rankingOf(state, record);
  const remaining = new Map<string, Entry & { rank: number }>();
  for (const [key, entry] of step.call === "tool" || step.call === "tools" ? state.tools : state.keys) {
    const rank = rankOf(key, entry);
    if (rank !== undefined) remaining.set(key, { ...entry, rank });
  }
  for (const page of pages) {
    const problem = judgePage(page, "limit" in step ? step.limit : Infinity, remaining);
    if (problem !== undefined) return `${JSON.stringify(step)} ${problem}`;
  }
  return undefined;
}

/**
 * Says why an attempt could not have got its answers if it had run alone on a state, or nothing if it could. By
 * default it leaves out the peeks, which are not of the attempt's snapshot.
 */
export function judgeAttempt(
  before: State,
  attempt: readonly StepRecord[],
  isJudged = (record: StepRecord): boolean => record.step.call !== "peek",
): string | undefined {
  const state = copyState(before);
  for (const record of attempt) {
    const problem = isJudged(record) ? judgeRead(state, record) : undefined;
    if (problem !== undefined) return problem;
    applyWrite(state, record, { version: OWN_VERSION, time: 0 });
  }
  return undefined;
}

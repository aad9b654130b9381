// The keywords mode beside plain FTS5: Porter stems, no stop words, any of the words, and BM25.
import { join } from "node:path";
import type { Memory } from "@noclobber/memory";
import { dice } from "@noclobber-tooling/testing/vectors";
import Sqlite from "better-sqlite3";
import { formatNumber, printHeader, printRow, timeInRounds } from "../report.js";
import { sized } from "../size.js";
import type { Case } from "./backends.js";
import { CONVERSATIONS, type Exchange, SMALL_TALK } from "./conversations.js";

const TURNS = 600;
const KEYS = sized(10_000, 100_000);
const STOP_WORDS = new Set(
  `a an and are as at be by did do does for from had has have he her his how i in is it its of on or s she that the
  their them they this to was were what when where which who why will with would you`.split(/\s+/),
);

/** A search, which returns the indexes of the first ten turns that it finds. */
type Searcher = (question: string) => Promise<number[]>;

function createFts5Searcher(file: string, turns: readonly string[]): Searcher {
  const database = new Sqlite(file).exec("CREATE VIRTUAL TABLE turns USING fts5(text, tokenize = porter)");
  const insert = database.prepare("INSERT INTO turns (rowid, text) VALUES (?, ?)");
  database.transaction(() => turns.map((text, index) => insert.run(BigInt(index), text)))();
  const search = database.prepare<[string], { rowid: number }>(
    "SELECT rowid, text FROM turns(?) ORDER BY rank LIMIT 10",
  );
  return async (question) => {
    const words = (question.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []).filter((word) => !STOP_WORDS.has(word));
    return search.all(words.map((word) => `"${word}"`).join(" OR ")).map(({ rowid }) => rowid);
  };
}

async function createSearcher(memory: Memory, turns: readonly string[], mode: "text" | "keywords"): Promise<Searcher> {
  for (let start = 0; start < turns.length; start += 5000)
    await memory.transact((tx) =>
      turns.slice(start, start + 5000).map((text, index) => tx.put(String(start + index), text)),
    );
  return async (question) => (await memory.search(question, { mode, limit: 10 })).hits.map(({ key }) => Number(key));
}

/** The evidence, at random places among small talk. */
function generateTurns(exchanges: readonly Exchange[], topics: readonly string[], count: number): string[] {
  const random = dice(1);
  const pick = (choices: readonly string[]): string => choices[random.below(choices.length)] as string;
  const evidence = exchanges.flatMap((exchange) => exchange.evidence);
  const turns = Array.from({ length: count - evidence.length }, () =>
    pick(SMALL_TALK).replaceAll("#", () => pick(topics)),
  );
  for (const turn of evidence) turns.splice(random.below(turns.length), 0, turn);
  return turns;
}

async function countEvidenceFound(
  search: Searcher,
  exchanges: readonly Exchange[],
  turns: readonly string[],
): Promise<number> {
  let found = 0;
  for (const { question, evidence } of exchanges) {
    const hits = (await search(question)).map((index) => turns[index]);
    found += evidence.filter((turn) => hits.includes(turn)).length;
  }
  return found;
}

export const keywords: Case = async ({ backends, folder }) => {
  const exchanges = CONVERSATIONS.flatMap((conversation) => conversation.exchanges);
  const allTurns = generateTurns(
    exchanges,
    CONVERSATIONS.flatMap(({ topics }) => topics.split(",")),
    KEYS,
  );
  const plain = createFts5Searcher(join(folder, "plain.db"), allTurns);
  const misses: string[] = [];
  printHeader([
    "Database",
    "Turns of evidence",
    "In our first ten",
    "In FTS5's",
    "In the text mode's",
    `At ${formatNumber(KEYS)} keys, ms`,
    "FTS5, ms",
    "Ratio",
  ]);
  for (const backend of backends) {
    const memory = await backend.open("keywords");
    const found = { all: 0, ours: 0, plain: 0, text: 0 };
    for (const [number, conversation] of CONVERSATIONS.entries()) {
      const turns = generateTurns(conversation.exchanges, conversation.topics.split(","), TURNS);
      const count = (search: Searcher): Promise<number> => countEvidenceFound(search, conversation.exchanges, turns);
      found.all += conversation.exchanges.flatMap(({ evidence }) => evidence).length;
      found.ours += await count(await createSearcher(memory.scope(`keywords ${number}`), turns, "keywords"));
      found.text += await count(await createSearcher(memory.scope(`text ${number}`), turns, "text"));
      found.plain += await count(createFts5Searcher(":memory:", turns));
    }
    const searchers = [await createSearcher(memory, allTurns, "keywords"), plain];
    const calls = searchers.map(
      (search) => (index: number) => search(exchanges[index % exchanges.length]?.question ?? ""),
    );
    const [ours = 0, peer = 0] = await timeInRounds(calls, 5, exchanges.length);
    printRow([
      backend.name,
      found.all,
      found.ours,
      found.plain,
      found.text,
      ...[1000 * ours, 1000 * peer, ours / peer].map(formatNumber),
    ]);
    if (found.ours < found.plain)
      misses.push(`${backend.name}: keywords finds ${found.ours} turns, and FTS5 ${found.plain}`);
    if (ours / peer > 2)
      misses.push(`${backend.name}: keywords takes ${formatNumber(ours / peer)} times as long as FTS5`);
    await memory.close();
  }
  return misses;
};

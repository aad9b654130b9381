import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { setImmediate, setTimeout } from "node:timers/promises";
import { type EpochIndex, folderSource, openIndex, type SearchOptions } from "@noclobber/epoch-index";
import { Catalog, epochStamp, type Head, verifyPosition } from "@noclobber/epoch-index/internal";
import { withTempFolder } from "@noclobber/stress/internal";
import Sqlite from "better-sqlite3";
import { CLI } from "../processes.js";
import { type Benchmark, formatNumber, median, printHeader, printRow, select, timeSeconds } from "../report.js";
import { sized } from "../size.js";
import { insertBare } from "./bare.js";
import { sampleRealFiles, sampleWords, type TextFile, writeTree } from "./tree.js";

const SIZES = sized<Record<string, number>>({ tenth: 2000 }, { tenth: 2000, whole: 20_000 });
const QUERIES = 40;
/** A query is selective if it has no more hits than this, so that they fit on one page. */
const MAX_SELECTIVE_HITS = 20;

/** One row of the table: our figure, the peer's, and the most that ours may be over the peer's. */
interface Row {
  readonly name: string;
  readonly ours: number;
  readonly peer: number;
  readonly maxRatio?: number;
}

/** A folder of files, with its index. */
interface Corpus {
  readonly folder: string;
  readonly file: string;
  readonly files: readonly TextFile[];
  /** The index is opened with no cache, so that a repeated query does its work again. */
  readonly index: EpochIndex;
}

async function medianMilliseconds(work: () => unknown, rounds: number): Promise<number> {
  const times: number[] = [];
  for (let round = 0; round < rounds; round++) times.push(1000 * (await timeSeconds(work)));
  return median(times);
}

async function build({ folder, file, files, index }: Corpus, scratch: string): Promise<Row[]> {
  const ours: number[] = [];
  const peer: number[] = [];
  for (let round = 0; round < sized(1, 3); round++) {
    rmSync(join(folder, ".noclobber"), { recursive: true, force: true });
    peer.push(await timeSeconds(() => insertBare(join(scratch, `bare-${round}.db`), folder, files)));
    ours.push(await timeSeconds(() => index.build()));
  }
  const megabytes = files.reduce((sum, { text }) => sum + Buffer.byteLength(text), 0) / 2 ** 20;
  const indexMegabytes = statSync(file).size / 2 ** 20;
  return [
    { name: "Build, s, beside bare FTS5 inserts", ours: median(ours), peer: median(peer), maxRatio: 1.5 },
    { name: "Size, MB, beside the source", ours: indexMegabytes, peer: megabytes },
    {
      name: "Size, MB, beside bare FTS5",
      ours: indexMegabytes,
      peer: statSync(join(scratch, "bare-0.db")).size / 2 ** 20,
    },
  ];
}

async function selectiveQueries({ files, index }: Corpus): Promise<string[]> {
  const queries = new Set<string>();
  for (const word of sampleWords(files)) {
    const { next_cursor } = await index.search(word, { limit: MAX_SELECTIVE_HITS });
    if (next_cursor === null) queries.add(word);
    if (queries.size === QUERIES) break;
  }
  return [...queries];
}

async function besideRipgrep(
  { folder, index }: Corpus,
  queries: readonly string[],
  options: SearchOptions,
): Promise<Pick<Row, "ours" | "peer">> {
  const ours: number[] = [];
  const peer: number[] = [];
  for (const query of queries) {
    const args = ["--no-config", "-liF", "--no-ignore", "--hidden", "--glob=!.noclobber", "-e", query, folder];
    const runRipgrep = (): void => {
      const { error } = spawnSync("rg", args, { stdio: "ignore" });
      if (error) throw new Error("Install ripgrep.");
    };
    peer.push(await medianMilliseconds(runRipgrep, 1));
    ours.push(await medianMilliseconds(() => index.search(query, options), 3));
  }
  return { ours: median(ours), peer: median(peer) };
}

/** What a search does about its epoch: it reads the head, and compares the cursor's stamp. */
async function epochCheck({ file, index }: Corpus): Promise<Row> {
  const database = new Sqlite(file);
  const catalog = new Catalog(database, "epoch_index");
  const select = database.prepare("SELECT * FROM epoch_index_generations WHERE id = 1");
  const position = { offset: 1, stamp: index.status().epoch, key: "a" };
  // A thousand calls, timed in milliseconds, give the microseconds of one.
  const thousandTimes = (work: () => unknown) => (): void => {
    for (let count = 0; count < 1000; count++) work();
  };
  const ours: number[] = [];
  const peer: number[] = [];
  for (let round = 0; round < 50; round++) {
    ours.push(
      await medianMilliseconds(
        thousandTimes(() =>
          verifyPosition(position, { stamp: epochStamp(catalog.head() as Head), swap: "promotion" }, ""),
        ),
        1,
      ),
    );
    peer.push(
      await medianMilliseconds(
        thousandTimes(() => select.get()),
        1,
      ),
    );
  }
  database.close();
  return { name: "Epoch check, µs, beside a one-row SELECT", ours: median(ours), peer: median(peer), maxRatio: 2 };
}

async function deepPages({ index }: Corpus): Promise<Row> {
  const ours: number[] = [];
  const peer: number[] = [];
  for (const query of ["the", "ion", "for", "con", "in"]) {
    let cursor: string | null = null;
    for (let page = 1; page < 100; page++)
      cursor = (await index.search(query, { limit: 10, cursor })).next_cursor ?? throwTooFewHits(query);
    peer.push(await medianMilliseconds(() => index.search(query, { limit: 10 }), 21));
    ours.push(await medianMilliseconds(() => index.search(query, { limit: 10, cursor }), 21));
  }
  return { name: "Page 100 of a common query, ms, beside page 1", ours: median(ours), peer: median(peer), maxRatio: 2 };
}

function throwTooFewHits(query: string): never {
  throw new Error(`Too few files hold "${query}" for 100 pages.`);
}

async function measureP99Until(
  { index }: Corpus,
  queries: readonly string[],
  until: Promise<unknown>,
): Promise<number> {
  let isOver = false;
  void until.then(() => {
    isOver = true;
  });
  const times: number[] = [];
  while (!isOver) {
    const query = queries[times.length % queries.length] ?? "";
    times.push(await medianMilliseconds(() => index.search(query), 1));
    await setImmediate();
  }
  return times.sort((a, b) => a - b)[Math.floor(0.99 * times.length)] ?? Number.NaN;
}

async function duringRebuild(corpus: Corpus, queries: readonly string[]): Promise<Row> {
  const peer = await measureP99Until(corpus, queries, setTimeout(5000));
  const rebuild = once(
    spawn(process.execPath, [CLI, "index", "build", corpus.folder, "--no-ignore"], { stdio: "ignore" }),
    "exit",
  );
  const ours = await measureP99Until(corpus, queries, rebuild);
  const [exitCode] = await rebuild;
  if (exitCode !== 0) throw new Error("The rebuild failed.");
  return { name: "p99 while another process rebuilds, ms, beside idle", ours, peer, maxRatio: 3 };
}

async function measure(files: readonly TextFile[], scratch: string): Promise<Row[]> {
  const folder = join(scratch, "tree");
  writeTree(folder, files);
  const file = join(folder, ".noclobber", "index.db");
  const index = openIndex(file, { source: folderSource(folder, { ignore: false }), cache: false });
  const corpus = { folder, file, files, index };
  const rows = await build(corpus, scratch);
  const queries = await selectiveQueries(corpus);
  const ripgrep = async (name: string, chosenQueries: readonly string[], options = {}): Promise<Row> => ({
    name: `${name}, ms, beside ripgrep`,
    ...(await besideRipgrep(corpus, chosenQueries, options)),
  });
  rows.push(
    { ...(await ripgrep("Selective query", queries)), maxRatio: 1 / 20 },
    await ripgrep("The same, ranked", queries.slice(0, 15), { ranked: true }),
    await ripgrep("Two rare characters", ["设备", "qj", "ÿ", "жю", "§§"]),
    await epochCheck(corpus),
    await deepPages(corpus),
    await duringRebuild(corpus, queries),
    {
      name: "Update with no change, ms, beside ripgrep",
      ours: await medianMilliseconds(() => index.update(), 5),
      peer: (await ripgrep("", queries.slice(0, 5))).peer,
    },
  );
  index.close();
  return rows;
}

/** The full-text index on real files, beside ripgrep and bare SQLite. */
export const run: Benchmark = async (cases) => {
  const files = sampleRealFiles();
  const misses: string[] = [];
  printHeader(["Files", "Measure", "Ours", "Peer", "Ratio", "Target"]);
  for (const [, count] of select(SIZES, cases)) {
    for (const { name, ours, peer, maxRatio } of await withTempFolder((scratch) =>
      measure(files.slice(0, count), scratch),
    )) {
      const formatRatio = (ratio: number): string => (ratio < 0.25 ? `1/${formatNumber(1 / ratio)}` : ratio.toFixed(2));
      printRow([
        formatNumber(count),
        name,
        formatNumber(ours),
        formatNumber(peer),
        formatRatio(ours / peer),
        maxRatio === undefined ? "" : formatRatio(maxRatio),
      ]);
      if (ours / peer > (maxRatio ?? Infinity)) misses.push(`${count} files: ${name}: ${formatRatio(ours / peer)}`);
    }
  }
  return misses;
};

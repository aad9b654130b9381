// How many read-modify-write commits a second the memory makes, beside peers that are as durable.
import assert from "node:assert/strict";
import { join } from "node:path";
import { type Memory, openMemory } from "@noclobber/memory";
import { postgres } from "@noclobber/memory-postgres";
import Sqlite from "better-sqlite3";
import pg from "pg";
import { installPeers, requirePeer } from "../peers.js";
import { formatNumber, printHeader, printRow, timeInRounds } from "../report.js";
import { sized } from "../size.js";
import { type Case, fill, makeNote } from "./backends.js";
import { startLatencyProxy } from "./latency.js";

/** With so few keys, commits leave the text index alone, and the next search brings it up to date. */
const FEW_KEYS = 1024;
/** With so many keys, commits also pay for the text index, which the peer does not have. */
const MANY_KEYS = 20_480;
/** Each round has enough commits to include the maintenance that some of them do. */
const COMMITS_PER_ROUND = 2048;

/** How many times the commits of @deno/kv the memory must make, for each number of callers. */
const TARGETS = [
  { callers: 1, target: 1.5 },
  { callers: 64, target: 2 },
];

/** Reads one note, and writes a new edition of it. */
type Rewrite = (number: number, edition: number) => Promise<unknown>;

export function rewrite(memory: Memory, number: number, edition: number): Promise<void> {
  return memory.transact(async (tx) => {
    await tx.get(`notes/${number}`);
    tx.put(`notes/${number}`, makeNote(number, edition));
  });
}

/** One round, in which each caller goes through keys of its own, one commit after the other. */
function createRound(
  callers: readonly Rewrite[],
  commits: number,
  keys = FEW_KEYS,
): (round: number) => Promise<unknown> {
  return (round) =>
    Promise.all(
      callers.map(async (call, caller) => {
        for (let commit = caller; commit < commits; commit += callers.length)
          await call((round * commits + commit) % keys, round + 1);
      }),
    );
}

async function openDenoKv(file: string, keys: number): Promise<{ rewrite: Rewrite; close(): void }> {
  installPeers();
  const kv = await requirePeer("@deno/kv").openKv(file);
  const rewrite: Rewrite = async (number, edition) => {
    const entry = await kv.get(["notes", number]);
    assert.ok((await kv.atomic().check(entry).set(entry.key, makeNote(number, edition)).commit()).ok);
  };
  await createRound(Array(64).fill(rewrite), keys, keys)(0);
  return { rewrite, close: () => kv.close() };
}

async function measureCommits(keys: number, folder: string): Promise<string[]> {
  const memory = await openMemory(join(folder, `commits-${keys}.db`));
  await fill(memory, 0, keys);
  const deno = await openDenoKv(join(folder, `deno-${keys}.db`), keys);
  const bare = new Sqlite(join(folder, `bare-${keys}.db`));
  bare.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE bare (key TEXT, value TEXT)");
  const insert = bare.prepare("INSERT INTO bare VALUES (?, ?)");
  const ours: Rewrite = (number, edition) => rewrite(memory, number, edition);
  const bareInsert: Rewrite = async (number, edition) => insert.run(`notes/${number}`, makeNote(number, edition));

  const misses: string[] = [];
  for (const { callers, target } of TARGETS) {
    const rounds = [ours, deno.rewrite, bareInsert].map((call) =>
      createRound(Array(callers).fill(call), COMMITS_PER_ROUND, keys),
    );
    const secondsPerRound = await timeInRounds(rounds, sized(3, 7), 1);
    const [ourRate = 0, peerRate = 0, bareRate = 0] = secondsPerRound.map((seconds) => COMMITS_PER_ROUND / seconds);
    printRow([
      formatNumber(keys),
      callers,
      ...[ourRate, peerRate, ourRate / peerRate, bareRate, ourRate / bareRate].map(formatNumber),
    ]);
    if (ourRate / peerRate < target)
      misses.push(
        `With ${callers} callers and ${keys} keys, commits are at ${formatNumber(ourRate / peerRate)} of @deno/kv's`,
      );
  }
  deno.close();
  bare.close();
  await memory.close();
  return misses;
}

export const commits: Case = async ({ folder }) => {
  printHeader(["Keys", "Callers", "Ours, a second", "@deno/kv", "Ours beside it", "Bare insert", "Ours beside it"]);
  return [...(await measureCommits(FEW_KEYS, folder)), ...(await measureCommits(MANY_KEYS, folder))];
};

function compareAndSet(client: pg.Client): Rewrite {
  return async (number, edition) => {
    const { rows } = await client.query("SELECT version, value FROM plain WHERE key = $1", [number]);
    const sql = "UPDATE plain SET version = version + 1, value = $1 WHERE key = $2 AND version = $3";
    assert.equal((await client.query(sql, [makeNote(number, edition), number, rows[0].version])).rowCount, 1);
  };
}

/** PostgreSQL across a network: whether eight clients commit faster than one. */
export const hosted: Case = async ({ url }) => {
  const proxy = await startLatencyProxy(url, 5);
  const clientNumbers = [...Array(8).keys()];
  const direct = await openMemory(postgres(url, { schema: "hosted" }));
  for (const memory of [direct, ...clientNumbers.map((tenant) => direct.scope(`tenant ${tenant}`))])
    await fill(memory, 0, FEW_KEYS);
  const memories = await Promise.all(clientNumbers.map(() => openMemory(postgres(proxy.url, { schema: "hosted" }))));
  const clients = clientNumbers.map(() => new pg.Client(proxy.url));
  for (const client of clients) await client.connect();
  await clients[0]?.query(`CREATE TABLE plain (key int PRIMARY KEY, version int, value text);
    INSERT INTO plain SELECT generate_series(0, ${FEW_KEYS}), 0, ''`);
  const kinds: Record<string, Rewrite[]> = {
    "Ours, in one scope": memories.map((memory) => (number, edition) => rewrite(memory, number, edition)),
    "Ours, in eight scopes": memories.map(
      (memory, tenant) => (number, edition) => rewrite(memory.scope(`tenant ${tenant}`), number, edition),
    ),
    "Plain compare-and-set": clients.map(compareAndSet),
  };

  const misses: string[] = [];
  printHeader(["With 5 ms of latency", "One client, a second", "Eight clients", "Ratio"]);
  for (const [name, callers] of Object.entries(kinds)) {
    const [alone = 0, together = 0] = await timeInRounds(
      [createRound(callers.slice(0, 1), 32), createRound(callers, 256)],
      sized(3, 7),
      1,
    );
    const ratio = (8 * alone) / together;
    printRow([name, ...[32 / alone, 256 / together, ratio].map(formatNumber)]);
    if (ratio < 4 && name.startsWith("Ours"))
      misses.push(`${name}: eight clients make ${formatNumber(ratio)} times one's commits`);
  }
  await Promise.all([
    ...[direct, ...memories].map((memory) => memory.close()),
    ...clients.map((client) => client.end()),
  ]);
  await proxy.stop();
  return misses;
};

// The databases that the memory is measured on, and the notes that fill them.
import { join } from "node:path";
import { type Memory, type MemoryOptions, openMemory } from "@noclobber/memory";
import { postgres } from "@noclobber/memory-postgres";
import Sqlite from "better-sqlite3";
import pg from "pg";

/** One database, in which stores are made by name. */
export interface Backend {
  readonly name: string;
  open(store: string, options?: MemoryOptions): Promise<Memory>;
  /** The store's name, as `--store` takes it. */
  storeName(store: string): string;
  /** Runs statements on the store's own tables. */
  execute(store: string, sql: string): Promise<void>;
}

/** Prints a table, and returns the targets that were missed. `url` is that of the PostgreSQL server. */
export type Case = (context: { backends: readonly Backend[]; folder: string; url: string }) => Promise<string[]>;

export function createBackends(folder: string, url: string): Backend[] {
  const storeFile = (store: string): string => join(folder, `${store}.db`);
  return [
    {
      name: "SQLite",
      open: (store, options) => openMemory(storeFile(store), options),
      storeName: storeFile,
      execute: async (store, sql) => void new Sqlite(storeFile(store)).exec(sql).close(),
    },
    {
      name: "PostgreSQL",
      open: (schema, options) => openMemory(postgres(url, { schema }), options),
      storeName: (schema) => `${url}?schema=${schema}`,
      async execute(schema, sql) {
        const client = new pg.Client(url);
        await client.connect();
        await client.query(`SET search_path TO ${schema}; ${sql}`).finally(() => client.end());
      },
    },
  ];
}

const WORDS =
  "agent plan review test deploy budget customer invoice meeting deadline draft summary error retry cache".split(" ");

const PUTS_PER_COMMIT = 5000;

/** A short note of common words, with one word that no other note has. */
export function makeNote(number: number, edition = 0): string {
  const words = Array.from(
    { length: 10 },
    (_, position) => WORDS[((Math.imul(number + edition + 1, 2 * position + 40503) >>> 7) & 7) | ((position & 1) * 7)],
  );
  return `${words.join(" ")} ${uniqueWord(number)} ${edition}`;
}

export function uniqueWord(number: number): string {
  return `ref${(Math.imul(number, 0x9e3779b1) >>> 0).toString(36)}`;
}

/** Puts the notes numbered from `from` up to, but not including, `to`. */
export async function fill(memory: Memory, from: number, to: number): Promise<void> {
  for (let start = from; start < to; start += PUTS_PER_COMMIT) {
    await memory.transact((tx) => {
      for (let number = start; number < Math.min(start + PUTS_PER_COMMIT, to); number++)
        tx.put(`notes/${number}`, makeNote(number));
    });
  }
}

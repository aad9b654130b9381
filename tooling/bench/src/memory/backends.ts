import { join } from "node:path";
import { type Memory, type MemoryOptions, openMemory } from "@noclobber/memory";
import { postgres } from "@noclobber/memory-postgres";
import Sqlite from "better-sqlite3";
import pg from "pg";

/** One database, in which stores are made by name. */
export interface Site {
  readonly name: string;
  open(store: string, options?: MemoryOptions): Promise<Memory>;
  /** The store's name, as `--store` takes it. */
  nameOf(store: string): string;
  /** Runs statements on the store's own tables. */
  execute(store: string, sql: string): Promise<void>;
}

/** Prints a table, and returns the targets that were missed. `url` is the PostgreSQL server's. */
export type Case = (setting: { sites: readonly Site[]; folder: string; url: string }) => Promise<string[]>;

export function sitesOf(folder: string, url: string): Site[] {
  const fileOf = (store: string): string => join(folder, `${store}.db`);
  return [
    {
      name: "SQLite",
      open: (store, options) => openMemory(fileOf(store), options),
      nameOf: fileOf,
      execute: async (store, sql) => void new Sqlite(fileOf(store)).exec(sql).close(),
    },
    {
      name: "PostgreSQL",
      open: (schema, options) => openMemory(postgres(url, { schema }), options),
      nameOf: (schema) => `${url}?schema=${schema}`,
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

/** A short note of common words, with one word that no other note has. */
export function noteOf(number: number, edition = 0): string {
  const words = Array.from(
    { length: 10 },
    (_, at) => WORDS[((Math.imul(number + edition + 1, 2 * at + 40503) >>> 7) & 7) | ((at & 1) * 7)],
  );
  return `${words.join(" ")} ${rareWordOf(number)} ${edition}`;
}

export function rareWordOf(number: number): string {
  return `ref${(Math.imul(number, 0x9e3779b1) >>> 0).toString(36)}`;
}

export async function fill(memory: Memory, from: number, to: number): Promise<void> {
  for (let start = from; start < to; start += 5000) {
    await memory.transact((tx) => {
      for (let number = start; number < Math.min(start + 5000, to); number++) tx.put(`notes/${number}`, noteOf(number));
    });
  }
}

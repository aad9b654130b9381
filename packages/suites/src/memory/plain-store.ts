// The control: a table of keys and values, in which each call is atomic, and nothing spans two.
import { openDatabase } from "@noclobber/sqlite";
import type { Client, Environment, WorkloadTransaction } from "./client.js";

const LOCK_TIMEOUT_MS = 60_000;

export interface PlainStore {
  createClient(environment: Environment): Client;
  close(): void;
}

/** Only the counter runs on a plain store, and it needs nothing else. */
function unsupported(): never {
  throw new Error("A plain store has only get and put.");
}

export function openPlainStore(file: string): PlainStore {
  const database = openDatabase(file, { timeout: LOCK_TIMEOUT_MS });
  database.exec("CREATE TABLE IF NOT EXISTS plain (key TEXT PRIMARY KEY, value TEXT)");
  const calls: WorkloadTransaction = {
    async get(key: string) {
      const json = database.prepare("SELECT value FROM plain WHERE key = ?").pluck().get(key);
      return typeof json === "string" ? JSON.parse(json) : null;
    },
    put(key: string, value: unknown) {
      database.prepare("REPLACE INTO plain VALUES (?, ?)").run(key, JSON.stringify(value));
    },
    list: unsupported,
    search: unsupported,
    append: unsupported,
    tool: unsupported,
    putTool: unsupported,
    effect: unsupported,
  };
  return {
    createClient: (environment) => ({
      ...environment,
      get memory() {
        return unsupported();
      },
      records: [],
      transact: (callback) => callback(calls),
    }),
    close: () => database.close(),
  };
}

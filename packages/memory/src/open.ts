import { BOOLEAN, checkOptions, type OptionRule, wholeNumberBetween } from "@noclobber/errors";
import { invalidValue } from "./errors.js";
import { NAME } from "./keys.js";
import { Memory } from "./memory.js";
import { EMBED, type Embed, Embedder, MAX_DIMENSIONS } from "./search/embedder.js";
import { setRetention } from "./storage/head.js";
import type { Backend, ConnectOptions, Driver } from "./storage/port.js";
import { openSqlite } from "./storage/sqlite/driver.js";
import { type Seams, Store } from "./store.js";
import { GATE_RULES, type GateOptions } from "./transaction/gate.js";

/** Options of `openMemory`. `policy` and `approve` are the defaults of `transact`. */
export interface MemoryOptions extends GateOptions {
  /** Turns on vector and hybrid search. */
  embed?: Embed | undefined;
  /** The length of its vectors. Default: that of the first. */
  dimensions?: number | undefined;
  /** Its model's name, so that another model is noticed. Default: the `model` or `modelId` of `embed`, if it has one. */
  model?: string | undefined;
  /** The default `agent` of writes. */
  agent?: string | undefined;
  /** Sets how long the store, for all its users, keeps history and old versions. A new store keeps 30 days. */
  retentionDays?: number | undefined;
  /** How many milliseconds to wait for a lock, or for a server to come back. Default 10,000. */
  lockTimeout?: number | undefined;
  /** With false, a store that does not exist is an error. Default true. */
  create?: boolean | undefined;
}

const RULES: Record<keyof MemoryOptions, OptionRule> = {
  ...GATE_RULES,
  embed: EMBED,
  dimensions: wholeNumberBetween(1, MAX_DIMENSIONS),
  model: NAME,
  agent: NAME,
  retentionDays: {
    expected: "a finite number from 0",
    accepts: (value) => Number.isFinite(value) && Number(value) >= 0,
  },
  lockTimeout: wholeNumberBetween(0, 2 ** 31 - 1),
  create: BOOLEAN,
};

/** Whether a store's name is a URL, which no file's is meant to be. */
export function isUrl(place: string): boolean {
  return /^\s*[a-z][a-z\d+.-]+:\/\//i.test(place);
}

function connect(place: string | Backend, options: ConnectOptions): Promise<Driver> {
  if (typeof place === "string" && place !== "" && !isUrl(place)) return openSqlite(place, options);
  if (typeof (place as Backend)?.connect === "function")
    return (place as Backend).connect(options as never) as Promise<Driver>;
  // A URL may hold a password.
  const shown = typeof place === "string" ? place.replace(/\/\/.*/s, "//…") : place;
  throw invalidValue(
    "invalid_option",
    "A store",
    "a file's path, or postgres(url) from @noclobber/memory-postgres",
    shown,
  );
}

export async function openWithSeams(place: string | Backend, options: MemoryOptions, seams: Seams): Promise<Memory> {
  checkOptions("openMemory()", options, RULES);
  const { embed, model, dimensions, agent = null, retentionDays, lockTimeout = 10_000, create = true } = options;
  const embedder = embed === undefined ? null : new Embedder(embed, model, dimensions);
  const store = Store.open(await connect(place, { create, lockTimeout }), { embedder, agent, lockTimeout, seams });
  if (retentionDays !== undefined) {
    await store
      .write((session) => setRetention(session, retentionDays))
      .catch((error) => store.close().then(() => Promise.reject(error)));
  }
  return new Memory(store, { policy: options.policy, approve: options.approve });
}

/** Opens a store in an SQLite file, in `":memory:"`, or on `postgres(url)`. It is created if need be. */
export function openMemory(place: string | Backend, options: MemoryOptions = {}): Promise<Memory> {
  return openWithSeams(place, options, {});
}

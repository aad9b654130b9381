import { BOOLEAN, checkOptions, type OptionRule, wholeNumberBetween } from "@noclobber/errors";
import { invalidValue } from "./errors.js";
import { NAME } from "./keys.js";
import { Memory } from "./memory.js";
import { MAX_INT32 } from "./option-rules.js";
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

const DEFAULT_LOCK_TIMEOUT_MS = 10_000;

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
  lockTimeout: wholeNumberBetween(0, MAX_INT32),
  create: BOOLEAN,
};

/** Whether a store's name is a URL. Such a name is never taken for a file's path. */
export function isUrl(location: string): boolean {
  return /^\s*[a-z][a-z\d+.-]+:\/\//i.test(location);
}

/** What a `Backend` really is. The public type hides these types, since they are unstable. */
interface DriverFactory {
  connect(options: ConnectOptions): Promise<Driver>;
}

function isDriverFactory(value: unknown): value is DriverFactory {
  return typeof Object(value).connect === "function";
}

function connect(location: unknown, options: ConnectOptions): Promise<Driver> {
  if (typeof location === "string" && location !== "" && !isUrl(location)) return openSqlite(location, options);
  if (isDriverFactory(location)) return location.connect(options);
  // A URL may hold a password.
  const shown = typeof location === "string" ? location.replace(/\/\/.*/s, "//…") : location;
  throw invalidValue(
    "invalid_option",
    "A store",
    "a file's path, or postgres(url) from @noclobber/memory-postgres",
    shown,
  );
}

/** `openMemory`, with the hooks by which a stress suite watches or breaks the store's parts. */
export async function openWithSeams(location: string | Backend, options: MemoryOptions, seams: Seams): Promise<Memory> {
  checkOptions("openMemory()", options, RULES);
  const {
    embed,
    model,
    dimensions,
    agent = null,
    retentionDays,
    lockTimeout = DEFAULT_LOCK_TIMEOUT_MS,
    create = true,
  } = options;
  const embedder = embed === undefined ? null : new Embedder(embed, model, dimensions);
  const store = Store.open(await connect(location, { create, lockTimeout }), { embedder, agent, lockTimeout, seams });
  if (retentionDays !== undefined) {
    try {
      await store.write((session) => setRetention(session, retentionDays));
    } catch (error) {
      await store.close();
      throw error;
    }
  }
  return new Memory(store, { policy: options.policy, approve: options.approve });
}

/** Opens a store in an SQLite file, in `":memory:"`, or on `postgres(url)`. It is created if need be. */
export function openMemory(place: string | Backend, options: MemoryOptions = {}): Promise<Memory> {
  return openWithSeams(place, options, {});
}

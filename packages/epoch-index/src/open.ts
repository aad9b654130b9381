import { BOOLEAN, checkOptions, NON_EMPTY_STRING, type OptionRule, wholeNumberBetween } from "@noclobber/errors";
import { openDatabase } from "@noclobber/sqlite";
import type { Database } from "better-sqlite3";
import { EpochIndex, type Seams } from "./epoch-index.js";
import { invalidValue } from "./errors.js";
import type { Source } from "./source.js";
import { borrowConnection, type Connection, FileConnection } from "./store/connection.js";

/** Options of `openIndex`. */
export interface IndexOptions {
  /** Needed to build, update and scan. Without one, the index holds what is `put`. */
  source?: Source | undefined;
  /** The `project` of hits. Default: the source's name. */
  project?: string | undefined;
  /** Starts the name of each of its tables, so that one database can hold several indexes. Default `epoch_index`. */
  tablePrefix?: string | undefined;
  /** How many milliseconds a write waits for another. Default 10,000. */
  lockTimeout?: number | undefined;
  /** Whether recent answers are kept, for as long as nothing is written. Default true. */
  cache?: boolean | undefined;
}

function isSource(value: unknown): boolean {
  const { list, read } = Object(value);
  return typeof list === "function" && typeof read === "function";
}

const RULES: Record<keyof IndexOptions, OptionRule> = {
  source: {
    expected: "an object with list() and read()",
    accepts: isSource,
  },
  project: NON_EMPTY_STRING,
  // The prefix goes into SQL unquoted.
  tablePrefix: {
    expected: "up to 40 small letters, digits and underscores",
    accepts: (value) => typeof value === "string" && /^(?!sqlite)[a-z][a-z\d_]{0,39}$/.test(value),
  },
  lockTimeout: wholeNumberBetween(0, 2 ** 31 - 1),
  cache: BOOLEAN,
};

function createConnection(place: string | Database, prefix: string, source: Source | undefined): Connection {
  if (place === ":memory:") {
    const database = openDatabase(place);
    return { ...borrowConnection(database, prefix), close: () => void database.close() };
  }
  if (typeof place === "string" && place !== "")
    return new FileConnection(place, prefix, source?.mayBePrivate === true);
  if (typeof place === "object" && typeof place?.transaction === "function") return borrowConnection(place, prefix);
  throw invalidValue("invalid_option", "An index's place", "a path or a better-sqlite3 connection", place);
}

export function openWithSeams(place: string | Database, options: IndexOptions, seams: Seams): EpochIndex {
  checkOptions("openIndex()", options, RULES);
  const {
    source,
    project = source?.name ?? "index",
    tablePrefix = "epoch_index",
    lockTimeout = 10_000,
    cache = true,
  } = options;
  return new EpochIndex({
    connection: createConnection(place, tablePrefix, source),
    source,
    project,
    lockTimeout,
    cache,
    seams,
  });
}

/** Opens the index in a file, or on a connection of the caller's. It touches neither until it is used. */
export function openIndex(place: string | Database, options: IndexOptions = {}): EpochIndex {
  return openWithSeams(place, options, {});
}

import { BOOLEAN, checkOptions, NON_EMPTY_STRING, type OptionRule, wholeNumberBetween } from "@noclobber/errors";
import { openDatabase } from "@noclobber/sqlite";
import type { Database } from "better-sqlite3";
import { EpochIndex, type Seams } from "./epoch-index.js";
import { invalidValue } from "./errors.js";
import type { Source } from "./source.js";
import { borrow, type Connection, OwnFile } from "./store/connection.js";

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

const RULES: Record<keyof IndexOptions, OptionRule> = {
  source: {
    expected: "an object with list() and read()",
    accepts: (value) => [(value as Source)?.list, (value as Source)?.read].every((call) => typeof call === "function"),
  },
  project: NON_EMPTY_STRING,
  // It goes into SQL as it is.
  tablePrefix: {
    expected: "up to 40 small letters, digits and underscores",
    accepts: (value) => typeof value === "string" && /^(?!sqlite)[a-z][a-z\d_]{0,39}$/.test(value),
  },
  lockTimeout: wholeNumberBetween(0, 2 ** 31 - 1),
  cache: BOOLEAN,
};

function connectionTo(place: string | Database, prefix: string, source: Source | undefined): Connection {
  if (place === ":memory:") {
    const database = openDatabase(place);
    return { ...borrow(database, prefix), close: () => void database.close() };
  }
  if (typeof place === "string" && place !== "") return new OwnFile(place, prefix, source?.mayBePrivate === true);
  if (typeof (place as Database)?.transaction === "function") return borrow(place as Database, prefix);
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
    connection: connectionTo(place, tablePrefix, source),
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

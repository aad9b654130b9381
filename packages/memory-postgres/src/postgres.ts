import { checkOptions, type OptionRule } from "@noclobber/errors";
import type { Backend } from "@noclobber/memory";
import { type ConnectOptions, NoclobberError } from "@noclobber/memory/internal";
import pg from "pg";
import { PostgresDriver } from "./driver.js";

/** Options of `postgres`. */
export interface PostgresOptions {
  /** The schema that holds the store, and nothing else. Default: the URL's `schema` parameter, or `noclobber`. */
  schema?: string | undefined;
  /** The most connections that it opens, given a URL. One is held only while a statement or a commit runs. Default 4. */
  connections?: number | undefined;
}

/** A `Pool` of the `pg` package. */
interface Pool {
  connect(): Promise<unknown>;
  readonly idleCount: number;
}

const RULES: Record<"schema" | "connections", OptionRule> = {
  // The schema's name goes into SQL unescaped, so only safe characters pass.
  schema: {
    expected: "up to 63 small letters, digits and underscores",
    accepts: (value) => typeof value === "string" && /^(?!pg_)[a-z_][a-z\d_]{0,62}$/.test(value),
  },
  connections: { expected: "a whole number from 1", accepts: (value) => Number.isInteger(value) && Number(value) >= 1 },
};
const KEEP_ALIVE_MS = 30_000;

function isPool(value: unknown): value is pg.Pool {
  return typeof Object(value).connect === "function" && typeof Object(value).idleCount === "number";
}

function newPool(url: string, connections: number, lockTimeout: number): pg.Pool {
  const pool = new pg.Pool({
    connectionString: url,
    max: connections,
    keepAlive: true,
    keepAliveInitialDelayMillis: KEEP_ALIVE_MS,
    connectionTimeoutMillis: Math.max(lockTimeout, 1000),
    allowExitOnIdle: true,
    fallback_application_name: "noclobber",
  });
  // The pool drops an idle connection that breaks, and says so here.
  return pool.on("error", () => {});
}

/** A store on a PostgreSQL server, for `openMemory`. It takes a URL, or a `pg.Pool`, which it shares and leaves open. */
export function postgres(server: string | Pool, options: PostgresOptions = {}): Backend {
  const callerPool = isPool(server) ? server : null;
  const url = callerPool === null ? server : callerPool.options.connectionString;
  const parsed = typeof url === "string" && /^postgres(ql)?:\/\//i.test(url) ? URL.parse(url) : null;
  // The URL may hold a password, so the error does not show it.
  if (parsed === null && callerPool === null)
    throw new NoclobberError(
      "invalid_option",
      "Give a pg.Pool, or a URL like postgres://user:password@host:5432/database, with special characters escaped.",
    );
  checkOptions("postgres()", options, callerPool === null ? RULES : { schema: RULES.schema });
  const { schema = parsed?.searchParams.get("schema") ?? "noclobber", connections = 4 } = options;
  checkOptions("postgres()", { schema }, RULES);
  const database = parsed
    ? parsed.host + parsed.pathname
    : `${callerPool?.options.host ?? ""}/${callerPool?.options.database ?? ""}`;
  const location = `postgres://${database}?schema=${schema}`;
  return {
    async connect({ create, lockTimeout }: ConnectOptions) {
      const pool = callerPool ?? newPool(String(url), connections, lockTimeout);
      const driver = new PostgresDriver({ pool, ownsPool: callerPool === null, location, schema, lockTimeout });
      try {
        await driver.prepare(create);
      } catch (error) {
        await driver.close();
        throw error;
      }
      return driver;
    },
  };
}

// The driver for PostgreSQL. A scope's commits take turns on its row of `scopes`, and take their numbers from that row.
// So, unlike with a sequence, the order of numbers is the order of commits, and a snapshot is just the last number.
import { setTimeout } from "node:timers/promises";
import { errorCode, hasCode } from "@noclobber/errors";
import {
  ADD_SCOPE,
  type AppendOutcome,
  type Batch,
  commitUnknown,
  DEFAULT_SCOPE,
  type Driver,
  FORMAT,
  type HeadRow,
  headFromRow,
  type NoclobberError,
  notMigrated,
  type Precondition,
  type Program,
  type RunOptions,
  readFormat,
  runProgram,
  SELECT_HEAD,
  type Section,
  type Session,
  storeClosed,
  storeLocked,
  storeMissing,
} from "@noclobber/memory/internal";
import type pg from "pg";
import { batchAsJson, CALL_APPEND, fitsOneCall, preconditionAsJson } from "./append.js";
import { Connection } from "./connection.js";
import { Failure } from "./failures.js";
import { rewriteTable, tablesToRewrite } from "./scrub.js";
import { PostgresSession } from "./session.js";
import { createInSchema, formatOfSchema, migrateUnderLock } from "./setup.js";
import { Statements } from "./statements.js";
import { millisecondsToWrite, millisecondsUntil } from "./timeouts.js";
import { WriteQueue } from "./write-queue.js";

export interface DriverSettings {
  readonly pool: pg.Pool;
  /** With false, the pool is the caller's, and stays open. */
  readonly ownsPool: boolean;
  readonly location: string;
  readonly schema: string;
  readonly lockTimeout: number;
}

/** Frees the lock of a writer whose machine has died without closing its connection. */
const IDLE_LIMIT_MS = 30_000;
/** Past its deadline, a call still gives the server this long to answer. */
const GRACE_MS = 1000;
/** How much longer a statement of a listing, a search, a purge or a large commit may keep the server silent. */
const SLOW_STATEMENT_MS = 60_000;
const RETRY_MS = 50;
const MAX_TRANSIENT_FAILURES = 3;
/** The SQLSTATEs of a missing privilege, and of a read-only connection. */
const NOT_ALLOWED_STATES = ["42501", "25006"];

/** Our statements all go from one index to the next, also while a table is too new to have statistics. */
const PLANNER_SETTINGS = ["enable_seqscan", "enable_hashjoin", "enable_mergejoin", "enable_material", "jit"]
  .map((setting) => `SET LOCAL ${setting} = off;`)
  .join(" ");
/** What is acknowledged must be on disk, whatever the server's default. */
const ENSURE_DURABLE =
  "SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off';";
/** The lock on `head` comes first, as in a migration. */
const LOCK_SCOPE = `SELECT FROM {table head}; ${ADD_SCOPE}; SELECT FROM {table scopes} WHERE scope = {scope} FOR UPDATE;`;

interface TransactionPlan extends RunOptions {
  /** `statements` runs with no transaction. `setup` is a transaction that locks no scope and reads no head. */
  readonly kind: "statements" | "read" | "write" | "setup";
}

type Body<Value> = (session: PostgresSession, head: HeadRow | undefined) => Program<Value>;

interface RunProgress {
  hasBegun: boolean;
  hasSentCommit: boolean;
}

function isUnreachable(error: unknown): error is NoclobberError {
  return hasCode(error, "store_unreachable");
}

export class PostgresDriver implements Driver {
  readonly location: string;
  readonly #settings: DriverSettings;
  readonly #running = new Set<Promise<unknown>>();
  readonly #connections = new Set<Connection>();
  /** A scope has a queue only while a write is under way in it. */
  readonly #queues = new Map<string, WriteQueue>();
  /** These are for an older format than `FORMAT` only if this role or server may not migrate the store. */
  #statements: Statements;
  /** Until the first connection, a server that cannot be reached is more likely a wrong URL than a restart. */
  #hasConnected = false;
  /** Until the first write, a read-only server is more likely a standby than a primary that is being replaced. */
  #hasWritten = false;
  #isClosed = false;

  constructor(settings: DriverSettings) {
    this.location = settings.location;
    this.#settings = settings;
    this.#statements = new Statements(settings.schema, FORMAT);
  }

  async prepare(mayCreate: boolean): Promise<void> {
    const format = await this.#run({ kind: "statements", isBrief: true }, formatOfSchema);
    if (format === FORMAT) return;
    if (format === null) {
      if (!mayCreate) throw storeMissing(this.location);
      return this.#run({ kind: "setup" }, createInSchema);
    }
    await this.#run({ kind: "setup" }, migrateUnderLock).catch((error) => {
      if (!NOT_ALLOWED_STATES.includes(errorCode(error.cause))) throw error;
      // A role that does not own the tables, or a standby, reads the store in the format that it has.
      this.#statements = new Statements(this.#settings.schema, format);
    });
  }

  async readCommitted<Value>(program: (session: Session) => Program<Value>, options: RunOptions = {}): Promise<Value> {
    if (this.#isOutdated) await this.#refreshFormat();
    return this.#run({ ...options, kind: "statements" }, program);
  }

  async read<Value>(section: Section<Value>, options: RunOptions = {}): Promise<Value> {
    if (this.#isOutdated) await this.#refreshFormat();
    return this.#run({ ...options, kind: "read" }, (session, head) => section(session, headFromRow(session, head)));
  }

  async write<Value>(section: Section<Value>, options: RunOptions = {}): Promise<Value> {
    if (this.#isOutdated) await this.#refreshFormat();
    if (this.#isOutdated) throw notMigrated(this.location);
    const { scope = DEFAULT_SCOPE, deadline = performance.now() + this.#settings.lockTimeout } = options;
    const run = (): Promise<Value> =>
      this.#run({ ...options, deadline, kind: "write" }, (session, head) =>
        section(session, headFromRow(session, head)),
      );
    const timedOut = (lastError: unknown): Error =>
      isUnreachable(lastError) ? lastError : storeLocked(this.location, this.#settings.lockTimeout);
    const queue = this.#queues.get(scope) ?? new WriteQueue();
    this.#queues.set(scope, queue);
    // The write ahead of this one has a grace period too. Waiting past that gives its error, which says best what is
    // wrong.
    const result = queue.run(run, millisecondsUntil(deadline) + 2 * GRACE_MS, timedOut);
    void queue.drained.then(() => {
      if (queue.isEmpty && this.#queues.get(scope) === queue) this.#queues.delete(scope);
    });
    return result;
  }

  async tryAppend(batch: Batch, precondition: Precondition, options: RunOptions): Promise<AppendOutcome> {
    if (this.#isOutdated || !fitsOneCall(batch)) return "overtaken";
    const { schema, lockTimeout } = this.#settings;
    const { deadline = performance.now() + lockTimeout } = options;
    const appended = await this.#run<AppendOutcome>({ ...options, kind: "statements" }, function* (session) {
      const values = [
        preconditionAsJson(batch, precondition, millisecondsUntil(deadline)),
        batchAsJson(session.scope, batch),
      ];
      try {
        const [row] = yield* session.all<{ after_seq: number | null }>(CALL_APPEND, schema, ...values);
        return typeof row?.after_seq === "number" ? { afterSeq: row.after_seq } : "overtaken";
      } catch (error) {
        // The statement commits by itself, so it must never simply be sent again.
        if (error instanceof Failure && error.isOutage) return "unknown";
        if (error instanceof Failure && (error.isTransient || error.isReadOnly)) return "overtaken";
        throw error;
      }
    });
    this.#hasWritten ||= typeof appended === "object";
    return appended;
  }

  /** The server keeps its own index up to date. */
  async warm(): Promise<void> {}

  async scrub(): Promise<void> {
    const tables = await this.#run({ kind: "statements" }, (session) =>
      tablesToRewrite(session, this.#settings.lockTimeout),
    );
    for (const table of tables) await this.#run({ kind: "setup" }, (session) => rewriteTable(session, table));
  }

  /** Lets the calls under way finish, but waits for none of their statements for much longer than `lockTimeout`. */
  async close(): Promise<void> {
    const abortTimer = setInterval(() => {
      for (const connection of this.#connections) connection.abortIfOlderThan(this.#settings.lockTimeout + GRACE_MS);
    }, GRACE_MS);
    await Promise.all(Array.from(this.#queues.values(), ({ drained }) => drained));
    await Promise.allSettled(this.#running);
    clearInterval(abortTimer);
    this.#isClosed = true;
    if (this.#settings.ownsPool) await this.#settings.pool.end();
  }

  get #isOutdated(): boolean {
    return this.#statements.format < FORMAT;
  }

  async #refreshFormat(): Promise<void> {
    const format = await this.#run({ kind: "statements", isBrief: true }, readFormat);
    if (format !== this.#statements.format) this.#statements = new Statements(this.#settings.schema, format);
  }

  #run<Value>(plan: TransactionPlan, body: Body<Value>): Promise<Value> {
    const result = this.#runWithRetries(plan, body);
    const forget = (): boolean => this.#running.delete(result);
    this.#running.add(result);
    result.then(forget, forget);
    return result;
  }

  /**
   * Runs a program, and runs it again after an outage, until its deadline. A write whose COMMIT was sent then finds out
   * for itself whether that landed.
   */
  async #runWithRetries<Value>(plan: TransactionPlan, body: Body<Value>): Promise<Value> {
    const { deadline = performance.now() + this.#settings.lockTimeout } = plan;
    const progress = { hasBegun: false, hasSentCommit: false };
    for (let tries = 1; ; tries++) {
      try {
        return await this.#runOnce(plan, deadline, body, progress);
      } catch (error) {
        if (!(error instanceof Failure)) throw error;
        if ((plan.isStreaming && progress.hasBegun) || !this.#isWorthRetrying(error, tries, deadline)) {
          if (!progress.hasSentCommit) throw error.toUserError(this.location, this.#settings.lockTimeout);
          const reason = `the connection to ${this.location} was lost during the commit, and the server could not be asked whether it landed (${error.reason}).`;
          throw commitUnknown(reason, error.cause);
        }
      }
      await setTimeout(tries > 1 ? RETRY_MS : 0);
    }
  }

  #isWorthRetrying(failure: Failure, tries: number, deadline: number): boolean {
    const hasTime = performance.now() < deadline;
    if (failure.isReadOnly) return this.#hasWritten && hasTime;
    if (!failure.isOutage) return failure.isTransient && tries < MAX_TRANSIENT_FAILURES;
    if (!this.#hasConnected) return failure.isUnready && hasTime;
    if (hasTime) return true;
    // After a restart, each of the pool's connections fails once, and at once. So each gets a try, within the grace
    // period.
    return !failure.isSilence && tries <= this.#settings.pool.options.max && performance.now() < deadline + GRACE_MS;
  }

  /** The statements that open a transaction. They end by reading the head, unless it is for `setup`. */
  #openingStatements({ kind, isStreaming, isDisposable }: TransactionPlan, deadline: number): string {
    const settings = `SET LOCAL search_path = "${this.#settings.schema}", pg_temp;
      SET LOCAL lock_timeout = ${millisecondsUntil(deadline)};
      SET LOCAL idle_in_transaction_session_timeout = ${isStreaming ? 0 : IDLE_LIMIT_MS}; ${PLANNER_SETTINGS}`;
    if (kind === "read") return `BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; ${settings} ${SELECT_HEAD}`;
    const begin = `BEGIN ISOLATION LEVEL READ COMMITTED; ${settings} ${isDisposable ? "SET LOCAL synchronous_commit = off;" : ENSURE_DURABLE}`;
    return kind === "write" ? `${begin} ${LOCK_SCOPE} ${SELECT_HEAD}` : begin;
  }

  async #runOnce<Value>(
    plan: TransactionPlan,
    deadline: number,
    body: Body<Value>,
    progress: RunProgress,
  ): Promise<Value> {
    if (this.#isClosed) throw storeClosed();
    const { kind, scope = DEFAULT_SCOPE } = plan;
    const briefTimeoutMs = (): number => millisecondsUntil(deadline) + GRACE_MS;
    const slowTimeoutMs = (): number => briefTimeoutMs() + (plan.isBrief ? 0 : SLOW_STATEMENT_MS);
    // One statement of a migration, a scrub or a verify takes as long as the store is large. A write is always bounded,
    // since the scope's other writes queue behind it.
    const isBounded = plan.isBrief || kind === "write" || (kind === "read" && !plan.isStreaming);
    const connection = await Connection.acquire(this.#settings.pool, briefTimeoutMs());
    this.#connections.add(connection);
    const statements = this.#statements;
    const query = <Row>(text: string, values: readonly unknown[]): Promise<Row[]> =>
      connection.query<Row>(text, values, isBounded ? slowTimeoutMs() + millisecondsToWrite(values) : Infinity);
    try {
      const opening = kind === "statements" ? null : statements.script(this.#openingStatements(plan, deadline), scope);
      const [head] = opening === null ? [] : await connection.query<HeadRow>(opening, [], briefTimeoutMs());
      progress.hasBegun = true;
      const outcome = runProgram(
        body(new PostgresSession({ location: this.location, statements, query }, scope), head),
      );
      const value = outcome instanceof Promise ? await outcome : outcome.value;
      this.#hasConnected = true;
      if (opening === null) return value;
      await connection.query("COMMIT", [], slowTimeoutMs()).catch((error) => {
        progress.hasSentCommit ||= kind === "write" && error.isOutage;
        throw error;
      });
      this.#hasWritten ||= kind !== "read";
      return value;
    } catch (error) {
      if (kind !== "statements") await connection.rollBack(briefTimeoutMs());
      throw error;
    } finally {
      this.#connections.delete(connection);
      connection.release();
    }
  }
}

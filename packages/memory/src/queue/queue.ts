// A queue of tasks, made of ordinary keys. Every change of a task is one commit, which lands only if the task is still
// as it was read.
import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { BOOLEAN, checkOptions, errorMessage, OBJECT, wholeNumberBetween } from "@noclobber/errors";
import { quote, truncate } from "@noclobber/text";
import { hasCode, invalidValue, NoclobberError } from "../errors.js";
import { checkKey, NAME } from "../keys.js";
import type { Memory } from "../memory.js";
import type { Item } from "../model/version.js";
import { CURSOR, LIMIT, POSITIVE_INT32 } from "../option-rules.js";
import type { ListOptions } from "../read/list.js";
import type { Transaction } from "../transaction/transaction.js";
import { type Json, toJson } from "../values.js";
import type { AddOptions, Claim, FailOptions, Queue, QueueOptions, Task, TaskPage } from "./api.js";
import {
  damagedKeyError,
  FORMAT,
  parseTaskRecord,
  positionAt,
  positionTime,
  QueueLayout,
  type TaskRecord,
} from "./layout.js";

type ClaimRef = Pick<Claim, "id" | "token">;
type PageOptions = Pick<ListOptions, "limit" | "cursor">;

const DEFAULT_LEASE_MS = 60_000;
const DEFAULT_MAX_ATTEMPTS = 5;
const DEFAULT_PAGE_SIZE = 100;
/** About 30 years, which keeps every time within the digits of a position. */
const MAX_WAIT_MS = 10 ** 12;
const DELAY = wholeNumberBetween(0, MAX_WAIT_MS);
/** A claim lists this many due tasks, so that it has others to try when it loses a race. */
const CANDIDATES_PER_CLAIM = 16;
const MAX_ERROR_CHARS = 4000;
/** A queue's keys are bookkeeping, so searches leave them out. */
const UNSEARCHED = { text: false } as const;

function positionAsIsoTime(position: string): string {
  return new Date(positionTime(position)).toISOString();
}

function toTask<Input>(stored: Item, input: Input): Task<Input> {
  const { id, state, attempts, position, result, error } = parseTaskRecord(stored);
  const { agent } = stored;
  const due_at = position === null ? null : positionAsIsoTime(position);
  return {
    id,
    input,
    state,
    attempts,
    agent,
    due_at,
    ...(result !== undefined && { result }),
    ...(error !== undefined && { error }),
  };
}

function checkTaskId(id: string): string {
  return checkKey(id, "A task's id");
}

/** A value as it would be read back. */
function asStored(value: unknown, what: string): Json {
  return JSON.parse(toJson(value, () => what));
}

export class TaskQueue<Input = Json> implements Queue<Input> {
  readonly #memory: Memory;
  readonly #layout: QueueLayout;
  readonly #options: QueueOptions;
  readonly #now: () => number;

  constructor(memory: Memory, name: string, options: QueueOptions = {}, now: () => number = Date.now) {
    checkOptions("queue()", options, {
      agent: NAME,
      lease: wholeNumberBetween(1, MAX_WAIT_MS),
      maxAttempts: POSITIVE_INT32,
    });
    this.#memory = memory;
    this.#layout = new QueueLayout(checkKey(name, "A queue's name"));
    this.#options = { ...options };
    this.#now = now;
  }

  async add(input: Input, options: AddOptions = {}): Promise<{ id: string; added: boolean }> {
    checkOptions("add()", options, { id: NAME, delay: DELAY, transaction: OBJECT });
    const { id = randomUUID(), delay = 0 } = options;
    const value = asStored(input, "A task's input");
    const position = positionAt(this.#now() + delay);
    return this.#change(options.transaction, async (tx) => {
      const [earlier, earlierInput] = await tx.items([this.#layout.task(id), this.#layout.input(id)]);
      if (earlier !== undefined) {
        if (isDeepStrictEqual(earlierInput?.value, value)) return { id, added: false };
        throw new NoclobberError(
          "idempotency_mismatch",
          `Nothing was added: the task ${quote(id)} exists, with another input. Use a new id.`,
        );
      }
      const max_attempts = this.#options.maxAttempts ?? DEFAULT_MAX_ATTEMPTS;
      tx.put(this.#layout.input(id), value, UNSEARCHED);
      this.#write(tx, null, { format: FORMAT, id, state: "ready", attempts: 0, max_attempts, position, token: null });
      return { id, added: true };
    });
  }

  async claim(): Promise<Claim<Input> | null> {
    const { due } = this.#layout;
    // A round gives no claim only if others have taken or moved every one of its candidates, so the queue always makes
    // progress.
    for (;;) {
      const { items } = await this.#memory.list(due, { limit: CANDIDATES_PER_CLAIM });
      const now = this.#now();
      // A key whose time is not a number passes too, so that `#tryToClaim` removes or reports it.
      const candidates = items.filter(({ key }) => !(positionTime(key.slice(due.length)) > now));
      if (candidates.length === 0) return null;
      for (const candidate of candidates) {
        const claim = await this.#tryToClaim(candidate);
        if (claim !== null) return claim;
      }
    }
  }

  renew(claim: ClaimRef): Promise<{ expires_at: string }> {
    return this.#change(undefined, async (tx) => {
      const record = this.#checkClaim(await this.#readClaimedRecord(tx, claim), claim);
      const position = this.#endOfLease();
      this.#write(tx, record, { ...record, position });
      return { expires_at: positionAsIsoTime(position) };
    });
  }

  async finish(claim: ClaimRef, result: unknown = null, options: Pick<AddOptions, "transaction"> = {}): Promise<void> {
    checkOptions("finish()", options, { transaction: OBJECT });
    const value = asStored(result, "A task's result");
    await this.#change(options.transaction, async (tx) => {
      const found = await this.#readClaimedRecord(tx, claim);
      // A repeat is harmless alone. In a transaction it would let that transaction's writes land twice.
      const isRepeat = found?.state === "done" && found.token === claim.token && isDeepStrictEqual(found.result, value);
      if (isRepeat && options.transaction === undefined) return;
      const { error: _, ...record } = this.#checkClaim(found, claim);
      this.#write(tx, record, { ...record, state: "done", position: null, result: value });
    });
  }

  async fail(claim: ClaimRef, cause: unknown, options: FailOptions = {}): Promise<{ state: "ready" | "dead" }> {
    checkOptions("fail()", options, { delay: DELAY, retry: BOOLEAN });
    const error = truncate(errorMessage(cause), MAX_ERROR_CHARS);
    return this.#change(undefined, async (tx) => {
      const record = this.#checkClaim(await this.#readClaimedRecord(tx, claim), claim);
      const state = options.retry === false || record.attempts >= record.max_attempts ? "dead" : "ready";
      const position = state === "dead" ? null : positionAt(this.#now() + (options.delay ?? 0));
      this.#write(tx, record, { ...record, state, position, error });
      return { state };
    });
  }

  async get(id: string): Promise<Task<Input> | undefined> {
    return (await this.#readTasks([checkTaskId(id)]))[0];
  }

  list(options: PageOptions = {}): Promise<TaskPage<Input>> {
    return this.#readPage(this.#layout.tasks, options, (item) => parseTaskRecord(item).id);
  }

  async deadLetters(options: PageOptions = {}): Promise<TaskPage<Input>> {
    const page = await this.#readPage(this.#layout.dead, options, ({ value }) => String(value));
    return { ...page, tasks: page.tasks.filter(({ state }) => state === "dead") };
  }

  retry(id: string): Promise<void> {
    return this.#change(undefined, async (tx) => {
      const record = await this.#readRecord(tx, id);
      if (record?.state !== "dead")
        throw new NoclobberError("not_found", `There is no dead letter ${quote(id)} to retry.`);
      this.#write(tx, record, { ...record, state: "ready", attempts: 0, position: positionAt(this.#now()) });
    });
  }

  remove(id: string): Promise<boolean> {
    return this.#change(undefined, async (tx) => {
      const record = await this.#readRecord(tx, id);
      if (record === undefined) return false;
      const keys = [this.#layout.task(id), this.#layout.input(id), this.#layout.indexKey(record)];
      for (const key of keys) if (key !== null) tx.delete(key);
      return true;
    });
  }

  /** Runs a change as a step of the caller's transaction, or else until it commits. No policy of the memory stops it. */
  async #change<Result>(
    transaction: Transaction | undefined,
    change: (tx: Transaction) => Promise<Result>,
  ): Promise<Result> {
    if (transaction !== undefined) return transaction.step(change);
    // A conflict means that another change of the same task has landed. A task has few changes, so the loop soon ends.
    for (;;) {
      const outcome = await this.#attempt(change);
      if (outcome !== null) return outcome.result;
    }
  }

  /** Makes a change in a transaction of its own. Gives null if another commit came first. */
  async #attempt<Result>(change: (tx: Transaction) => Promise<Result>): Promise<{ result: Result } | null> {
    const tx = await this.#memory.begin({ agent: this.#options.agent });
    try {
      const result = await change(tx);
      await tx.commit();
      return { result };
    } catch (error) {
      if (hasCode(error, "conflict")) return null;
      throw error;
    }
  }

  /** Claims a due task, or makes it a dead letter if its last lease has run out. */
  async #tryToClaim({ key, value: id }: Item): Promise<Claim<Input> | null> {
    if (typeof id !== "string") throw damagedKeyError(key);
    const outcome = await this.#attempt(async (tx): Promise<Claim<Input> | null> => {
      const [entry, stored, input] = await tx.items([key, this.#layout.task(id), this.#layout.input(id)]);
      if (entry === undefined) return null;
      const record = stored && parseTaskRecord(stored);
      if (stored === undefined || record === undefined || this.#layout.indexKey(record) !== key) {
        // Its task was deleted or purged as a plain key.
        tx.delete(key);
        return null;
      }
      const error = record.state === "claimed" ? "Its lease ran out." : record.error;
      const withLastError = { ...record, ...(error !== undefined && { error }) };
      if (input === undefined || record.attempts >= record.max_attempts) {
        const reason = input === undefined ? { error: "Its input was deleted." } : {};
        this.#write(tx, record, { ...withLastError, ...reason, state: "dead", position: null });
        return null;
      }
      // The record's version serves as the fencing token. Versions only rise, so each claim's token is greater than all
      // earlier ones, even for a task that was removed and added again.
      const token = stored.version;
      const position = this.#endOfLease();
      const attempts = record.attempts + 1;
      this.#write(tx, record, { ...withLastError, state: "claimed", attempts, position, token });
      return { id, input: input.value as Input, token, attempt: attempts, expires_at: positionAsIsoTime(position) };
    });
    return outcome?.result ?? null;
  }

  #endOfLease(): string {
    return positionAt(this.#now() + (this.#options.lease ?? DEFAULT_LEASE_MS));
  }

  /** Replaces a task's record, and moves its entry in the lists of due and dead tasks. */
  #write(tx: Transaction, old: TaskRecord | null, record: TaskRecord): void {
    const oldKey = old && this.#layout.indexKey(old);
    const newKey = this.#layout.indexKey(record);
    if (oldKey !== null) tx.delete(oldKey);
    if (newKey !== null) tx.put(newKey, record.id, UNSEARCHED);
    tx.put(this.#layout.task(record.id), record, UNSEARCHED);
  }

  async #readRecord(tx: Transaction, id: string): Promise<TaskRecord | undefined> {
    const [item] = await tx.items([this.#layout.task(checkTaskId(id))]);
    return item && parseTaskRecord(item);
  }

  #readClaimedRecord(tx: Transaction, claim: ClaimRef): Promise<TaskRecord | undefined> {
    if (typeof claim?.id !== "string" || !Number.isInteger(claim.token))
      throw invalidValue("invalid_option", "A claim", "what claim() gave, with its id and token", claim);
    return this.#readRecord(tx, claim.id);
  }

  /**
   * Gives the record if the claim still holds, and otherwise throws. A lease that has run out holds until another claim
   * comes.
   */
  #checkClaim(record: TaskRecord | undefined, { id, token }: ClaimRef): TaskRecord {
    if (record?.state === "claimed" && record.token === token) return record;
    let fate = "has been removed";
    if (record !== undefined) fate = record.state === "claimed" ? "has been claimed again" : `is ${record.state}`;
    throw new NoclobberError(
      "claim_lost",
      `Nothing was written: the task ${quote(id)} ${fate}, so this claim has ended. Stop working on it.`,
    );
  }

  async #readTasks(ids: readonly string[]): Promise<Task<Input>[]> {
    const items = await this.#memory.items(ids.flatMap((id) => [this.#layout.task(id), this.#layout.input(id)]));
    return ids.flatMap((_, index) => {
      const stored = items[2 * index];
      return stored === undefined ? [] : [toTask(stored, (items[2 * index + 1]?.value ?? null) as Input)];
    });
  }

  async #readPage(prefix: string, options: PageOptions, idOf: (item: Item) => string): Promise<TaskPage<Input>> {
    checkOptions("a queue's listing", options, { limit: LIMIT, cursor: CURSOR });
    const { limit = DEFAULT_PAGE_SIZE, cursor } = options;
    const { items, next_cursor } = await this.#memory.list(prefix, { limit, cursor, order: "created" });
    return { tasks: await this.#readTasks(items.map(idOf)), next_cursor };
  }
}

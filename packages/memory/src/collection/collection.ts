// The keys under a prefix, with typed and checked values, on a memory, a transaction or a session.
import { quote } from "@noclobber/text";
import type { Receipt } from "../commit/commit.js";
import { invalidValue } from "../errors.js";
import { checkKey, checkPrefix } from "../keys.js";
import type { Memory } from "../memory.js";
import type { Item } from "../model/version.js";
import type { PutOptions, VersionOptions } from "../model/write-set.js";
import type { ListOptions, ListPage } from "../read/list.js";
import type { SearchOptions } from "../search/request.js";
import type { SearchPage } from "../search/search.js";
import type { MemorySession, SessionReceipt } from "../session/api.js";
import type { Transaction } from "../transaction/transaction.js";
import type { Json } from "../values.js";
import { parseWithSchema, type StandardSchema } from "./schema.js";

/**
 * Keys are given and returned without the prefix. A write stores the schema's input, and a read gives its output. A value
 * that does not fit, on the way in or out, fails with `invalid_value`. `Written` is what a write returns.
 */
export interface Collection<Input, Output = Input, Written = Receipt> {
  get(key: string): Promise<Output | undefined>;
  /** Several keys at once, with their versions, writers and times. */
  items(keys: readonly string[]): Promise<(Item<Output> | undefined)[]>;
  list(prefix?: string, options?: ListOptions): Promise<ListPage<Output>>;
  search(query: string, options?: SearchOptions): Promise<SearchPage<Output>>;
  put(key: string, value: Input, options?: PutOptions): Promise<Written>;
  delete(key: string, options?: VersionOptions): Promise<Written>;
  /** Puts what `change` makes of a key's present value, with no write lost in between. `undefined` deletes the key. */
  update(
    key: string,
    change: (value: Output | undefined) => Input | undefined | Promise<Input | undefined>,
  ): Promise<void>;
  /** The same collection, through a session or a transaction. Await its writes in a transaction too. */
  in(session: MemorySession): Collection<Input, Output, SessionReceipt>;
  in(transaction: Transaction): Collection<Input, Output, void>;
}

/** What a memory, a transaction and a session have in common. */
interface Target<Written> extends Pick<Transaction, "items" | "list" | "search"> {
  put(key: string, value: unknown, options?: PutOptions): Written | Promise<Written>;
  delete(key: string, options?: VersionOptions): Written | Promise<Written>;
}

type Update = (key: string, change: (value: Json | undefined) => Promise<Json | undefined>) => Promise<unknown>;

class SchemaCollection<Input, Output, Written> implements Collection<Input, Output, Written> {
  readonly #target: Target<Written>;
  readonly #update: Update;
  readonly #prefix: string;
  readonly #schema: StandardSchema<Input, Output>;

  constructor(target: Target<Written>, update: Update, prefix: string, schema: StandardSchema<Input, Output>) {
    this.#target = target;
    this.#update = update;
    this.#prefix = prefix;
    this.#schema = schema;
  }

  async get(key: string): Promise<Output | undefined> {
    return (await this.items([key]))[0]?.value;
  }

  async items(keys: readonly string[]): Promise<(Item<Output> | undefined)[]> {
    if (!Array.isArray(keys)) throw invalidValue("invalid_key", "keys", "a list", keys);
    const items = await this.#target.items(keys.map((key) => this.#storedKey(key)));
    return Promise.all(items.map((item) => item && this.#checkedItem(item)));
  }

  async list(prefix = "", options: ListOptions = {}): Promise<ListPage<Output>> {
    const after =
      typeof options?.after === "string" && options.after !== "" ? { after: this.#prefix + options.after } : {};
    const page = await this.#target.list(this.#prefix + checkPrefix(prefix), { ...options, ...after });
    return { ...page, items: await Promise.all(page.items.map((item) => this.#checkedItem(item))) };
  }

  async search(query: string, options: SearchOptions = {}): Promise<SearchPage<Output>> {
    const prefix = this.#prefix + checkPrefix(options?.prefix ?? "");
    const page = await this.#target.search(query, { ...options, prefix });
    return { ...page, hits: await Promise.all(page.hits.map((hit) => this.#checkedItem(hit))) };
  }

  async put(key: string, value: Input, options: PutOptions = {}): Promise<Written> {
    const stored = this.#storedKey(key);
    const checking = this.#checkInput(stored, value);
    // With a schema that answers at once, the write is made before this returns, as the target's own would be.
    if (checking instanceof Promise) await checking;
    return this.#target.put(stored, value, options);
  }

  async delete(key: string, options: VersionOptions = {}): Promise<Written> {
    return this.#target.delete(this.#storedKey(key), options);
  }

  async update(
    key: string,
    change: (value: Output | undefined) => Input | undefined | Promise<Input | undefined>,
  ): Promise<void> {
    const stored = this.#storedKey(key);
    await this.#update(stored, async (old) => {
      const value = await change(old === undefined ? undefined : await this.#parseStored(stored, old));
      if (value !== undefined) await this.#checkInput(stored, value);
      return value as Json | undefined;
    });
  }

  in(session: MemorySession): Collection<Input, Output, SessionReceipt>;
  in(transaction: Transaction): Collection<Input, Output, void>;
  in(target: MemorySession | Transaction): Collection<Input, Output, unknown> {
    if (typeof target?.update !== "function")
      throw invalidValue("invalid_option", "The argument of in()", "a transaction or a session", target);
    return new SchemaCollection<Input, Output, unknown>(
      target,
      (key, change) => target.update<Json, Json | undefined>(key, change),
      this.#prefix,
      this.#schema,
    );
  }

  #storedKey(key: string): string {
    return this.#prefix + checkKey(key);
  }

  #checkInput(storedKey: string, value: Input): unknown {
    return parseWithSchema(this.#schema, value, `Nothing was written. The value for ${quote(storedKey)}`);
  }

  #parseStored(storedKey: string, value: Json): Output | Promise<Output> {
    return parseWithSchema(this.#schema, value, `The stored value of ${quote(storedKey)}`);
  }

  async #checkedItem<Found extends Item>(item: Found): Promise<Omit<Found, "value"> & { value: Output }> {
    return { ...item, key: item.key.slice(this.#prefix.length), value: await this.#parseStored(item.key, item.value) };
  }
}

export function createCollection<Input, Output>(
  memory: Memory,
  prefix: string,
  schema: StandardSchema<Input, Output>,
): Collection<Input, Output> {
  if (typeof schema?.["~standard"]?.validate !== "function")
    throw invalidValue("invalid_option", "A collection's schema", "a Standard Schema, such as one of zod", schema);
  const update: Update = (key, change) => memory.transact((tx) => tx.update<Json, Json | undefined>(key, change));
  return new SchemaCollection<Input, Output, Receipt>(memory, update, checkPrefix(prefix), schema);
}

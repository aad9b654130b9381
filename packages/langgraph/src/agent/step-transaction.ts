// A session's step in the shape of a transaction, so that the store and `transactional` tools can work inside it.
import type { Transaction } from "@noclobber/memory";
import { type SessionRunner, type Write, WriteSetBuilder } from "@noclobber/memory/internal";

/** Values are copied, since the caller may change one after its `put` has returned. */
const cloneJson = (value: unknown): unknown => JSON.parse(JSON.stringify(value));

/**
 * A transaction's writes return at once, but a session has to read before it accepts a write. So each read and each
 * write becomes a nested step, which keeps them in order. If a write is refused, `runAndFlush` throws that later.
 */
export class StepTransaction {
  readonly transaction: Transaction;
  readonly #session: SessionRunner;
  readonly #refusals: unknown[] = [];

  /** Call this inside the step. */
  static async of(session: SessionRunner, attempt: number): Promise<StepTransaction> {
    return new StepTransaction(session, (await session.reader()) as Transaction, attempt);
  }

  private constructor(session: SessionRunner, underlying: Transaction, attempt: number) {
    this.#session = session;
    const overrides = { attempt, ...this.#readMethods(), ...this.#writeMethods() };
    this.transaction = new Proxy(underlying, {
      get: (_, name) => {
        if (Object.hasOwn(overrides, name)) return Reflect.get(overrides, name);
        const member: unknown = Reflect.get(underlying, name);
        return typeof member === "function" ? member.bind(underlying) : member;
      },
    });
  }

  /**
   * Runs `callback`, and waits for its writes. After any write was refused, this always throws, so the step cannot
   * commit without that write.
   */
  async runAndFlush<Result>(callback: (transaction: Transaction) => Result | Promise<Result>): Promise<Result> {
    const result = await callback(this.transaction);
    // Steps run in order, so an empty one ends only after all the writes before it.
    await this.#session.step(() => {});
    if (this.#refusals.length > 0) throw this.#refusals[0];
    return result;
  }

  #readMethods(): Pick<Transaction, "get" | "items" | "list" | "search" | "step" | "update"> {
    const session = this.#session;
    return {
      get: (key) => session.step(() => session.get(key)),
      items: (keys) => session.step(() => session.items(keys)),
      list: (prefix, options) => session.step(() => session.list(prefix, options)),
      search: (query, options) => session.step(() => session.search(query, options)),
      step: (callback) => session.step(() => this.runAndFlush(callback)),
      update: (key, change) => session.update(key, change),
    };
  }

  /**
   * Each write first goes to a throwaway `WriteSetBuilder`, which refuses bad input at once, as any transaction would.
   */
  #writeMethods(): Pick<Transaction, "put" | "delete" | "append" | "increment"> {
    return {
      put: (key, value, options = {}) => {
        new WriteSetBuilder().put(key, value, options);
        this.#stage({ kind: "put", key, value: cloneJson(value), options });
      },
      delete: (key, options = {}) => {
        new WriteSetBuilder().delete(key, options);
        this.#stage({ kind: "delete", key, options });
      },
      append: (key, item) => {
        new WriteSetBuilder().append(key, item);
        this.#stage({ kind: "append", key, value: cloneJson(item) });
      },
      increment: (key, by = 1) => {
        new WriteSetBuilder().increment(key, by);
        this.#stage({ kind: "increment", key, by });
      },
    };
  }

  #stage(write: Write): void {
    const session = this.#session;
    const staging = async (): Promise<void> => {
      await session.write([write]).catch((refusal) => this.#refusals.push(refusal));
    };
    session.step(staging).catch((failure) => this.#refusals.push(failure));
  }
}

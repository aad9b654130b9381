// What one run of a node has read, in a form that a later run can be compared with.
import type { Item, Transaction } from "@noclobber/memory";
import { canonicalHash } from "@noclobber/memory/internal";

/** For each read, a digest of the request and a digest of its result. It holds no keys and no values. */
export type ReadDigests = readonly (readonly [request: string, result: string])[];

type Method = (...args: unknown[]) => unknown;
type Page = { items?: Item[]; hits?: Item[]; next_cursor: string | null };

const DIGEST_CHARS = 16;
const shortDigest = (value: unknown): string => canonicalHash([value]).slice(0, DIGEST_CHARS);

export class ReadLog {
  /** The digest of each read's first result, by the digest of its request. */
  readonly #results = new Map<string, string>();
  /**
   * The keys that the node has written. Reads of them are not logged, since its own writes may differ in every run, as
   * a timestamp does.
   */
  readonly #written = new Set<unknown>();
  /**
   * The request that gave each cursor. A cursor differs in every run, so a later page is identified by the page before
   * it.
   */
  readonly #requestByCursor = new Map<unknown, string>();

  get reads(): ReadDigests {
    return [...this.#results];
  }

  /** Returns false if a read that both runs made has another result in this one. */
  agreesWith(earlier: ReadDigests): boolean {
    return earlier.every(([request, result]) => (this.#results.get(request) ?? result) === result);
  }

  /** Wraps the transaction so that its reads are logged, and `onUse` is called at each read and write. */
  observe(transaction: Transaction, onUse: () => void): Transaction {
    const observed: Transaction = new Proxy(transaction, {
      get: (_, name) => {
        const member: unknown = Reflect.get(transaction, name);
        if (typeof member !== "function" || name === "constructor") return member;
        return (...args: unknown[]) => {
          if (name !== "step") onUse();
          return this.#intercept(name, member.bind(transaction), args, observed);
        };
      },
    });
    return observed;
  }

  #intercept(name: string | symbol, method: Method, args: unknown[], observed: Transaction): unknown {
    const [first, second] = args;
    const callAndLog = <Result>(log: (result: Result) => void): Promise<Result> =>
      (method(...args) as Promise<Result>).then((result) => {
        log(result);
        return result;
      });
    switch (name) {
      case "get":
      case "tool":
        return callAndLog((value) => this.#logKey(name, first, value));
      case "items":
        return callAndLog((items: (Item | undefined)[]) => {
          for (const [index, key] of (first as string[]).entries()) this.#logKey(name, key, items[index]?.version);
        });
      case "list":
      case "search":
        return callAndLog((page: Page) => this.#logPage(name, first, second, page));
      case "tools":
        return callAndLog((items: Item[]) => this.#logPage(name, "", {}, { items, next_cursor: null }));
      case "step":
        return method(() => (first as Method)(observed));
      case "update":
        return method(first, (value: unknown) => {
          this.#logKey("get", first, value);
          this.#written.add(first);
          return (second as Method)(value);
        });
      case "put":
      case "delete":
      case "append":
      case "increment":
      case "putTool":
        this.#written.add(first);
    }
    return method(...args);
  }

  #logKey(kind: string, key: unknown, result: unknown): void {
    if (!this.#written.has(key)) this.#log(shortDigest([kind, key]), result);
  }

  #logPage(kind: string, subject: unknown, options: unknown, { items, hits, next_cursor }: Page): void {
    const { cursor, signal: _, ...otherOptions } = (options ?? {}) as { cursor?: unknown; signal?: unknown };
    const request = shortDigest([kind, subject, otherOptions, this.#requestByCursor.get(cursor)]);
    if (next_cursor !== null) this.#requestByCursor.set(next_cursor, request);
    const stored = (items ?? hits ?? []).filter(({ key }) => !this.#written.has(key));
    // Any write to the store can change a search's scores, and so its order.
    this.#log(request, stored.map(({ key, version }) => `${version} ${key}`).sort());
  }

  #log(request: string, result: unknown): void {
    if (!this.#results.has(request)) this.#results.set(request, shortDigest(result));
  }
}

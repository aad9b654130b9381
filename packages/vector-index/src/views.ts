// What the callbacks of `view` and `maintain` are given.
import type { Attachment } from "./attachment.js";
import { checkedId, checkFunction, requireSynchronous } from "./checks.js";
import { NoclobberError } from "./errors.js";
import type { Hit, Vector } from "./graph.js";
import { type SearchOptions, search } from "./search.js";
import { DRAFT, PUBLISHED, type Side } from "./wasm.js";

/** The index at one moment. It has no way to write, and ends with its callback. */
export interface View {
  /** How many ids there are. */
  readonly size: number;
  has(id: number): boolean;
  /** A copy of an id's vector as it is stored: of length 1 under `cosine`, and rounded under `int8`. */
  get(id: number): Float32Array | undefined;
  /** Every id, in rising order. */
  ids(): number[];
  /** The `k` ids nearest to `query`, nearest first, with exact distances. There are fewer only if fewer match. */
  search(query: Vector, k: number, options?: SearchOptions): Hit[];
}

/** A view that can write, and sees its own writes before anyone else does. */
export interface Writer extends View {
  /** Adds an id, or replaces its vector. */
  upsert(id: number, vector: Vector): void;
  /** Returns whether the id was there. */
  remove(id: number): boolean;
}

/** The time for which a callback may use what it was given. */
class CallbackScope {
  readonly #methodName: string;
  #hasEnded = false;

  constructor(methodName: string) {
    this.#methodName = methodName;
  }

  checkActive(): void {
    if (!this.#hasEnded) return;
    throw new NoclobberError(
      "view_ended",
      `What ${this.#methodName} gives its callback cannot be used after the callback returns.`,
    );
  }

  run<Given, T>(given: Given, callback: (given: Given) => T): T {
    checkFunction(`The callback of ${this.#methodName}`, callback);
    try {
      return requireSynchronous(`The callback of ${this.#methodName}`, callback(given));
    } finally {
      this.#hasEnded = true;
    }
  }
}

function createView(attachment: Attachment, side: Side, scope: CallbackScope): View {
  const { graph } = attachment;
  const read = <T>(section: () => T): T => {
    scope.checkActive();
    // The lock is held already, so nothing is waited for.
    return attachment.read(0, section);
  };
  return {
    get size() {
      return read(() => graph.on(side).size());
    },
    has: (id) => read(() => graph.on(side).has(checkedId(id)) === 1),
    get: (id) => read(() => graph.vectorOf(side, id)),
    ids: () => read(() => graph.ids(side)),
    search: (query, k, options) => read(() => search(graph, side, query, k, options)),
  };
}

/** Runs the callback of `view`. The caller holds the read lock. */
export function withView<T>(attachment: Attachment, callback: (view: View) => T): T {
  const scope = new CallbackScope("view()");
  return scope.run(createView(attachment, PUBLISHED, scope), callback);
}

/** Runs the callback of `maintain`. The caller holds the writer lock. */
export function withWriter<T>(attachment: Attachment, callback: (writer: Writer) => T): T {
  const { graph } = attachment;
  const scope = new CallbackScope("maintain()");
  let fatal: { error: unknown } | undefined;
  const write = <Value>(section: () => Value): Value => {
    scope.checkActive();
    attachment.checkNotInView();
    if (fatal) throw fatal.error;
    try {
      return section();
    } catch (error) {
      // Our own errors are thrown before anything changes. Any other, such as a stack overflow, may leave a change half
      // made, so the draft must not be published even if the callback catches it.
      if (!(error instanceof NoclobberError)) fatal = { error };
      throw error;
    }
  };
  const writer: Writer = Object.assign(createView(attachment, DRAFT, scope), {
    upsert: (id: number, vector: Vector) => write(() => graph.upsert(id, vector)),
    remove: (id: number) => write(() => graph.remove(id)),
  });
  const value = scope.run(writer, callback);
  if (fatal) throw fatal.error;
  return value;
}

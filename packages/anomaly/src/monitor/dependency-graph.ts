import { duplicateNameError } from "../input/diagnostics.js";
import { type Entry, isRetained } from "./entry.js";

/**
 * Returns a test of whether an entry can be reached from `starts` along these edges. The search is lazy: it goes only
 * as far as each question needs, and resumes there for the next.
 */
export function reachableFrom(starts: Iterable<Entry>, edges: "causes" | "dependents"): (target: Entry) => boolean {
  let found: Set<Entry> | undefined;
  let queue: Iterator<Entry, undefined>;
  return (target) => {
    if (found === undefined) {
      found = new Set(starts);
      queue = found.values();
    }
    while (!found.has(target)) {
      const { value: entry } = queue.next();
      if (entry === undefined) return false;
      for (const neighbour of entry[edges]) found.add(neighbour);
    }
    return true;
  };
}

/** The dependencies between retained ops. A dependency may name an op that has not arrived yet. */
export class DependencyGraph {
  readonly #byId = new Map<string, Entry>();
  readonly #byTxn = new Map<string, Entry>();
  /** For each name that no retained op has, the ops that depend on it. */
  readonly #waiting = new Map<string, Entry[]>();

  /** Links an op to its causes, and to the ops that waited for it. Changes nothing if it refuses the op. */
  add(entry: Entry): void {
    const { id, paper, dependsOn } = entry.op;
    const txn = paper?.txn ?? null;
    const sameTxn = txn === null ? undefined : this.#byTxn.get(txn);
    if (txn !== null && sameTxn) throw duplicateNameError("txn", txn, entry.location, sameTxn.location);
    const sameId = this.#byId.get(id);
    if (sameId) throw duplicateNameError("id", id, entry.location, sameId.location);
    this.#byId.set(id, entry);
    if (txn !== null) this.#byTxn.set(txn, entry);

    for (const name of dependsOn) {
      const cause = (paper === null ? this.#byId : this.#byTxn).get(name);
      if (cause === undefined) this.#addWaiting(entry, name);
      else if (cause !== entry) link(entry, cause);
    }
    const ownName = paper === null ? id : txn;
    if (ownName === null) return;
    for (const dependent of this.#waiting.get(ownName) ?? []) {
      dependent.missingCauses--;
      link(dependent, entry);
    }
    this.#waiting.delete(ownName);
  }

  /** Yields every dependency that names no retained op, oldest first. */
  *unresolved(): Generator<{ dependent: Entry; name: string }> {
    for (const [name, dependents] of this.#waiting) {
      for (const dependent of dependents) yield { dependent, name };
    }
  }

  /** Returns a test of whether an op may still gain ancestors, since it or one of them waits for an op. */
  createMayGainAncestorsTest(): (entry: Entry) => boolean {
    return reachableFrom(this.#waitingEntries(), "dependents");
  }

  dropEvicted(): void {
    for (const names of [this.#byId, this.#byTxn]) {
      for (const [name, entry] of names) {
        if (entry.isEvicted) names.delete(name);
      }
    }
    for (const entry of this.#byId.values()) {
      entry.causes = entry.causes.filter(isRetained);
      entry.dependents = entry.dependents.filter(isRetained);
    }
    for (const [name, dependents] of this.#waiting) {
      if (dependents.some(isRetained)) this.#waiting.set(name, dependents.filter(isRetained));
      else this.#waiting.delete(name);
    }
  }

  *#waitingEntries(): Generator<Entry> {
    for (const { dependent } of this.unresolved()) yield dependent;
  }

  #addWaiting(entry: Entry, name: string): void {
    const dependents = this.#waiting.get(name) ?? [];
    dependents.push(entry);
    this.#waiting.set(name, dependents);
    entry.missingCauses++;
  }
}

function link(dependent: Entry, cause: Entry): void {
  dependent.causes.push(cause);
  cause.dependents.push(dependent);
}

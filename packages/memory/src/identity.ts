// Finds the `Store` behind a `Memory`, and the id that tells that store from all others.
import type { Memory } from "./memory.js";
import { canonicalHash } from "./model/idempotency.js";
import { readStoreId } from "./storage/head.js";
import type { Store } from "./store.js";

/** The store is kept in a property, and not in a WeakMap, so that it is also found through a proxy of the memory. */
const STORE_PROPERTY = Symbol.for("noclobber.store");

export function attachStore(memory: Memory, store: Store): void {
  Object.defineProperty(memory, STORE_PROPERTY, { value: store, configurable: true });
}

/** The store behind a memory. It is for this project's own code, and is no part of the class's type. */
export function storeOf(memory: Memory): Store {
  return Reflect.get(memory, STORE_PROPERTY);
}

/** An id for one scope of one store. A backup or a whole export keeps it, and no other store has it. */
export async function storeIdentity(memory: Memory): Promise<string> {
  const store = storeOf(memory);
  return canonicalHash([await store.readCommitted(readStoreId), store.scope]).slice(0, 16);
}

// Keeps the traces that are too large for a link in this browser's IndexedDB. A link then holds only a trace's id.
import type { Trace } from "./trace.js";

const DATABASE = "noclobber-playground";
const TRACES = "traces";
/** Older traces are deleted. This leaves room for a full history of undos. */
const MAX_STORED_TRACES = 12;

/** Ids sort by age. */
export function createTraceId(): string {
  return `${Date.now().toString(36)}-${Math.random().toString(36).slice(2, 10)}`;
}

/** The traces that were saved since the page loaded. With these, undo works even if the browser stores nothing. */
const recentTraces = new Map<string, Trace>();
let database: Promise<IDBDatabase> | undefined;

function resultOf<Result>(request: IDBRequest<Result>): Promise<Result> {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

async function openDatabase(): Promise<IDBDatabase> {
  const request = indexedDB.open(DATABASE);
  request.onupgradeneeded = () => request.result.createObjectStore(TRACES);
  return resultOf(request);
}

async function openStore(mode: IDBTransactionMode): Promise<IDBObjectStore> {
  database ??= openDatabase();
  return (await database).transaction(TRACES, mode).objectStore(TRACES);
}

/** Resolves to whether the browser stored the trace. It may forbid storage, or have no room. */
export async function saveTrace(id: string, trace: Trace): Promise<boolean> {
  recentTraces.set(id, trace);
  for (const oldId of [...recentTraces.keys()].slice(0, -MAX_STORED_TRACES)) recentTraces.delete(oldId);
  try {
    const store = await openStore("readwrite");
    const isCommitted = new Promise<boolean>((resolve) => {
      store.transaction.oncomplete = () => resolve(true);
      store.transaction.onabort = () => resolve(false);
    });
    store.put(trace, id);
    const ids = await resultOf(store.getAllKeys());
    for (const oldId of ids.slice(0, -MAX_STORED_TRACES)) store.delete(oldId);
    return await isCommitted;
  } catch {
    return false;
  }
}

/** Undefined if this browser does not have the trace. */
export async function loadTrace(id: string): Promise<Trace | undefined> {
  try {
    return recentTraces.get(id) ?? (await resultOf<Trace | undefined>((await openStore("readonly")).get(id)));
  } catch {
    return undefined;
  }
}

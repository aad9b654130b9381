// The memory that the page shows. It may not exist yet, and its file may be deleted or replaced at any time.
import { statSync } from "node:fs";
import { resolve } from "node:path";
import { hasCode, NoclobberError } from "@noclobber/errors";
import { isFileStore } from "@noclobber/mcp/internal/store";
import type { Memory } from "@noclobber/memory";
import { latestVersion, openNamed, type StoreFlags } from "@noclobber/memory/internal";

/** The agent under which the page's undos and restores are logged. */
const AGENT = "noclobber ui";
/** This is shorter than the page's own timeout, so that the page can blame a locked database, and not the server. */
const LOCK_TIMEOUT_MS = 2000;

interface OpenStore {
  /** The scope that `--scope` named, or else the whole store. */
  readonly memory: Memory;
  readonly whole: Memory;
  /** Which file was opened. It is undefined on PostgreSQL. */
  readonly fileId: string | undefined;
}

/** A URL is shown without its user, password and settings. */
function displayName(store: string): string {
  if (isFileStore(store)) return resolve(store);
  const url = URL.parse(store);
  // In a URL that is badly escaped, a part of the password can pass for the host or the path.
  if (url === null || `${url.pathname}${url.search}${url.hash}`.includes("@")) return "PostgreSQL";
  const schema = url.searchParams.get("schema");
  return `${url.protocol}//${url.host}${url.pathname}${schema === null ? "" : `?schema=${schema}`}`;
}

export class MemorySource {
  /** The store's name, which is safe to show. */
  readonly name: string;
  readonly scope: string | undefined;
  /** How often a store has been opened. It tells the page of a replaced file, even one at the same version. */
  timesOpened = 0;
  readonly #flags: StoreFlags & { store: string };
  #store: OpenStore | null = null;
  /** Calls that come while the store is being opened share that work. */
  #opening: Promise<Memory | null> | null = null;

  constructor(flags: StoreFlags & { store: string }) {
    if (flags.store === ":memory:")
      throw new NoclobberError(
        "invalid_option",
        "No other process can see a store in :memory:. Give --store a file, or a PostgreSQL URL.",
      );
    this.#flags = flags;
    this.name = displayName(flags.store);
    this.scope = flags.scope;
  }

  /** The memory, or null while there is no store. It never creates one, and rejects if the store cannot be read. */
  open(): Promise<Memory | null> {
    this.#opening ??= this.#openIfExists().finally(() => {
      this.#opening = null;
    });
    return this.#opening;
  }

  async close(): Promise<void> {
    await this.#opening?.catch(() => null);
    await this.#closeStore();
  }

  async #openIfExists(): Promise<Memory | null> {
    // SQLite would go on reading a deleted file, and the page would show that as live.
    const fileId = this.#fileId();
    if (this.#store?.fileId !== fileId) await this.#closeStore();
    try {
      if (this.#store === null) {
        const options = { create: false, agent: AGENT, lockTimeout: LOCK_TIMEOUT_MS };
        this.#store = {
          ...(await openNamed(this.#flags, options, () => import("@noclobber/memory-postgres"))),
          fileId,
        };
        this.timesOpened++;
      }
      // A read proves that the store is still there.
      await latestVersion(this.#store.memory);
      return this.#store.memory;
    } catch (error) {
      if (!hasCode(error, "store_missing")) throw error;
      await this.#closeStore();
      return null;
    }
  }

  #fileId(): string | undefined {
    if (!isFileStore(this.#flags.store)) return undefined;
    try {
      const { dev, ino } = statSync(this.#flags.store, { bigint: true });
      return `${dev}:${ino}`;
    } catch {
      // Opening the store says what is wrong with the path.
      return undefined;
    }
  }

  async #closeStore(): Promise<void> {
    const store = this.#store;
    this.#store = null;
    await store?.whole.close();
  }
}

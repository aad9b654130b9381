// The import at the server's start, and what the model has to be told about that start.
import { setTimeout } from "node:timers/promises";
import { errorMessage, hasCode } from "@noclobber/errors";
import type { Memory } from "@noclobber/memory";
import { type ImportReport, importFile } from "./graph/import.js";
import type { Layout } from "./graph/layout.js";
import { log } from "./log.js";

/** How long the start, or a call after a failure, waits for an import that needs the embedding endpoint. */
const SHORT_WAIT_MS = 3000;
/** How long a call waits for the first attempt. Clients give up on a call after a minute. */
const LONG_WAIT_MS = 30_000;
const MAX_REPORTED_PROBLEMS = 10;
const MAX_ATTEMPTS = 100;

export function logImport({ summary, problems }: ImportReport): void {
  for (const line of [summary, ...problems]) log(line);
}

export class Startup {
  readonly #memory: Memory;
  readonly #layout: Layout;
  /**
   * The key under which notices wait. They are stored because the process that finds a problem may be a client's health
   * check, whose replies no model sees.
   */
  readonly #noticesKey: string;
  readonly #closing = new AbortController();
  #mayHaveNotices = true;
  /** The file that has yet to be imported. */
  #pendingFile: string | undefined;
  #runningImport: Promise<void> | undefined;
  #lastFailure: string | undefined;

  constructor(memory: Memory, layout: Layout) {
    this.#memory = memory;
    this.#layout = layout;
    this.#noticesKey = `${layout.graph}imported/notices`;
  }

  /** Keeps a notice for the next reply of any server on this store. */
  async queueNotice(text: string): Promise<void> {
    const notice = `Tell the user: ${text}`;
    await this.#memory.transact({ maxAttempts: MAX_ATTEMPTS }, async (tx) => {
      const waiting = (await tx.get<string[]>(this.#noticesKey)) ?? [];
      if (!waiting.includes(notice)) tx.put(this.#noticesKey, [...waiting, notice], { text: false });
    });
    this.#mayHaveNotices = true;
  }

  /**
   * Starts the import. A failing or slow embedding endpoint does not stop the server, but any other failure is thrown.
   */
  async import(file: string): Promise<void> {
    this.#pendingFile = file;
    await this.ready(this.#closing.signal, SHORT_WAIT_MS);
  }

  /** Tries the import again, if it has not succeeded, and waits a while for it. */
  async ready(
    signal: AbortSignal,
    waitMs = this.#lastFailure === undefined ? LONG_WAIT_MS : SHORT_WAIT_MS,
  ): Promise<void> {
    if (this.#pendingFile === undefined) return;
    this.#runningImport ??= this.#tryImport(this.#pendingFile).finally(() => {
      this.#runningImport = undefined;
    });
    if (!this.#memory.canEmbed) return this.#runningImport;
    const timer = new AbortController();
    const timeout = setTimeout(waitMs, undefined, { signal: AbortSignal.any([signal, timer.signal]) });
    await Promise.race([this.#runningImport, timeout]).finally(() => timer.abort());
  }

  /** Says why the graph is incomplete, while it is. */
  get incompleteReason(): string | undefined {
    if (this.#pendingFile === undefined) return undefined;
    const reason = this.#lastFailure ?? "The embedding endpoint is still at work on it.";
    return `${this.#pendingFile} has not been imported yet, so its facts are missing from this memory. ${reason}`;
  }

  /** The notices that every reply has, for as long as they are true. */
  get persistentNotices(): string[] {
    return this.incompleteReason === undefined ? [] : [`Tell the user: ${this.incompleteReason}`];
  }

  /** The notices for a reply. Each stored one is given once. */
  async takeNotices(): Promise<string[]> {
    const notices = this.persistentNotices;
    if (!this.#mayHaveNotices) return notices;
    this.#mayHaveNotices = false;
    const waiting = await this.#memory.transact({ maxAttempts: MAX_ATTEMPTS }, async (tx) => {
      const stored = await tx.get<string[]>(this.#noticesKey);
      if (stored !== undefined) tx.delete(this.#noticesKey);
      return stored ?? [];
    });
    return [...notices, ...waiting];
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await this.#runningImport?.catch(() => {});
  }

  async #tryImport(file: string): Promise<void> {
    try {
      const imported = await importFile(this.#memory, this.#layout, file, this.#closing.signal);
      logImport(imported);
      const { isNew, summary, problems } = imported;
      if (isNew && problems.length > 0)
        await this.queueNotice([summary, ...problems.slice(0, MAX_REPORTED_PROBLEMS)].join(" "));
      this.#pendingFile = undefined;
    } catch (error) {
      const isEmbedderError = hasCode(error, "embedding_failed", "embedding_mismatch", "embedding_required");
      const isRetry = this.#lastFailure !== undefined;
      if (this.#closing.signal.aborted || !(isEmbedderError || isRetry)) throw error;
      this.#lastFailure = errorMessage(error);
      log(`${this.incompleteReason} Each call tries it again.`);
    }
  }
}

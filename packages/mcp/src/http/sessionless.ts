// Serves the protocol of 2026, which has no sessions. What a client has read is remembered under its token and the name in its URL.
import { createMcpHandler, type McpHttpHandler } from "@modelcontextprotocol/server";
import type { Watcher } from "@noclobber/memory";
import { LRUCache } from "lru-cache";
import { closeWatcher, GRAPH_URI, watchGraph } from "../graph/resource.js";
import { buildServer } from "../server.js";
import type { Session } from "../session.js";
import { agentNameInUrl, HANDLER_OPTIONS } from "./requests.js";

export interface SessionlessOptions {
  /** A token names its client, so that client's reads are remembered even with no name in the URL. */
  readonly hasToken: boolean;
  readonly maxSessions: number;
  newSession(name: string, isSingleRequest?: boolean): Session;
}

export class SessionlessHandler {
  readonly #options: SessionlessOptions;
  readonly #handler: McpHttpHandler;
  readonly #sessions: LRUCache<string, Session>;
  /** How many streams wait for notifications. The graph is watched only while there are any. */
  #listenerCount = 0;
  #watcher: Promise<Watcher> | undefined;

  constructor(options: SessionlessOptions) {
    this.#options = options;
    this.#sessions = new LRUCache({ max: options.maxSessions, memoMethod: (name) => options.newSession(name) });
    this.#handler = createMcpHandler(({ requestInfo }) => buildServer(this.#sessionFor(requestInfo), false), {
      ...HANDLER_OPTIONS,
      legacy: "reject",
    });
  }

  /** `finished` resolves when the response has ended. */
  async answer(request: Request, finished: Promise<unknown>): Promise<Response> {
    // The SDK refuses a request whose body names another method than this header.
    const method = request.headers.get("mcp-method");
    // Several clients may use one token. Each starts with a discovery, so the keys read until then are forgotten. Each
    // then holds a stream open, so the open streams count the clients.
    const session = this.#options.hasToken ? this.#sessionFor(request) : undefined;
    if (method === "server/discover") session?.forgetKeys();
    if (method === "subscriptions/listen") {
      session?.countClientUntil(finished);
      await this.#watchUntil(finished);
    }
    return this.#handler.fetch(request);
  }

  close(): Promise<void> {
    this.#sessions.clear();
    return this.#handler.close();
  }

  #sessionFor(request: Request | undefined): Session {
    const { hasToken, newSession } = this.#options;
    const name = agentNameInUrl(request);
    return name === "" && !hasToken ? newSession(name, true) : this.#sessions.memo(name);
  }

  async #watchUntil(finished: Promise<unknown>): Promise<void> {
    this.#listenerCount++;
    this.#watcher ??= watchGraph(this.#options.newSession(""), () => this.#handler.notify.resourceUpdated(GRAPH_URI));
    void finished.then(() => this.#removeListener());
    await this.#watcher;
  }

  #removeListener(): void {
    this.#listenerCount--;
    if (this.#listenerCount > 0) return;
    closeWatcher(this.#watcher);
    this.#watcher = undefined;
  }
}

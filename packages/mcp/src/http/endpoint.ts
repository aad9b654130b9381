// MCP over HTTP for the clients of one token. Each token has an endpoint of its own, so that no session, remembered
// read, subscription or limit is shared with another.
import { randomUUID } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";
import { finished } from "node:stream/promises";
import { setImmediate } from "node:timers/promises";
import { toNodeHandler } from "@modelcontextprotocol/node";
import {
  isLegacyRequest,
  WebStandardStreamableHTTPServerTransport as SessionTransport,
} from "@modelcontextprotocol/server";
import type { Memory } from "@noclobber/memory";
import { type Token, withCommitCheck } from "@noclobber/memory/internal";
import { LRUCache } from "lru-cache";
import { Permission } from "../permission.js";
import { buildServer } from "../server.js";
import { Session, type Settings } from "../session.js";
import type { Startup } from "../startup.js";
import { INVALID_TOKEN, MISSING_TOKEN, refusalResponse } from "./refusals.js";
import { agentNameInUrl, HANDLER_OPTIONS } from "./requests.js";
import { SessionlessHandler } from "./sessionless.js";

export interface EndpointOptions {
  /** The one scope that its clients reach. */
  readonly memory: Memory;
  readonly settings: Settings;
  /**
   * The server's import and its notices. Undefined if `memory` is another scope than the one that the server started
   * on.
   */
  readonly startup: Startup | undefined;
  /** Null for the clients of a store that has never had a token. */
  readonly token: Token | null;
  /** Asks the store whether these clients may still use it. */
  isValid(): Promise<boolean>;
}

/** Past this, the endpoint's session that has been idle longest is closed. Its client starts another. */
const MAX_SESSIONS_PER_TOKEN = 100;
/** Without tokens, all of the server's clients share one endpoint. */
const MAX_SESSIONS_WITHOUT_TOKEN = 1000;
const SESSION_GONE = {
  jsonrpc: "2.0",
  id: null,
  error: { code: -32001, message: "The session has ended. Start another." },
};

/** Node holds the headers back until a stream's first event, so its client could not tell that it had been let in. */
async function flushHeadersSoon(response: ServerResponse): Promise<void> {
  await setImmediate();
  if (response.headersSent && !response.writableEnded) response.flushHeaders();
}

export class Endpoint {
  readonly permission: Permission;
  readonly #options: EndpointOptions;
  readonly #memory: Memory;
  readonly #sessionless: SessionlessHandler;
  readonly #transports: LRUCache<string, SessionTransport>;

  constructor(options: EndpointOptions) {
    const maxSessions = options.token === null ? MAX_SESSIONS_WITHOUT_TOKEN : MAX_SESSIONS_PER_TOKEN;
    this.#options = options;
    this.#transports = new LRUCache({ max: maxSessions, dispose: (transport) => void transport.close() });
    this.permission = new Permission(
      options.token?.read_only ?? false,
      options.isValid,
      () => void this.#closeAfterReplies(),
    );
    this.#memory = withCommitCheck(options.memory, () => this.permission.confirmWrite());
    this.#sessionless = new SessionlessHandler({
      hasToken: options.token !== null,
      maxSessions,
      newSession: (name, isSingleRequest) => this.#newSession(name, isSingleRequest),
    });
  }

  async handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const handler = toNodeHandler({ fetch: (webRequest) => this.#answer(webRequest, response) }, HANDLER_OPTIONS);
    await handler(request as Parameters<typeof handler>[0], response);
  }

  /** Ends the endpoint's sessions and streams. */
  async close(): Promise<void> {
    this.#transports.clear();
    await this.#sessionless.close();
  }

  /** Closes after one turn of the event loop, which lets the aborted calls send their errors first. */
  async #closeAfterReplies(): Promise<void> {
    await setImmediate();
    await this.close();
  }

  async #answer(request: Request, response: ServerResponse): Promise<Response> {
    const isLegacy = await isLegacyRequest(request);
    // The token may have been revoked while the body was arriving.
    if (this.permission.hasEnded) return refusalResponse(this.#options.token === null ? MISSING_TOKEN : INVALID_TOKEN);
    const answer = isLegacy
      ? await this.#answerInSession(request)
      : await this.#sessionless.answer(
          request,
          finished(response).catch(() => {}),
        );
    if (answer.headers.get("content-type") === "text/event-stream") void flushHeadersSoon(response);
    return answer;
  }

  async #answerInSession(request: Request): Promise<Response> {
    const id = request.headers.get("mcp-session-id");
    if (id !== null)
      return this.#transports.get(id)?.handleRequest(request) ?? Response.json(SESSION_GONE, { status: 404 });
    const transport: SessionTransport = new SessionTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (sessionId) => void this.#transports.set(sessionId, transport),
      onsessionclosed: (sessionId) => void this.#transports.delete(sessionId),
    });
    await buildServer(this.#newSession(agentNameInUrl(request)), false).connect(transport);
    return transport.handleRequest(request);
  }

  #newSession(name: string, isSingleRequest = false): Session {
    const { settings, startup, token } = this.#options;
    const agent = token?.agent ?? (name || settings.agent);
    return new Session(this.#memory, { ...settings, agent }, { startup, permission: this.permission, isSingleRequest });
  }
}

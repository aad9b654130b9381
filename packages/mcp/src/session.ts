// What the server knows of one client.
import { randomBytes } from "node:crypto";
import type { Memory } from "@noclobber/memory";
import { SessionRunner } from "@noclobber/memory/internal";
import type { ReplyLimit } from "@noclobber/tools/internal";
import type { Client } from "./client.js";
import { Layout } from "./graph/layout.js";
import { GraphReadSet } from "./graph/read-set.js";
import type { Permission } from "./permission.js";
import type { Startup } from "./startup.js";
import { DEFAULT_TOOL_SETS, type ToolSet } from "./tool-sets.js";

export interface Settings {
  /** Who is writing, for history and for other agents' notices. Default: the client's name. */
  agent?: string | undefined;
  /** Keeps the graph and all keys under this label. */
  namespace?: string | undefined;
  /** A read whose reply would be larger is paged. Default 1,000,000, or 36,000 for a coding agent that cuts more. */
  maxReplyBytes?: number | undefined;
  /** Which sets of tools the client is offered. Default: `graph` and `memory`. */
  tools?: readonly ToolSet[] | undefined;
}

const DEFAULT_REPLY_BYTES = 1_000_000;
/**
 * Of the four coding agents, Codex accepts the least: its scripts show a model the whole reply, and cut that at 40,000
 * bytes.
 */
const CODING_AGENT_REPLY_BYTES = 36_000;

export interface SessionOptions {
  readonly startup?: Startup | undefined;
  /** Given only over HTTP. Any other client has opened the store itself. */
  readonly permission?: Permission | undefined;
  /**
   * True if the session lasts for only one request. It then gets no tag, which would make each write look like another
   * agent's.
   */
  readonly isSingleRequest?: boolean;
}

export class Session {
  readonly memory: Memory;
  readonly layout: Layout;
  readonly startup: Startup | undefined;
  readonly permission: Permission | undefined;
  readonly toolSets: readonly ToolSet[];
  readonly isSingleRequest: boolean;
  /** What the client has read of the graph. */
  readonly readSet = new GraphReadSet();
  readonly #settings: Settings;
  /** A random suffix for the agent's name, which tells this session from others of the same client. */
  readonly #tag: string;
  #runner: SessionRunner | undefined;
  #clientCount = 0;
  /** Resolves when the last call in the queue has ended. */
  #queueTail: Promise<unknown> = Promise.resolve();

  constructor(
    memory: Memory,
    settings: Settings,
    { startup, permission, isSingleRequest = false }: SessionOptions = {},
  ) {
    this.memory = memory;
    this.layout = new Layout(settings.namespace);
    this.startup = startup;
    this.permission = permission;
    this.toolSets = settings.tools ?? DEFAULT_TOOL_SETS;
    this.isSingleRequest = isSingleRequest;
    this.#settings = settings;
    this.#tag = isSingleRequest ? "" : `#${randomBytes(2).toString("hex")}`;
  }

  get isReadOnly(): boolean {
    return this.permission?.isReadOnly ?? false;
  }

  /** Whether several clients use the session at once. One client's read then says nothing of what another has seen. */
  get isShared(): boolean {
    return this.#clientCount > 1;
  }

  /** Counts one more client of the session, until `gone` resolves. */
  countClientUntil(gone: Promise<unknown>): void {
    this.#clientCount++;
    void gone.then(() => {
      if (this.isShared) this.forgetKeys();
      this.#clientCount--;
    });
  }

  /**
   * Forgets which keys were read, so an existing key must be read again before it is replaced. The graph's reads are
   * kept, since they can only cause a refusal, and never allow a write.
   */
  forgetKeys(): void {
    this.#runner = undefined;
  }

  /** The name under which the client's writes go into history. */
  agentFor({ name, needsProcessTag }: Client): string | undefined {
    return this.#settings.agent || (name && needsProcessTag ? name + this.#tag : name);
  }

  /**
   * The memory session that tracks which keys the client has read. It marks no turns, since MCP does not say when a
   * model has seen a result.
   */
  runnerFor(client: Client): SessionRunner {
    const agent = this.agentFor(client);
    // The protocol of 2026 names the client in each request, so the name may change.
    if (this.#runner === undefined || this.#runner.agent !== agent) {
      const state = this.#runner && { ...this.#runner.toJSON(), agent: null };
      this.#runner = new SessionRunner(this.memory, { agent, state });
    }
    return this.#runner;
  }

  limitFor({ isCodingAgent }: Client): ReplyLimit {
    const bytes = this.#settings.maxReplyBytes ?? (isCodingAgent ? CODING_AGENT_REPLY_BYTES : DEFAULT_REPLY_BYTES);
    return { bytes, isForModel: isCodingAgent };
  }

  /**
   * Runs `work` after the session's earlier calls. Calls that a client sends at once run in order of arrival, so they
   * never conflict with each other.
   */
  enqueue<Value>(work: () => Promise<Value>): Promise<Value> {
    const result = this.#queueTail.then(work);
    this.#queueTail = result.catch(() => {});
    return result;
  }

  idle(): Promise<unknown> {
    return this.#queueTail;
  }
}

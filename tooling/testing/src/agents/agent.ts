import { resolve } from "node:path";
import type { Calls, LineRange, ModelRequest, ToolCall } from "./client.ts";
import type { Conversation } from "./conversation.ts";
import type { ScriptedModel } from "./model.ts";

/** What an agent and its subagents share. */
export interface Session {
  model: ScriptedModel;
  calls: Calls;
}

/** Lets the calls take paths that are relative to the project. */
export function inProject(project: string, calls: Calls): Calls {
  return {
    ...calls,
    read: (path, lines) => calls.read(resolve(project, path), lines),
    write: (path, text) => calls.write(resolve(project, path), text),
    edit: (path, oldText, newText) => calls.edit(resolve(project, path), oldText, newText),
  };
}

/**
 * A real client whose model is the test. Each call answers the client's pending request with a tool call, and
 * resolves with all the new text in its next request: the tool's result, and any hook context or notices.
 * A tool that fails or is refused resolves too, since that is just more text for the model.
 */
export abstract class Agent {
  protected readonly session: Session;
  protected readonly conversation: Conversation;

  constructor(session: Session, conversation: Conversation) {
    this.session = session;
    this.conversation = conversation;
  }

  /** Builds calls without making them, for `together`. */
  get calls(): Calls {
    return this.session.calls;
  }

  /** Every request of this conversation so far. */
  get requests(): ModelRequest[] {
    return this.conversation.requests;
  }

  /** The names of the tools that the latest request offered. */
  get tools(): string[] {
    return this.requests.at(-1)?.tools ?? [];
  }

  read(path: string, lines?: LineRange): Promise<string> {
    return this.together(this.calls.read(path, lines));
  }

  write(path: string, text: string): Promise<string> {
    return this.together(this.calls.write(path, text));
  }

  /** Give whole lines, so that it also works in the clients that edit with patches. */
  edit(path: string, oldText: string, newText: string): Promise<string> {
    return this.together(this.calls.edit(path, oldText, newText));
  }

  shell(command: string): Promise<string> {
    return this.together(this.calls.shell(command));
  }

  mcp(server: string, tool: string, input: Record<string, unknown> = {}): Promise<string> {
    return this.together(this.calls.mcp(server, tool, input));
  }

  /** Calls any tool by the client's own name for it. */
  call(name: string, input: ToolCall["input"]): Promise<string> {
    return this.together({ name, input });
  }

  /** Makes several calls in one turn of the model. */
  async together(...calls: ToolCall[]): Promise<string> {
    await this.conversation.callTools(calls);
    await this.conversation.nextRequest();
    return this.conversation.newText;
  }

  /** Starts a subagent. Finish it before this agent's next call. */
  async subagent(): Promise<Subagent> {
    const [subagent] = await this.subagents(1);
    return subagent as Subagent;
  }

  /** Starts subagents that run in parallel. Finish them all before this agent's next call. */
  async subagents(count: number): Promise<Subagent[]> {
    const conversations = Array.from({ length: count }, () => this.session.model.newConversation());
    await this.conversation.callTools(conversations.map(({ prompt }) => this.calls.subagent(prompt)));
    await this.#waitForSubagentsToStart(conversations);

    let running = count;
    const onFinished = async () => {
      running -= 1;
      if (running === 0) await this.#waitForSubagentsToEnd(count);
    };
    return conversations.map((conversation) => new Subagent(this.session, conversation, onFinished));
  }

  async #waitForSubagentsToStart(conversations: Conversation[]): Promise<void> {
    const started = Promise.all(conversations.map((conversation) => conversation.nextRequest()));
    await Promise.race([started, this.conversation.nextRequest()]);
    if (this.conversation.isWaiting) {
      // The parent has had the calls' results: the subagents either run in the background or were refused.
      const { newText } = this.conversation;
      const { backgroundSubagents } = this.session.model.client;
      const startedCount = backgroundSubagents && newText.match(backgroundSubagents.started)?.length;
      if (startedCount !== conversations.length) throw new Error(`A subagent did not start: ${newText}`);
    }
    await started;
  }

  async #waitForSubagentsToEnd(count: number): Promise<void> {
    const { backgroundSubagents } = this.session.model.client;
    for (let ended = 0; backgroundSubagents && ended < count; ) {
      const newText = await this.together(backgroundSubagents.wait);
      ended += newText.match(backgroundSubagents.ended)?.length ?? 0;
    }
    await this.conversation.nextRequest();
  }
}

export class Subagent extends Agent {
  readonly #onFinished: () => Promise<void>;

  constructor(session: Session, conversation: Conversation, onFinished: () => Promise<void>) {
    super(session, conversation);
    this.#onFinished = onFinished;
  }

  /** Ends the subagent with a report. For the last of a group, it resolves when their parent can go on. */
  async finish(report = "Done."): Promise<void> {
    const { finishSubagent } = this.session.model.client;
    if (finishSubagent) await this.conversation.callTools([finishSubagent(report)]);
    else await this.conversation.say(report);
    await this.#onFinished();
  }
}

// One turn of the model: the tool calls of one of its messages.
import { AIMessage, type BaseMessage } from "@langchain/core/messages";
import type { Memory, SessionState } from "@noclobber/memory";
import { asSessionRunner, type SessionRunner } from "@noclobber/memory/internal";

export interface Turn {
  /** The turn's parallel calls share it, so that their steps run one at a time. */
  readonly session: SessionRunner;
  /** Whether the run stopped between the model's message and its calls, as it does for a human's approval. */
  readonly hasPaused: boolean;
}

/** Where in an agent's run a tool call is made. */
export interface ToolCallSite {
  readonly messages: readonly BaseMessage[];
  readonly state: SessionState | undefined;
  readonly agent: string | undefined;
  /** Identifies the graph's checkpoint. It is the same for the calls that the graph runs together. */
  readonly checkpoint: string;
}

/** Finds the turn that a tool call belongs to. */
export class Turns {
  readonly #memory: Memory;
  /**
   * The arguments of the calls that the model made in this process. After a pause, the model's message is loaded from a
   * checkpoint, so its arguments are not in this set. That is how a pause is detected.
   */
  readonly #argumentsFromModel = new WeakSet<object>();
  readonly #turnsByMessage = new WeakMap<BaseMessage, Map<string, Turn>>();

  constructor(memory: Memory) {
    this.#memory = memory;
  }

  noteMessage(message: unknown): void {
    if (!AIMessage.isInstance(message)) return;
    for (const { args } of message.tool_calls ?? []) this.#argumentsFromModel.add(Object(args));
  }

  turnFor(site: ToolCallSite): Turn {
    const message = site.messages.findLast((candidate) => AIMessage.isInstance(candidate));
    if (message === undefined) return this.#begin(site, undefined);
    const turns = this.#turnsByMessage.get(message) ?? new Map<string, Turn>();
    const turn = turns.get(site.checkpoint) ?? this.#begin(site, message);
    this.#turnsByMessage.set(message, turns.set(site.checkpoint, turn));
    return turn;
  }

  #begin({ agent, state }: ToolCallSite, message: AIMessage | undefined): Turn {
    const calls = message?.tool_calls ?? [];
    const session = asSessionRunner(this.#memory.session({ agent, state }));
    // An approval may reorder the calls, and some models give no ids, or the same in each turn.
    session.beginTurn(JSON.stringify([message?.id, calls.map(({ id }) => id).sort()]));
    return { session, hasPaused: !calls.some(({ args }) => this.#argumentsFromModel.has(args)) };
  }
}

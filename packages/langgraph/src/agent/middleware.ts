import { ToolMessage } from "@langchain/core/messages";
import {
  Command,
  getConfig,
  isGraphBubbleUp,
  type LangGraphRunnableConfig,
  ReducedValue,
  StateSchema,
} from "@langchain/langgraph";
import { BOOLEAN, checkOptions, NON_EMPTY_STRING } from "@noclobber/errors";
import { mergeSessionStates, type SessionState } from "@noclobber/memory";
import { invalidValue } from "@noclobber/memory/internal";
import { type AgentMiddleware, createMiddleware, MiddlewareError } from "langchain";
import { z } from "zod";
import { divertSubgraphs, unwrapped } from "../batching.js";
import { StandIn } from "../node.js";
import { inScope, scopeOf } from "../scope.js";
import type { NoclobberStore } from "../store.js";
import { nested } from "../task/call.js";
import { type AroundToolCall, aroundToolCalls } from "../tool-calls.js";
import { boundTool, declaredTools } from "./memory-tools.js";
import { ToolStep } from "./tool-step.js";
import { type Turn, Turns } from "./turn.js";

/** Options of `memoryMiddleware`. */
export interface MemoryMiddlewareOptions {
  /** Who is writing, for history and for others' conflicts. Default: the agent's `name`. */
  agent?: string | undefined;
  /** Whether the model gets the memory's tools. Default true. With false, it only protects the agent's own tools. */
  tools?: boolean | undefined;
}

/** The underscore keeps it out of the agent's input and output. Its name is a stored format. */
const FIELD = "_noclobberSession";

/** Each parallel call returns the session as it left it, and a call that waited for approval may do so in another process. */
const STATE = new StateSchema({
  [FIELD]: new ReducedValue(z.custom<SessionState>().optional(), {
    reducer: (saved, returned) => mergeSessionStates(saved, returned),
  }),
});

/** The tool's config, with a `store` that leads to its step. An agent that has a store of another kind keeps that. */
function withStepStore(
  store: NoclobberStore,
  step: ToolStep,
  config: LangGraphRunnableConfig,
): LangGraphRunnableConfig {
  const given = (unwrapped(config.store) ?? store) as NoclobberStore;
  if (given.memory !== store.memory) return config;
  const standIn = new StandIn((operations) => inScope(store.memory, step, () => given.batch(operations)));
  divertSubgraphs(standIn, given, (operations) => inScope(store.memory, undefined, () => given.batch(operations)));
  return { ...config, store: standIn };
}

/** Makes each run of the called tool a step. `onError` is told what such a run throws. */
function asSteps(store: NoclobberStore, turn: Turn, callId: string, onError: (error: unknown) => void): AroundToolCall {
  let running: ToolStep | undefined;
  let succeeded = 0;
  return async (config, proceed) => {
    if (running !== undefined) {
      // The tool calls further tools, which may be parallel too.
      if (scopeOf(store.memory) !== running) return proceed(config);
      return running.use((transaction) => transaction.step(() => proceed(config)));
    }
    // Another middleware may run the tool more than once.
    const step = new ToolStep(turn, config, `${callId}:${succeeded + 1}`);
    running = step;
    try {
      const result = await step.run(() =>
        inScope(store.memory, step, () => proceed(withStepStore(store, step, config))),
      );
      succeeded++;
      return result;
    } catch (error) {
      onError(error);
      throw error;
    } finally {
      running = undefined;
    }
  };
}

function withSession(result: ToolMessage | Command, state: SessionState): Command {
  if (ToolMessage.isInstance(result)) return new Command({ update: { messages: [result], [FIELD]: state } });
  // The parent graph has no field for it.
  if (result.graph !== undefined) return result;
  const { update, goto, resume } = result;
  const extended = Array.isArray(update) ? [...update, [FIELD, state]] : { ...update, [FIELD]: state };
  return new Command({ update: extended, goto, resume } as never);
}

/**
 * A middleware for `createAgent`. It gives the model the memory's tools, and holds those and the agent's own to what the
 * agent has read: a write over a value that it has not seen goes back to the model as a conflict.
 */
export function memoryMiddleware(store: NoclobberStore, options: MemoryMiddlewareOptions = {}): AgentMiddleware {
  if (typeof store?.memory?.session !== "function")
    throw invalidValue("invalid_option", "The store", "a NoclobberStore", store);
  checkOptions("memoryMiddleware()", options, { agent: NON_EMPTY_STRING, tools: BOOLEAN });
  const tools = options.tools === false ? [] : declaredTools();
  const turns = new Turns(store.memory);

  return createMiddleware({
    name: "NoclobberMemory",
    stateSchema: STATE,
    tools,

    async wrapModelCall(request, handler) {
      const message = await handler(request);
      turns.noteMessage(message);
      return message;
    },

    async wrapToolCall(request, handler) {
      if (store.transaction !== undefined)
        throw nested("An agent with the middleware was run in a transactional node.");
      const { toolCall, state } = request;
      const { metadata, configurable } = getConfig();
      const turn = turns.turnOf({
        messages: state.messages,
        state: state[FIELD],
        agent: options.agent ?? (metadata?.lc_agent_name as string | undefined),
        checkpoint: JSON.stringify(configurable?.checkpoint_map),
      });
      const before = turn.session.toJSON().checksum;
      const isOurs = tools.some((tool) => tool === request.tool);
      const call = isOurs ? { ...request, tool: boundTool(toolCall.name, turn.session) } : request;
      const toolErrors = new Set<unknown>();
      const around = asSteps(store, turn, toolCall.id ?? "", (error) => toolErrors.add(error));

      const result = await aroundToolCalls(around, () => handler(call)).catch((thrown) => {
        let error = thrown;
        while (MiddlewareError.isInstance(error)) error = error.cause;
        if (!toolErrors.has(error) || isGraphBubbleUp(error) || request.runtime.signal?.aborted) throw thrown;
        // An agent gives the model its tools' errors, but stops doing so once any middleware wraps them.
        const content = `${error}\n Please fix your mistakes.`;
        return new ToolMessage({ name: toolCall.name, content, status: "error", tool_call_id: toolCall.id ?? "" });
      });
      const after = turn.session.toJSON();
      return after.checksum === before ? result : withSession(result, after);
    },
  }) as AgentMiddleware;
}

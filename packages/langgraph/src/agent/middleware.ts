import { ToolMessage } from "@langchain/core/messages";
import {
  Command,
  type CommandParams,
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
import { redirectSubgraphs, unwrapStore } from "../batching.js";
import { ProxyStore } from "../proxy-store.js";
import { currentScope, runInScope } from "../scope.js";
import type { NoclobberStore } from "../store.js";
import { nestedTransactionError } from "../task/call.js";
import { type AroundToolCall, aroundToolCalls } from "../tool-calls.js";
import { createSessionTool, createToolDeclarations } from "./memory-tools.js";
import { ToolStep } from "./tool-step.js";
import { type Turn, Turns } from "./turn.js";

/** Options of `memoryMiddleware`. */
export interface MemoryMiddlewareOptions {
  /** Who is writing, for history and for others' conflicts. Default: the agent's `name`. */
  agent?: string | undefined;
  /** Whether the model gets the memory's tools. Default true. With false, it only protects the agent's own tools. */
  tools?: boolean | undefined;
}

/**
 * The field of the agent's state that holds its session. The underscore keeps it out of the agent's input and output.
 * The name is a stored format.
 */
const SESSION_FIELD = "_noclobberSession";

/**
 * Each parallel tool call returns the session as it left it, and the reducer merges them. A call that waited for
 * approval may run in another process.
 */
const STATE_SCHEMA = new StateSchema({
  [SESSION_FIELD]: new ReducedValue(z.custom<SessionState>().optional(), {
    reducer: (saved, returned) => mergeSessionStates(saved, returned),
  }),
});

/**
 * Gives a tool a `store` whose operations run in the tool's step. If the agent's store is not on the same memory, the
 * tool keeps it.
 */
function withStepStore(
  store: NoclobberStore,
  step: ToolStep,
  config: LangGraphRunnableConfig,
): LangGraphRunnableConfig {
  const agentStore = unwrapStore(config.store) ?? store;
  if (Reflect.get(agentStore, "memory") !== store.memory) return config;
  const proxy = new ProxyStore((operations) => runInScope(store.memory, step, () => agentStore.batch(operations)));
  redirectSubgraphs(proxy, agentStore, (operations) =>
    runInScope(store.memory, undefined, () => agentStore.batch(operations)),
  );
  return { ...config, store: proxy };
}

/** Makes each run of the called tool a step. `onError` is told what such a run throws. */
function runToolsAsSteps(
  store: NoclobberStore,
  turn: Turn,
  callId: string,
  onError: (error: unknown) => void,
): AroundToolCall {
  let runningStep: ToolStep | undefined;
  let successCount = 0;
  return async (config, proceed) => {
    if (runningStep !== undefined) {
      // The tool calls further tools, which may be parallel too.
      if (currentScope(store.memory) !== runningStep) return proceed(config);
      return runningStep.use((transaction) => transaction.step(() => proceed(config)));
    }
    // Another middleware may run the tool more than once.
    const step = new ToolStep(turn, config, `${callId}:${successCount + 1}`);
    runningStep = step;
    try {
      const result = await step.run(() =>
        runInScope(store.memory, step, () => proceed(withStepStore(store, step, config))),
      );
      successCount++;
      return result;
    } catch (error) {
      onError(error);
      throw error;
    } finally {
      runningStep = undefined;
    }
  };
}

/** Adds the session's new state to a tool's result, as an update of the agent's state. */
function withSession(result: ToolMessage | Command, state: SessionState): Command {
  if (ToolMessage.isInstance(result)) return new Command({ update: { messages: [result], [SESSION_FIELD]: state } });
  // A command to the parent graph is left alone, since that graph's state has no field for the session.
  if (result.graph !== undefined) return result;
  const { update, goto, resume } = result;
  const extended = Array.isArray(update) ? [...update, [SESSION_FIELD, state]] : { ...update, [SESSION_FIELD]: state };
  return new Command({ update: extended, goto, resume } as CommandParams);
}

/**
 * A middleware for `createAgent`. It gives the model the memory's tools, and holds those and the agent's own to what the
 * agent has read: a write over a value that it has not seen goes back to the model as a conflict.
 */
export function memoryMiddleware(store: NoclobberStore, options: MemoryMiddlewareOptions = {}): AgentMiddleware {
  if (typeof store?.memory?.session !== "function")
    throw invalidValue("invalid_option", "The store", "a NoclobberStore", store);
  checkOptions("memoryMiddleware()", options, { agent: NON_EMPTY_STRING, tools: BOOLEAN });
  const tools = options.tools === false ? [] : createToolDeclarations();
  const turns = new Turns(store.memory);

  return createMiddleware({
    name: "NoclobberMemory",
    stateSchema: STATE_SCHEMA,
    tools,

    async wrapModelCall(request, handler) {
      const message = await handler(request);
      turns.noteMessage(message);
      return message;
    },

    async wrapToolCall(request, handler) {
      if (store.transaction !== undefined)
        throw nestedTransactionError("An agent with the middleware was run in a transactional node.");
      const { toolCall, state } = request;
      const { metadata, configurable } = getConfig();
      const turn = turns.turnFor({
        messages: state.messages,
        state: state[SESSION_FIELD],
        agent: options.agent ?? (metadata?.lc_agent_name as string | undefined),
        checkpoint: JSON.stringify(configurable?.checkpoint_map),
      });
      const checksumBefore = turn.session.toJSON().checksum;
      const isMemoryTool = tools.some((tool) => tool === request.tool);
      const call = isMemoryTool ? { ...request, tool: createSessionTool(toolCall.name, turn.session) } : request;
      const toolErrors = new Set<unknown>();
      const around = runToolsAsSteps(store, turn, toolCall.id ?? "", (error) => toolErrors.add(error));

      const result = await aroundToolCalls(around, () => handler(call)).catch((thrown) => {
        let error = thrown;
        while (MiddlewareError.isInstance(error)) error = error.cause;
        if (!toolErrors.has(error) || isGraphBubbleUp(error) || request.runtime.signal?.aborted) throw thrown;
        // An agent normally shows a tool's error to the model, but stops doing so once any middleware wraps tool calls.
        // So this does it, in the same words.
        const content = `${error}\n Please fix your mistakes.`;
        return new ToolMessage({ name: toolCall.name, content, status: "error", tool_call_id: toolCall.id ?? "" });
      });
      const stateAfter = turn.session.toJSON();
      return stateAfter.checksum === checksumBefore ? result : withSession(result, stateAfter);
    },
  }) as AgentMiddleware;
}

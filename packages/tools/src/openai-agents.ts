// The tools for the OpenAI Agents SDK.
import { hasCode, invalidOption } from "@noclobber/errors";
import type { MemorySession } from "@noclobber/memory";
import { asSessionRunner } from "@noclobber/memory/internal";
import {
  type ToolOptions as Definition,
  type FunctionTool,
  type RunContext,
  type ToolInputParameters,
  tool,
  type UnknownContext,
} from "@openai/agents-core";
import type { BoundTool, SessionToolOptions, ToolOptions } from "./bound.js";
import * as bound from "./bound.js";

export type { SessionToolOptions, ToolOptions } from "./bound.js";

type CallDetails = Parameters<FunctionTool["invoke"]>[2];

/** For each session, how many model calls the run had made when the SDK last collected the agent's tools. */
const requestsAtListing = new WeakMap<MemorySession, number>();

/**
 * Makes a tool tell its session when a new turn of the model begins.
 *
 * The SDK does not tell a tool which turn it is in. It does collect the tools, by calling `isEnabled`, before each
 * model call and again when a paused run resumes. Only in the first case has the count of model calls risen by the time
 * that a tool is called. The count alone would not do, because an agent that runs as a tool raises it in the middle of
 * a turn.
 */
function trackTurns<Context, Parameters extends ToolInputParameters, Result>(
  session: MemorySession,
  sdkTool: FunctionTool<Context, Parameters, Result>,
): FunctionTool<Context, Parameters, Result> {
  // By default, the SDK tells the model only that a tool failed.
  asSessionRunner(session).hidesErrors = true;
  const { isEnabled, needsApproval } = sdkTool;
  sdkTool.isEnabled = (context, agent) => {
    requestsAtListing.set(session, context.usage.requests);
    return isEnabled(context, agent);
  };
  // The SDK asks this of every new call, before it runs the call or pauses for it.
  sdkTool.needsApproval = (context, args, callId) => {
    if (context.usage.requests > (requestsAtListing.get(session) ?? Number.POSITIVE_INFINITY)) session.beginTurn();
    requestsAtListing.delete(session);
    return needsApproval(context, args, callId);
  };
  return sdkTool;
}

function toSdkTools(tools: BoundTool[], session: MemorySession, options: ToolOptions): FunctionTool[] {
  const needsApproval = bound.createApprovalCheck(options);
  return tools.map((boundTool) => {
    const sdkTool = tool<ToolInputParameters>({
      name: boundTool.name,
      description: boundTool.description,
      parameters: { type: "object", properties: {}, required: [], ...boundTool.parameters, additionalProperties: true },
      // Strict mode has no way to say "any JSON".
      strict: false,
      needsApproval: (_context, args) => needsApproval(boundTool, args),
      execute: async (args, _context, details) => (await boundTool.call(args, { signal: details?.signal })).text,
    });
    // An agent's list of tools has the SDK's default type, which says nothing of each tool's parameters.
    return trackTurns(session, sdkTool) as FunctionTool;
  });
}

/** The memory's five tools, to pass as an agent's `tools`. A session belongs to one conversation. */
export function memoryTools(session: MemorySession, options: ToolOptions = {}): FunctionTool[] {
  return toSdkTools(bound.memoryTools(session), session, options);
}

/** The four tools for queues of tasks. The session's agent is the one that adds and claims. */
export function taskTools(session: MemorySession, options: ToolOptions = {}): FunctionTool[] {
  return toSdkTools(bound.taskTools(session), session, options);
}

/**
 * Takes the place of the SDK's `tool()`, for a tool of your own that uses the session. Each call becomes a step, so it
 * runs alone and keeps all of its writes or none. A conflict becomes its result.
 */
export function sessionTool<Parameters extends ToolInputParameters = undefined, Context = UnknownContext>(
  session: MemorySession,
  definition: Definition<Parameters, Context>,
  options: SessionToolOptions = {},
): FunctionTool<Context, Parameters, string> {
  const { maxAttempts } = bound.resolveSessionToolOptions(options);
  if (definition.outputSchema !== undefined)
    throw invalidOption(
      "The outputSchema of a sessionTool",
      "left out, since its result may be a conflict's text",
      definition.outputSchema,
    );
  const execute = definition.execute as (...args: unknown[]) => unknown;
  const runner = asSessionRunner(session);
  const asStep = (args: unknown, context?: RunContext<Context>, details?: CallDetails): Promise<unknown> => {
    const run = (): unknown => {
      const call = details?.toolCall;
      if (call && context?.isToolApproved({ toolName: call.name, callId: call.callId })) runner.markApproved();
      return execute(args, context, details);
    };
    return session.step(run, { maxAttempts, signal: details?.signal }).catch((error) => {
      if (!hasCode(error, "conflict")) throw error;
      runner.markShown(error);
      return error.message;
    });
  };
  const name = definition.name ?? execute.name;
  return trackTurns(session, tool<Parameters, Context>({ ...definition, name, execute: asStep }));
}

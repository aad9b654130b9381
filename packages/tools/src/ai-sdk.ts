// The tools for the AI SDK's `generateText`, `streamText` and agents.
import { invalidOption } from "@noclobber/errors";
import type { MemorySession } from "@noclobber/memory";
import { asSessionRunner } from "@noclobber/memory/internal";
import { type JSONSchema7, jsonSchema, type ModelMessage, type Tool } from "ai";
import type { BoundTool, SessionToolOptions, ToolOptions } from "./bound.js";
import * as bound from "./bound.js";

export type { SessionToolOptions, ToolOptions } from "./bound.js";

/** What the SDK tells a tool of its call. */
interface ToolCallInfo {
  readonly toolCallId: string;
  readonly messages?: readonly ModelMessage[];
  readonly abortSignal?: AbortSignal;
}

function toolResultIds({ role, content }: ModelMessage): string[] {
  return role === "tool" ? content.flatMap((part) => (part.type === "tool-result" ? [part.toolCallId] : [])) : [];
}

function requestsApproval({ role, content }: ModelMessage, toolCallId: string): boolean {
  if (role !== "assistant" || typeof content === "string") return false;
  return content.some((part) => part.type === "tool-approval-request" && part.toolCallId === toolCallId);
}

/** For a call that a human has just approved, the index of the message that asked. Otherwise -1. */
function findApprovalRequest({ toolCallId, messages = [] }: ToolCallInfo): number {
  const last = messages.at(-1);
  const isResumed = last?.role === "tool" && last.content.some(({ type }) => type === "tool-approval-response");
  return isResumed ? messages.findLastIndex((message) => requestsApproval(message, toolCallId)) : -1;
}

/**
 * Tells the session which turn of the model made this call. A turn is identified by the last tool results that the
 * model had been given.
 */
function markTurn(session: MemorySession, call: ToolCallInfo): void {
  const { messages = [] } = call;
  // A call that waited for approval gets the later messages too, with results that the model had not seen.
  const requestIndex = findApprovalRequest(call);
  const wasApproved = requestIndex !== -1;
  const history = wasApproved ? messages.slice(0, requestIndex) : messages;
  const results = history.map((message) => toolResultIds(message).sort().join());
  const lastResults = results.findLast((ids) => ids !== "") ?? "";
  // If the history was cut during the pause, nothing shows which turn the call is from.
  if (wasApproved && lastResults === "") return;
  // Some providers number each turn's calls from 0, so the same ids can end several turns. Their count tells those apart.
  const repeats = lastResults === "" ? 0 : results.filter((ids) => ids === lastResults).length;
  session.beginTurn(`${repeats}:${lastResults}`);
}

function toSdkTools(tools: BoundTool[], session: MemorySession, options: ToolOptions): Record<string, Tool> {
  const needsApproval = bound.createApprovalCheck(options);
  const convert = (tool: BoundTool): Tool => ({
    description: tool.description,
    inputSchema: jsonSchema(tool.parameters as JSONSchema7),
    // OpenAI's strict mode has no way to say "any JSON".
    strict: false,
    needsApproval: (args) => needsApproval(tool, args),
    async execute(args, call) {
      markTurn(session, call);
      return (await tool.call(args, { signal: call.abortSignal })).text;
    },
  });
  return Object.fromEntries(tools.map((tool) => [tool.name, convert(tool)]));
}

/** The memory's five tools, to pass as `tools`. A session belongs to one conversation. */
export function memoryTools(session: MemorySession, options: ToolOptions = {}): Record<string, Tool> {
  return toSdkTools(bound.memoryTools(session), session, options);
}

/** The four tools for queues of tasks. The session's agent is the one that adds and claims. */
export function taskTools(session: MemorySession, options: ToolOptions = {}): Record<string, Tool> {
  return toSdkTools(bound.taskTools(session), session, options);
}

/** A tool of your own that uses the session. Each call becomes a step, so it runs alone and keeps all of its writes or none. */
export function sessionTool<Own extends { execute?: unknown }>(
  session: MemorySession,
  tool: Own,
  options: SessionToolOptions = {},
): Own {
  const { maxAttempts } = bound.resolveSessionToolOptions(options);
  const runner = asSessionRunner(session);
  const { execute } = tool;
  if (typeof execute !== "function") throw invalidOption("A tool's execute", "a function", execute);
  return {
    ...tool,
    execute(args: unknown, call: ToolCallInfo) {
      markTurn(session, call);
      const run = async (): Promise<unknown> => {
        if (findApprovalRequest(call) !== -1) runner.markApproved();
        const output = await execute.call(tool, args, call);
        if (output?.[Symbol.asyncIterator] === undefined) return output;
        // A generator does its work as it is read, and that has to be inside the step. Its last value is its result.
        let last: unknown;
        for await (const value of output) last = value;
        return last;
      };
      return session.step(run, { maxAttempts, signal: call.abortSignal });
    },
  };
}

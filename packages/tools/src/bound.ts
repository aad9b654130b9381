// The tools of one session, in a form that any loop can use.
import { BOOLEAN, CALLBACK, checkOptions, type OptionRule, wholeNumberBetween } from "@noclobber/errors";
import type { MemorySession } from "@noclobber/memory";
import { asSessionRunner } from "@noclobber/memory/internal";
import { toParameterSchema } from "./arguments.js";
import { callTool, type ToolResult } from "./call.js";
import { MEMORY_TOOLS, TASK_TOOLS } from "./catalog.js";
import type { Tool } from "./tool.js";

/** A tool that is tied to a session. */
export interface BoundTool {
  readonly name: string;
  readonly description: string;
  /** A JSON Schema of its arguments. */
  readonly parameters: Record<string, unknown>;
  readonly isReadOnly: boolean;
  call(args: unknown, options?: { signal?: AbortSignal | undefined }): Promise<ToolResult>;
}

/** Options of a framework's tools. */
export interface ToolOptions {
  /** Whether a call that writes waits for a human. A function gets the tool's name and its unchecked arguments. */
  needsApproval?: boolean | ((name: string, args: unknown) => boolean | Promise<boolean>) | undefined;
}

/** Options of `sessionTool`. */
export interface SessionToolOptions {
  /**
   * How many times the tool may run for one call, if other agents keep changing what it read. Default 1: the model
   * then gets the conflict. Raise it for a tool that does nothing but use the memory.
   */
  maxAttempts?: number | undefined;
}

const ATTEMPTS = wholeNumberBetween(1, 2 ** 31 - 1);
const APPROVAL: OptionRule = {
  expected: "true, false or a function",
  accepts: (value) => BOOLEAN.accepts(value) || CALLBACK.accepts(value),
};

function bindToSession(tools: Readonly<Record<string, Tool>>, session: MemorySession): BoundTool[] {
  // This throws at once if the argument is not a session, and not at the first call of a tool.
  asSessionRunner(session);
  return Object.entries(tools).map(([name, tool]) => ({
    name,
    description: tool.description,
    parameters: toParameterSchema(tool.input),
    isReadOnly: tool.kind === "reads",
    call: (args, options) => callTool(tool, args, { session, signal: options?.signal }),
  }));
}

/** `memory_get`, `memory_list`, `memory_search`, `memory_commit` and `memory_history`, for a loop of your own. */
export function memoryTools(session: MemorySession): BoundTool[] {
  return bindToSession(MEMORY_TOOLS, session);
}

/** `tasks_add`, `tasks_claim`, `tasks_report` and `tasks_list`. The session's agent is the one that adds and claims. */
export function taskTools(session: MemorySession): BoundTool[] {
  return bindToSession(TASK_TOOLS, session);
}

/** Checks the options, and returns a function that says whether a call needs a human's approval. */
export function createApprovalCheck(options: ToolOptions): (tool: BoundTool, args: unknown) => Promise<boolean> {
  checkOptions("the tools", options, { needsApproval: APPROVAL });
  const { needsApproval = false } = options;
  return async ({ name, isReadOnly }, args) =>
    !isReadOnly && (typeof needsApproval === "function" ? needsApproval(name, args) : needsApproval);
}

/** Checks the options of `sessionTool`, and fills in their defaults. */
export function resolveSessionToolOptions(options: SessionToolOptions): { maxAttempts: number } {
  checkOptions("sessionTool()", options, { maxAttempts: ATTEMPTS });
  return { maxAttempts: options.maxAttempts ?? 1 };
}

// Runs a tool for a framework, which wants text for the model.
import { isNoclobberError } from "@noclobber/errors";
import type { MemorySession } from "@noclobber/memory";
import { asSessionRunner } from "@noclobber/memory/internal";
import { checkArguments, describeIssues } from "./arguments.js";
import type { Tool } from "./tool.js";

/** What to give the model for a call. */
export interface ToolResult {
  text: string;
  /** Whether the call was refused, as for a conflict or a bad argument. */
  isError: boolean;
}

/** A page counts each member twice, as MCP sends it, so this allows about 32 kB of text. */
const REPLY_LIMIT = { bytes: 64_000, isForModel: true };

/** Checks the arguments and runs the tool. An expected error is a result; any other, such as an abort, is thrown. */
export async function callTool(
  tool: Tool,
  args: unknown,
  { session, signal }: { session: MemorySession; signal?: AbortSignal | undefined },
): Promise<ToolResult> {
  const context = { session: asSessionRunner(session), signal, limit: REPLY_LIMIT, root: "" };
  const checked = checkArguments(tool.input, args);
  if (checked.issues !== undefined) return { text: describeIssues(checked.issues), isError: true };
  try {
    const { structured, notices = [], message, isError = false } = await tool.run(checked.value, context);
    return { text: message ?? [JSON.stringify(structured), ...notices].join("\n"), isError };
  } catch (error) {
    if (isNoclobberError(error)) return { text: error.message, isError: true };
    throw error;
  }
}

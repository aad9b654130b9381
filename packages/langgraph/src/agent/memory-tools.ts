// The memory's tools, as LangChain tools.
import { ToolMessage } from "@langchain/core/messages";
import type { RunnableConfig } from "@langchain/core/runnables";
import { type ClientTool, type DynamicStructuredTool, tool } from "@langchain/core/tools";
import type { LangGraphRunnableConfig } from "@langchain/langgraph";
import type { MemorySession } from "@noclobber/memory";
import { NoclobberError } from "@noclobber/memory/internal";
import { callTool, MEMORY_TOOLS, type Tool, toParameterSchema } from "@noclobber/tools/internal";
import { waitForCheckpoint } from "../task/checkpoints.js";
import { getCheckpointedTask, getToolCallId } from "../task/internals.js";

const DEFINITIONS: Readonly<Record<string, Tool>> = MEMORY_TOOLS;

function refuseCall(): never {
  throw new NoclobberError("invalid_option", "A memory tool needs a session, so only its middleware can call it.");
}

/**
 * The tools as the model is shown them. These cannot run: for each call, the middleware swaps in one from
 * `createSessionTool`.
 */
export function createToolDeclarations(): DynamicStructuredTool[] {
  return Object.entries(DEFINITIONS).map(([name, { description, input }]) =>
    tool(refuseCall, { name, description, schema: toParameterSchema(input) as { type: "object" } }),
  );
}

/**
 * Gives a commit an idempotency key from the task's id, unless the model gave one. LangGraph runs a task again after a
 * crash, and the commit must not be made twice.
 */
async function withIdempotencyKey(args: Record<string, unknown>, config: LangGraphRunnableConfig): Promise<unknown> {
  const task = getCheckpointedTask(config);
  if (task === undefined || args.idempotency_key) return args;
  await waitForCheckpoint(task, config.signal);
  return { ...args, idempotency_key: `langgraph:${task.id}:${getToolCallId(config)}` };
}

/**
 * A memory tool that runs in a session. It declares no schema and checks its arguments itself, so that a null counts as
 * left out, and a mistake is explained in words for the model.
 */
export function createSessionTool(name: string, session: MemorySession): ClientTool {
  const definition = DEFINITIONS[name] as Tool;
  const run = async (given: Record<string, unknown>, config: RunnableConfig): Promise<ToolMessage> => {
    const args = "idempotency_key" in definition.input.shape ? await withIdempotencyKey(given, config) : given;
    const { text, isError } = await callTool(definition, args, { session, signal: config.signal });
    const status = isError ? "error" : "success";
    return new ToolMessage({ name, content: text, status, tool_call_id: getToolCallId(config) ?? "" });
  };
  return tool(run, { name, description: definition.description, schema: { type: "object" } });
}

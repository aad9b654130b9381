// Gemini CLI's hook protocol. Its calls have no ids, and its subagents look just like their parent.
import { resolve } from "node:path";
import type { Call, GuardEvent, ShownContent } from "../events.js";
import { asFields, type Client, type Fields, optionalText, requiredText } from "./client.js";

/** The notice that comes before the lines of a partial read. It captures the number of the first line. */
const TRUNCATION_NOTICE =
  /^\s*IMPORTANT: The file content has been truncated\.\s+Status: Showing lines (\d+)-.*?--- FILE CONTENT \(truncated\) ---\n/s;

/** The call for a tool's name and input. `response` has `llmContent`, `returnDisplay` and `error`, once it has run. */
export function parseGeminiCall(tool: unknown, input: Fields, response: Fields, cwd: string): Call | undefined {
  const path = (): string => resolve(cwd, requiredText(input, "file_path"));
  const failed = response.error !== undefined;
  switch (tool) {
    case "read_file":
      return { kind: "read", path: path(), shown: failed ? { text: "" } : parseShownText(input, response.llmContent) };
    case "write_file": {
      const changes = [{ kind: "write", path: path(), text: requiredText(input, "content") }] as const;
      const replaced = optionalText(asFields(response.returnDisplay).originalContent);
      return { kind: "change", changes, rewritable: true, failed, replaced };
    }
    case "replace": {
      const before = requiredText(input, "old_string");
      const replacement = {
        before,
        after: requiredText(input, "new_string"),
        everywhere: input.allow_multiple === true,
      };
      return { kind: "change", changes: [{ kind: "edit", path: path(), replacements: [replacement] }], failed };
    }
    case "run_shell_command":
      return {
        kind: "command",
        command: requiredText(input, "command"),
        cwd: resolve(cwd, optionalText(input.dir_path) ?? ""),
        background: input.is_background === true,
        output: optionalText(response.llmContent)?.replace(/^(<untrusted_context>\n)?Output: /, ""),
      };
    default:
      return undefined;
  }
}

function parseShownText(input: Fields, content: unknown): ShownContent {
  if (typeof content !== "string") return {};
  const [notice, firstLine] = TRUNCATION_NOTICE.exec(content) ?? [];
  if (notice !== undefined) return { text: content.slice(notice.length), firstLine: Number(firstLine) };
  return { text: content, whole: input.start_line === undefined && input.end_line === undefined };
}

/** Stands in for a call's id. It leaves out the content, which a merge changes between the two hooks. */
function deriveCallId(call: Call): string {
  if (call.kind === "change") return call.changes.map(({ kind, path }) => `${kind} ${path}`).join();
  return call.kind === "command" ? call.command : call.path;
}

function parseEvent(payload: Fields): GuardEvent | undefined {
  const hook = requiredText(payload, "hook_event_name");
  const cwd = requiredText(payload, "cwd");
  const agent = { client: "gemini", session: requiredText(payload, "session_id") };
  if (hook === "AfterAgent" || hook === "SessionEnd") return { kind: "end", agent, cwd };
  if (hook !== "BeforeTool" && hook !== "AfterTool") return undefined;
  const call = parseGeminiCall(payload.tool_name, asFields(payload.tool_input), asFields(payload.tool_response), cwd);
  return call && { kind: hook === "BeforeTool" ? "before" : "after", agent, cwd, id: deriveCallId(call), call };
}

export const gemini: Client = {
  parseEvent,
  formatReply(payload, { refusal, merged, notice }) {
    if (refusal !== undefined) return { decision: "deny", reason: refusal };
    const hookEventName = payload.hook_event_name;
    if (merged !== undefined)
      return {
        hookSpecificOutput: { hookEventName, tool_input: { ...asFields(payload.tool_input), content: merged } },
      };
    // Before a call, Gemini passes no context to the model, but it shows a message to the user.
    if (hookEventName === "BeforeTool") return { systemMessage: notice };
    return { hookSpecificOutput: { hookEventName, additionalContext: notice } };
  },
};

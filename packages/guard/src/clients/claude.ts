// Claude Code's hook protocol.
import { resolve } from "node:path";
import type { Call, FileChange, GuardEvent, ShownContent } from "../events.js";
import {
  asFields,
  type Client,
  type Fields,
  formatHookOutput,
  optionalNumber,
  optionalText,
  parseCommonFields,
  requiredText,
} from "./client.js";

/** The start of the errors with which Claude Code itself rejects a stale or blind write. They do not name the file. */
const CLIENT_REJECTION = /File has been (unexpectedly )?modified|File has not been read yet/;
/** Only the start of a result is searched for that error, since the rest can quote the file. */
const REJECTION_PREFIX_CHARS = 200;

/** The call for a tool's name and input. `response` is its structured result, once there is one. */
export function parseClaudeCall(tool: unknown, input: Fields, response: Fields, cwd: string): Call | undefined {
  const path = (name = "file_path"): string => resolve(cwd, requiredText(input, name));
  const replaced = optionalText(response.originalFile);
  switch (tool) {
    case "Read":
      return { kind: "read", path: path(), shown: parseShownText(input, response) };
    case "Write": {
      const changes = [{ kind: "write", path: path(), text: requiredText(input, "content") }] as const;
      return { kind: "change", changes, rewritable: true, replaced };
    }
    case "Edit": {
      const before = requiredText(input, "old_string");
      const replacement = { before, after: requiredText(input, "new_string"), everywhere: input.replace_all === true };
      return { kind: "change", changes: [{ kind: "edit", path: path(), replacements: [replacement] }] };
    }
    case "NotebookEdit":
      return { kind: "change", changes: [{ kind: "edit", path: path("notebook_path"), replacements: [] }] };
    case "Bash": {
      const output = [response.stdout, response.stderr].map(optionalText).join("\n");
      return {
        kind: "command",
        command: requiredText(input, "command"),
        cwd,
        background: input.run_in_background === true,
        output,
      };
    }
    default:
      return undefined;
  }
}

function parseShownText(input: Fields, response: Fields): ShownContent {
  const { content, startLine, numLines, totalLines } = asFields(response.file);
  if (typeof content === "string")
    return { text: content, firstLine: optionalNumber(startLine), whole: startLine === 1 && numLines === totalLines };
  // The tool showed a picture or a notebook, or answered that the file is as the model last read it.
  const isWhole = response.type !== undefined && input.offset === undefined && input.limit === undefined;
  return isWhole ? {} : { text: "" };
}

/** The changes, among a turn's calls, that Claude Code itself rejected. No other hook fires for those. */
function findRejectedChanges(calls: unknown, cwd: string): FileChange[] {
  return (Array.isArray(calls) ? calls.map(asFields) : []).flatMap(({ tool_name, tool_input, tool_response }) => {
    if (tool_name !== "Write" && tool_name !== "Edit") return [];
    if (!CLIENT_REJECTION.test(JSON.stringify(tool_response ?? "").slice(0, REJECTION_PREFIX_CHARS))) return [];
    const call = parseClaudeCall(tool_name, asFields(tool_input), {}, cwd);
    return call?.kind === "change" ? call.changes : [];
  });
}

/** Cursor and Copilot also run the hooks in Claude Code's settings, with payloads and replies of their own. */
function isFromAnotherProgram(payload: Fields): boolean {
  return "cursor_version" in payload || "toolName" in payload || "path" in asFields(payload.tool_input);
}

function parseEvent(payload: Fields): GuardEvent | undefined {
  if (isFromAnotherProgram(payload)) return undefined;
  const { hook, cwd, agent, isEnd } = parseCommonFields(payload, "claude");
  if (isEnd) return { kind: "end", agent, cwd };
  const changes = hook === "PostToolBatch" ? findRejectedChanges(payload.tool_calls, cwd) : [];
  if (changes.length > 0) return { kind: "rejected", agent, cwd, changes };
  if (hook !== "PreToolUse" && hook !== "PostToolUse" && hook !== "PostToolUseFailure") return undefined;

  const failed = hook === "PostToolUseFailure";
  const response = failed ? { stdout: payload.error } : asFields(payload.tool_response);
  const call = parseClaudeCall(payload.tool_name, asFields(payload.tool_input), response, cwd);
  if (call === undefined) return undefined;
  const kind = hook === "PreToolUse" ? "before" : "after";
  const id = optionalText(payload.tool_use_id) ?? "";
  return { kind, agent, cwd, id, call: call.kind === "change" ? { ...call, failed } : call };
}

export const claude: Client = {
  parseEvent,
  formatReply(payload, decision) {
    // The rewritten input goes without "allow", which would skip the user's permission prompt.
    const updatedInput = { ...asFields(payload.tool_input), content: decision.merged };
    return formatHookOutput(payload, decision, decision.merged === undefined ? {} : { updatedInput });
  },
};

// Codex's hook protocol. Codex reads only through the shell, and writes with apply_patch.
import type { Call, GuardEvent } from "../events.js";
import { parsePatch } from "../patch.js";
import {
  asFields,
  type Client,
  type Fields,
  formatHookOutput,
  optionalText,
  parseCommonFields,
  requiredText,
} from "./client.js";

function parseCodexCall(payload: Fields, cwd: string): Call | undefined {
  const { tool_name: tool, tool_input: input } = payload;
  if ((tool !== "Bash" && tool !== "apply_patch") || payload.tool_target_is_remote === true) return undefined;
  const command = requiredText(asFields(input), "command");
  const output = optionalText(payload.tool_response);
  // A write is never rewritten, since Codex takes new input only together with a permission to run it.
  if (tool === "apply_patch")
    return { kind: "change", changes: parsePatch(command, cwd), failed: /^Exit code: [1-9]/.test(output ?? "") };
  // A patch that is run through the shell fires the hooks of apply_patch too, and no hook after the command.
  return /^\s*apply_patch\s/.test(command) ? undefined : { kind: "command", command, cwd, output };
}

function parseEvent(payload: Fields): GuardEvent | undefined {
  const { hook, cwd, agent, isEnd } = parseCommonFields(payload, "codex");
  if (isEnd) return { kind: "end", agent, cwd };
  const call = hook === "PreToolUse" || hook === "PostToolUse" ? parseCodexCall(payload, cwd) : undefined;
  const id = optionalText(payload.tool_use_id) ?? "";
  return call && { kind: hook === "PreToolUse" ? "before" : "after", agent, cwd, id, call };
}

export const codex: Client = {
  parseEvent,
  // The model's script can catch a denial and drop it, but the context always reaches the model.
  formatReply: (payload, decision) =>
    formatHookOutput(payload, { ...decision, notice: decision.notice ?? decision.refusal }),
};

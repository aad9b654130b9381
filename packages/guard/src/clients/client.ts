// What the four clients' files share. Payloads are untrusted JSON, so every field is checked as it is read.
import { NoclobberError } from "../errors.js";
import type { Agent, Decision, GuardEvent } from "../events.js";

export const CLIENT_NAMES = ["claude", "codex", "gemini", "opencode"] as const;
export type ClientName = (typeof CLIENT_NAMES)[number];

/** A JSON object whose fields have not been checked. */
export type Fields = Readonly<Record<string, unknown>>;

/** One client's hook protocol. */
export interface Client {
  /** The event in a hook's payload, or `undefined` for a hook or a tool that the guard has no use for. */
  parseEvent(payload: Fields): GuardEvent | undefined;
  /** What the hook prints for a decision that is not empty. */
  formatReply(payload: Fields, decision: Decision): object;
}

/** A value as an object. Anything else has no fields. */
export function asFields(value: unknown): Fields {
  return typeof value === "object" && value !== null ? (value as Fields) : {};
}

export function optionalText(value: unknown): string | undefined {
  return typeof value === "string" ? value : undefined;
}

export function optionalNumber(value: unknown): number | undefined {
  return typeof value === "number" ? value : undefined;
}

export function requiredText(fields: Fields, name: string): string {
  const value = fields[name];
  if (typeof value === "string") return value;
  throw new NoclobberError("invalid_payload", `The hook's payload has no text in ${name}.`);
}

/** Reads the fields that every payload of Claude Code and of Codex has. */
export function parseCommonFields(
  payload: Fields,
  client: ClientName,
): { hook: string; cwd: string; agent: Agent; isEnd: boolean } {
  const hook = requiredText(payload, "hook_event_name");
  const agent = { client, session: requiredText(payload, "session_id"), subagent: optionalText(payload.agent_id) };
  return {
    hook,
    cwd: requiredText(payload, "cwd"),
    agent,
    isEnd: ["Stop", "SubagentStop", "SessionEnd"].includes(hook),
  };
}

/** The reply that Claude Code and Codex both understand. */
export function formatHookOutput(payload: Fields, { refusal, notice }: Decision, extraFields: object = {}): object {
  const denial = refusal === undefined ? {} : { permissionDecision: "deny", permissionDecisionReason: refusal };
  return {
    hookSpecificOutput: {
      hookEventName: payload.hook_event_name,
      ...denial,
      additionalContext: notice,
      ...extraFields,
    },
  };
}

// Codex, which speaks OpenAI's Responses API.
import { randomUUID } from "node:crypto";
import {
  API_KEY,
  type Calls,
  type Client,
  encodeServerEvent,
  extractTexts,
  type Message,
  type ToolCall,
} from "./client.ts";
import { addFilePatch, updateFilePatch } from "./patch.ts";

/** This model calls each tool directly. The default ones call them from a script, with the `exec` tool. */
const DIRECT_MODEL = "gpt-5.5";

/** By default Codex goes back to the model after 10 seconds, and leaves a slow command running. */
const WAIT_FOR_END = { yield_time_ms: 30_000 };

/** A value as inline TOML, which is what `-c` takes. */
function toInlineToml(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(toInlineToml).join(",")}]`;
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  const fields = Object.entries(value).map(([key, field]) => `${JSON.stringify(key)}=${toInlineToml(field)}`);
  return `{${fields.join(",")}}`;
}

function quoteForShell(text: string): string {
  return /^[\w./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

function toolNames(tools): string[] {
  return tools.flatMap((tool) =>
    tool.type === "namespace" ? toolNames(tool.tools).map((name) => `${tool.name}.${name}`) : (tool.name ?? tool.type),
  );
}

function parseMessages(item): Message[] {
  if (item.type?.endsWith("_output")) return [{ role: "tool", text: extractTexts(item.output).join("\n") }];
  if (item.role === "assistant") return [];
  // One agent's message to another is passed on as the model sent it, in a field that is normally encrypted.
  const blocks = (item.content ?? []).map((block) => ({ text: block.text ?? block.encrypted_content }));
  return extractTexts(blocks).map((text) => ({ role: "user", text }));
}

function toCallItem({ id, name, namespace, input }: ToolCall & { id: string }) {
  if (typeof input === "string") return { type: "custom_tool_call", call_id: id, name, input };
  return { type: "function_call", call_id: id, name, namespace, arguments: JSON.stringify(input) };
}

/** A script that makes one call and shows the model its result, or one field of it. */
function script(tool: string, input: unknown, field = ""): ToolCall {
  return { name: "exec", input: `text((await tools.${tool}(${JSON.stringify(input)}))${field})` };
}

function calls(model: string | undefined): Calls {
  const isDirect = model === DIRECT_MODEL;
  const applyPatch = (input: string) => (isDirect ? { name: "apply_patch", input } : script("apply_patch", input));
  const shell = (cmd: string) =>
    isDirect
      ? { name: "exec_command", input: { cmd, ...WAIT_FOR_END } }
      : script("exec_command", { cmd, ...WAIT_FOR_END }, ".output");
  return {
    read: (path, lines) => shell(`${lines ? `sed -n ${lines.first},${lines.last}p` : "cat"} ${quoteForShell(path)}`),
    write: (path, text) => applyPatch(addFilePatch(path, text)),
    edit: (path, oldText, newText) => applyPatch(updateFilePatch(path, oldText, newText)),
    shell,
    mcp: (server, name, input) =>
      isDirect ? { namespace: `mcp__${server}`, name, input } : script(`mcp__${server}__${name}`, input),
    subagent: (message) => ({
      namespace: "collaboration",
      name: "spawn_agent",
      input: { message, task_name: message.replace(/\W/g, "_"), fork_turns: "none" },
    }),
  };
}

export const codex: Client = {
  offlineEnv: {},

  command({ url, prompt, project, cwd, model, settings, mcpServers = {}, trustHooks = true, args = [] }) {
    // A headless run cancels any MCP call that it would have asked the user about.
    const servers = Object.entries(mcpServers).map(([name, server]) => [
      `mcp_servers.${name}`,
      { ...server, default_tools_approval_mode: "approve" },
    ]);
    const config = {
      model_provider: "scripted",
      "model_providers.scripted": {
        name: "scripted",
        base_url: `${url}/v1`,
        wire_api: "responses",
        env_key: "MODEL_KEY",
      },
      "analytics.enabled": false,
      "feedback.enabled": false,
      check_for_update_on_startup: false,
      "features.plugins": false,
      "features.apps": false,
      // Otherwise the first turn lacks the tools of any MCP server that takes more than a second to start.
      mcp_optional_startup_grace_ms: 60_000,
      // This gives the direct model the same subagent tools as the default ones have.
      ...(model === DIRECT_MODEL && { "features.multi_agent_v2": true }),
      sandbox_mode: "workspace-write",
      ...Object.fromEntries(servers),
      ...settings,
    };
    return {
      args: [
        ...["exec", "--trust", "--skip-git-repo-check"],
        ...(trustHooks ? ["--dangerously-bypass-hook-trust"] : []),
        ...(cwd ? ["--add-dir", project] : []),
        ...(model ? ["--model", model] : []),
        ...Object.entries(config).flatMap(([key, value]) => ["-c", `${key}=${toInlineToml(value)}`]),
        ...args,
        prompt,
      ],
      env: { MODEL_KEY: API_KEY },
    };
  },

  endpoint: /^\/v1\/responses$/,

  parse: ({ tools = [], input }) => ({
    tools: toolNames([...tools, ...input.flatMap((item) => item.tools ?? [])]),
    messages: input.flatMap(parseMessages),
  }),

  encode(reply) {
    const items =
      "text" in reply
        ? [{ type: "message", role: "assistant", content: [{ type: "output_text", text: reply.text }] }]
        : reply.calls.map(toCallItem);
    const response = { id: `resp_${randomUUID()}` };
    const events = [
      { type: "response.created", response },
      ...items.map((item) => ({ type: "response.output_item.done", item })),
      { type: "response.completed", response },
    ];
    return events.map(encodeServerEvent).join("");
  },

  calls,

  backgroundSubagents: {
    started: /"task_name"/g,
    ended: /^Message Type: FINAL_ANSWER$/gm,
    wait: { namespace: "collaboration", name: "wait_agent", input: {} },
  },
};

// Claude Code, which speaks Anthropic's Messages API.
import { randomUUID } from "node:crypto";
import { API_KEY, type Client, encodeServerEvent, extractTexts, type Message } from "./client.ts";

function parseMessages({ content }): Message[] {
  if (typeof content === "string") return [{ role: "user", text: content }];
  return content.flatMap((block) =>
    block.type === "tool_result"
      ? { role: "tool", text: extractTexts(block.content).join("\n") }
      : extractTexts([block]).map((text) => ({ role: "user", text })),
  );
}

export const claude: Client = {
  offlineEnv: { CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1" },

  command({ url, prompt, project, cwd, model, settings, mcpServers, args = [] }) {
    return {
      args: [
        ...["-p", prompt, "--permission-mode", "acceptEdits", "--allowedTools", "Read,Write,Edit,Bash"],
        ...(cwd ? ["--add-dir", project] : []),
        ...(model ? ["--model", model] : []),
        ...(mcpServers ? ["--mcp-config", JSON.stringify({ mcpServers })] : []),
        ...Object.keys(mcpServers ?? {}).flatMap((server) => ["--allowedTools", `mcp__${server}`]),
        ...(settings ? ["--settings", JSON.stringify(settings)] : []),
        ...args,
      ],
      env: { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: API_KEY },
    };
  },

  endpoint: /^\/v1\/messages(\?|$)/,

  parse: ({ tools = [], messages }) => ({
    tools: tools.map(({ name }) => name),
    messages: messages.filter(({ role }) => role !== "assistant").flatMap(parseMessages),
  }),

  encode(reply) {
    const blocks =
      "text" in reply
        ? [{ start: { type: "text", text: "" }, delta: { type: "text_delta", text: reply.text } }]
        : reply.calls.map(({ id, name, input }) => ({
            start: { type: "tool_use", id, name, input: {} },
            delta: { type: "input_json_delta", partial_json: JSON.stringify(input) },
          }));
    const usage = { input_tokens: 1, output_tokens: 1 };
    const message = { id: `msg_${randomUUID()}`, type: "message", role: "assistant", model: "scripted", content: [] };
    const events = [
      { type: "message_start", message: { ...message, usage } },
      ...blocks.flatMap(({ start, delta }, index) => [
        { type: "content_block_start", index, content_block: start },
        { type: "content_block_delta", index, delta },
        { type: "content_block_stop", index },
      ]),
      { type: "message_delta", delta: { stop_reason: "text" in reply ? "end_turn" : "tool_use" }, usage },
      { type: "message_stop" },
    ];
    return events.map(encodeServerEvent).join("");
  },

  calls: () => ({
    read: (file_path, lines) => ({
      name: "Read",
      input: { file_path, ...(lines && { offset: lines.first, limit: lines.last - lines.first + 1 }) },
    }),
    write: (file_path, content) => ({ name: "Write", input: { file_path, content } }),
    edit: (file_path, old_string, new_string) => ({ name: "Edit", input: { file_path, old_string, new_string } }),
    shell: (command) => ({ name: "Bash", input: { command } }),
    mcp: (server, tool, input) => ({ name: `mcp__${server}__${tool}`, input }),
    subagent: (prompt) => ({
      name: "Agent",
      input: { description: "A subtask", prompt, subagent_type: "general-purpose", run_in_background: false },
    }),
  }),
};

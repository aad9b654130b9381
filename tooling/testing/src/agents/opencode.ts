// opencode, with a provider that speaks OpenAI's Chat Completions API.
import { API_KEY, type Calls, type Client, encodeServerEvent, extractTexts, type McpServer } from "./client.ts";
import { addFilePatch, updateFilePatch } from "./patch.ts";

const localServer = ({ command, args = [], env }: McpServer) => ({
  type: "local",
  command: [command, ...args],
  environment: env,
});

const FILE_TOOLS: Pick<Calls, "write" | "edit"> = {
  write: (filePath, content) => ({ name: "write", input: { filePath, content } }),
  edit: (filePath, oldString, newString) => ({ name: "edit", input: { filePath, oldString, newString } }),
};

/** GPT models are offered `apply_patch` in place of `write` and `edit`. */
const PATCH_TOOLS: Pick<Calls, "write" | "edit"> = {
  write: (path, text) => ({ name: "apply_patch", input: { patchText: addFilePatch(path, text) } }),
  edit: (path, oldText, newText) => ({
    name: "apply_patch",
    input: { patchText: updateFilePatch(path, oldText, newText) },
  }),
};

export const opencode: Client = {
  offlineEnv: {
    OPENCODE_DISABLE_AUTOUPDATE: "1",
    OPENCODE_DISABLE_MODELS_FETCH: "1",
    OPENCODE_DISABLE_LSP_DOWNLOAD: "1",
    OPENCODE_DISABLE_DEFAULT_PLUGINS: "1",
    OPENCODE_DISABLE_SHARE: "1",
  },

  command({ url, prompt, model = "scripted", settings, mcpServers = {}, args = [] }) {
    const provider = {
      npm: "@ai-sdk/openai-compatible",
      options: { baseURL: `${url}/v1`, apiKey: API_KEY },
      models: { [model]: { tool_call: true } },
    };
    const config = {
      model: `loopback/${model}`,
      provider: { loopback: provider },
      enabled_providers: ["loopback"],
      mcp: Object.fromEntries(Object.entries(mcpServers).map(([name, server]) => [name, localServer(server)])),
      // A headless run ends where it would have asked the user.
      permission: { external_directory: "allow", doom_loop: "allow" },
      ...settings,
    };
    return { args: ["run", ...args, prompt], env: { OPENCODE_CONFIG_CONTENT: JSON.stringify(config) } };
  },

  endpoint: /^\/v1\/chat\/completions$/,

  parse: ({ tools = [], messages }) => ({
    tools: tools.map((tool) => tool.function.name),
    messages: messages
      .filter(({ role }) => role === "user" || role === "tool")
      .flatMap(({ role, content }) => extractTexts(content).map((text) => ({ role, text }))),
  }),

  encode(reply) {
    const toolCall = ({ id, name, input }, index) => ({
      index,
      id,
      type: "function",
      function: { name, arguments: JSON.stringify(input) },
    });
    const delta = "text" in reply ? { content: reply.text } : { tool_calls: reply.calls.map(toolCall) };
    return [
      encodeServerEvent({ choices: [{ index: 0, delta }] }),
      encodeServerEvent({ choices: [{ index: 0, delta: {}, finish_reason: "text" in reply ? "stop" : "tool_calls" }] }),
      "data: [DONE]\n\n",
    ].join("");
  },

  calls: (model) => ({
    read: (filePath, lines) => ({
      name: "read",
      input: { filePath, ...(lines && { offset: lines.first, limit: lines.last - lines.first + 1 }) },
    }),
    ...(model?.startsWith("gpt-5") ? PATCH_TOOLS : FILE_TOOLS),
    shell: (command) => ({ name: "bash", input: { command, description: "Runs a command" } }),
    mcp: (server, tool, input) => ({ name: `${server}_${tool}`, input }),
    subagent: (prompt) => ({ name: "task", input: { description: "A subtask", prompt, subagent_type: "general" } }),
  }),
};

// Gemini CLI, which speaks Google's generateContent API.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { applyEdits, modify } from "jsonc-parser";
import { write } from "../../index.ts";
import { API_KEY, type Client, encodeServerEvent, type Message } from "./client.ts";

const SETTINGS_FILE = ".gemini/settings.json";

const BASE_SETTINGS = {
  security: { auth: { selectedType: "gemini-api-key" } },
  privacy: { usageStatisticsEnabled: false },
  general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
  // A script may repeat a call on purpose.
  model: { disableLoopDetection: true },
};

/** Gemini takes no settings on its command line, so they join those in the home, one section's key at a time. */
function addSettings(home: string, settings: Record<string, unknown>): void {
  const path = join(home, SETTINGS_FILE);
  let text = existsSync(path) ? readFileSync(path, "utf8") : "{}";
  for (const [section, values] of Object.entries(settings)) {
    for (const [key, value] of Object.entries(values as object)) {
      text = applyEdits(text, modify(text, [section, key], value, {}));
    }
  }
  write(home, { [SETTINGS_FILE]: text });
}

function parseMessages({ text, functionResponse }): Message[] {
  if (!functionResponse) return text === undefined ? [] : [{ role: "user", text }];
  return [{ role: "tool", text: Object.values(functionResponse.response).join("\n") }];
}

export const gemini: Client = {
  offlineEnv: {
    GEMINI_CLI_TRUST_WORKSPACE: "true",
    // Otherwise it starts a second copy of itself with a larger heap, which doubles its start-up time.
    GEMINI_CLI_NO_RELAUNCH: "true",
  },

  prepareHome: (home) => addSettings(home, BASE_SETTINGS),

  command({ url, prompt, project, cwd, home, model = "gemini-2.5-pro", settings = {}, mcpServers, args = [] }) {
    addSettings(home, { ...(mcpServers && { mcpServers }), ...settings });
    return {
      args: [
        ...["--model", model, "--approval-mode", "yolo", "-p", prompt],
        ...(cwd ? ["--include-directories", project] : []),
        ...args,
      ],
      env: {
        GOOGLE_GEMINI_BASE_URL: url,
        GEMINI_API_KEY: API_KEY,
      },
    };
  },

  endpoint: /:streamGenerateContent/,

  parse: ({ tools = [], contents }) => ({
    tools: tools.flatMap(({ functionDeclarations = [] }) => functionDeclarations.map(({ name }) => name)),
    messages: contents.filter(({ role }) => role !== "model").flatMap(({ parts }) => parts.flatMap(parseMessages)),
  }),

  encode(reply) {
    const parts =
      "text" in reply
        ? [{ text: reply.text }]
        : reply.calls.map(({ id, name, input }) => ({ functionCall: { id, name, args: input } }));
    return encodeServerEvent({ candidates: [{ finishReason: "STOP", content: { role: "model", parts } }] });
  },

  calls: () => ({
    read: (file_path, lines) => ({
      name: "read_file",
      input: { file_path, ...(lines && { start_line: lines.first, end_line: lines.last }) },
    }),
    write: (file_path, content) => ({ name: "write_file", input: { file_path, content } }),
    edit: (file_path, old_string, new_string) => ({
      name: "replace",
      input: { file_path, old_string, new_string, instruction: "Replace the text." },
    }),
    shell: (command) => ({ name: "run_shell_command", input: { command } }),
    mcp: (server, tool, input) => ({ name: `mcp_${server}_${tool}`, input }),
    subagent: (prompt) => ({ name: "invoke_agent", input: { agent_name: "generalist", prompt } }),
  }),

  finishSubagent: (result) => ({ name: "complete_task", input: { result: { response: result } } }),
};

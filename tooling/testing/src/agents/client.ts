// What the harness needs to know about a coding client. Each of the four is one file that provides it.

export type ClientName = "claude" | "codex" | "gemini" | "opencode";

export interface McpServer {
  command: string;
  args?: string[];
  env?: Record<string, string>;
}

export interface AgentOptions {
  /** The folder that the agent works in. */
  project: string;
  /** A subfolder of the project to start the client in. */
  cwd?: string;
  /** The home folder. It is a fresh one unless given. */
  home?: string;
  /** Variables to add to the client's environment. `undefined` removes one. */
  env?: Record<string, string | undefined>;
  /** Arguments to add to the client's command line. */
  args?: string[];
  /** Settings in the client's own format, for this run. Gemini's are merged into the home's settings file. */
  settings?: Record<string, unknown>;
  /** MCP servers for this run, by name. Gemini's are merged into the home's settings file. */
  mcpServers?: Record<string, McpServer>;
  /** The model's name, which decides the tools that some clients offer. */
  model?: string;
  /** With `false`, Codex is not told to trust hooks, and so skips them. */
  trustHooks?: boolean;
}

/** A call as the model sends it. `input` is a string for Codex's free-form tools. */
export interface ToolCall {
  name: string;
  input: Record<string, unknown> | string;
  namespace?: string;
}

/** The first line is 1, and `last` is included. */
export interface LineRange {
  first: number;
  last: number;
}

/** How a client's model does each common thing. Paths are absolute. */
export interface Calls {
  read(path: string, lines?: LineRange): ToolCall;
  write(path: string, text: string): ToolCall;
  edit(path: string, oldText: string, newText: string): ToolCall;
  shell(command: string): ToolCall;
  mcp(server: string, tool: string, input: Record<string, unknown>): ToolCall;
  subagent(prompt: string): ToolCall;
}

/** A piece of text in a request that the model did not write itself. */
export interface Message {
  role: "user" | "tool";
  text: string;
}

export interface ModelRequest {
  /** The request's JSON, as the client sent it. */
  body: unknown;
  /** The names of the tools on offer. */
  tools: string[];
  /** The conversation so far, without the system prompt and the model's own turns. */
  messages: Message[];
}

/** The model either calls tools, or says something and so ends its run. */
export type Reply = { calls: (ToolCall & { id: string })[] } | { text: string };

export interface Launch extends AgentOptions {
  /** The scripted model's address, with no path. */
  url: string;
  prompt: string;
  home: string;
}

export interface Client {
  /** Variables that keep any command of the client's off the network. */
  offlineEnv: Record<string, string>;
  /** Writes the settings that keep it off the network, where no variable does. */
  prepareHome?(home: string): void;
  command(launch: Launch): { args: string[]; env: Record<string, string> };
  /** Matches the path that the client posts its conversation to. */
  endpoint: RegExp;
  // biome-ignore lint/suspicious/noExplicitAny: each client's JSON is its own, and no vendor calls it stable
  parse(body: any): Omit<ModelRequest, "body">;
  /** The reply as server-sent events. */
  encode(reply: Reply): string;
  calls(model: string | undefined): Calls;
  /** For a client whose subagents do not block their parent. */
  backgroundSubagents?: {
    /** Matches once in the parent's next request for each subagent that was started. */
    started: RegExp;
    /** Matches once in what the parent is sent for each subagent that has ended. */
    ended: RegExp;
    /** The call with which the parent waits for a subagent to end. */
    wait: ToolCall;
  };
  /** For a client whose subagents end with a call and not with text. */
  finishSubagent?(report: string): ToolCall;
}

export const API_KEY = "not-a-real-key";

/** One server-sent event, which is named after its `type` if it has one. */
export function encodeServerEvent(data: { type?: string; [field: string]: unknown }): string {
  return `${data.type ? `event: ${data.type}\n` : ""}data: ${JSON.stringify(data)}\n\n`;
}

/** The texts in a message's content, which is either a string or a list of blocks. */
export function extractTexts(content: string | { text?: string }[] | undefined): string[] {
  if (typeof content === "string") return [content];
  return (content ?? []).flatMap((block) => block.text ?? []);
}

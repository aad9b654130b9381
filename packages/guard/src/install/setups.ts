// Where each client keeps its hooks, and which of them the guard needs.
import { homedir } from "node:os";
import { join } from "node:path";
import type { ClientName } from "../clients/client.js";

type Variables = NodeJS.ProcessEnv;

export interface ClientSetup {
  readonly title: string;
  /** The client's folder for this user. */
  userFolder(env: Variables): string;
  /** The file in `userFolder` that holds hooks for every project. */
  readonly userFile: string;
  /** The file in a project that holds its hooks. With none, a project's hooks go in the user's file. */
  readonly projectFile: string | undefined;
  /** The tools to match for each event. opencode has no events here, since it loads a plugin. */
  readonly events: Readonly<Record<string, string | undefined>>;
  /** How long the client waits for a hook, in its own unit. */
  readonly timeout: number;
  /** What makes the client refuse or ignore a settings file. */
  readonly rejects: readonly ("comments" | "a byte order mark")[];
  /** What the user still has to do. */
  readonly nextStep: string;
}

function home(env: Variables): string {
  return env.HOME || homedir();
}

export const CLIENT_SETUPS: Readonly<Record<ClientName, ClientSetup>> = {
  claude: {
    title: "Claude Code",
    userFolder: (env) => env.CLAUDE_CONFIG_DIR || join(home(env), ".claude"),
    userFile: "settings.json",
    // Unlike settings.json, this one applies when Claude Code starts in a subfolder, and is not meant to be committed.
    projectFile: ".claude/settings.local.json",
    events: {
      PreToolUse: "Write|Edit|NotebookEdit|Bash",
      PostToolUse: "Read|Write|Edit|NotebookEdit|Bash",
      PostToolUseFailure: "Write|Edit|NotebookEdit|Bash",
      PostToolBatch: undefined,
      Stop: undefined,
      SubagentStop: undefined,
      SessionEnd: undefined,
    },
    timeout: 30,
    rejects: ["comments"],
    nextStep: "Restart Claude Code, and trust the folder if it asks.",
  },
  codex: {
    title: "Codex",
    userFolder: (env) => env.CODEX_HOME || join(home(env), ".codex"),
    userFile: "hooks.json",
    projectFile: ".codex/hooks.json",
    events: {
      PreToolUse: "Bash|apply_patch",
      PostToolUse: "Bash|apply_patch",
      Stop: undefined,
      SubagentStop: undefined,
    },
    timeout: 30,
    rejects: ["comments", "a byte order mark"],
    nextStep:
      "Restart Codex, trust the folder, then run /hooks and trust these hooks. Until you do, Codex skips them without a word.",
  },
  gemini: {
    title: "Gemini CLI",
    userFolder: (env) => join(env.GEMINI_CLI_HOME || home(env), ".gemini"),
    userFile: "settings.json",
    // Gemini does not read a project's settings when it starts in a subfolder.
    projectFile: undefined,
    events: {
      BeforeTool: "write_file|replace|run_shell_command",
      AfterTool: "read_file|write_file|replace|run_shell_command",
      AfterAgent: undefined,
      SessionEnd: undefined,
    },
    timeout: 30_000,
    rejects: ["a byte order mark"],
    nextStep: "Restart Gemini CLI, and trust the folder if it asks.",
  },
  opencode: {
    title: "opencode",
    userFolder: (env) => join(env.XDG_CONFIG_HOME || join(home(env), ".config"), "opencode"),
    userFile: "plugins/noclobber.js",
    projectFile: ".opencode/plugins/noclobber.js",
    events: {},
    timeout: 30_000,
    rejects: [],
    nextStep: "Restart opencode.",
  },
};

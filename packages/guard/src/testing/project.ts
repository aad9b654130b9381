// Agents for tests. Each sends its client's real payloads to the hooks, in process, and does what the client would.
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { scratchFolder, write } from "@noclobber-tooling/testing";
import { defaultParts } from "../hooks/context.js";
import { runHook } from "../hooks/hook.js";

const GIT_ENV = {
  GIT_AUTHOR_NAME: "test",
  GIT_AUTHOR_EMAIL: "test@example.com",
  GIT_COMMITTER_NAME: "test",
  GIT_COMMITTER_EMAIL: "test@example.com",
  GIT_CONFIG_NOSYSTEM: "1",
};

/** A clock that moves only when the guard waits, or the test says so. */
export function manualClock() {
  let time = Date.now();
  return {
    now: () => time,
    advance(milliseconds) {
      time += milliseconds;
    },
    async sleep(milliseconds) {
      time += Math.max(milliseconds, 200);
    },
  };
}

/** A project whose files are committed, unless `git` is false, with a home folder and a store of its own. */
export function createProject(files = {}, { git = true, name = "project", ...parts } = {}) {
  const scratch = realpathSync(scratchFolder());
  const root = join(write(scratch, { [`${name}/`]: "", "home/": "" }), name);
  const home = join(scratch, "home");
  const env = { PATH: process.env.PATH, HOME: home, ...GIT_ENV };
  const store = join(home, ".local/state/noclobber/guard");
  const project = {
    root,
    home,
    env,
    store,
    parts: { ...defaultParts(store), ...parts },
    sh: (command) => execFileSync("bash", ["-c", command], { cwd: root, env, encoding: "utf8" }),
    text: (path) => (existsSync(resolve(root, path)) ? readFileSync(resolve(root, path), "utf8") : null),
    /** Saves files as a person in an editor would, with no hook. */
    save: (changes) => write(root, changes),
    agent: (session, client = "claude", subagent = undefined) => createAgent(project, client, session, subagent),
  };
  write(root, files);
  if (git) project.sh("git init -q -b main && git add -A && git commit -q --allow-empty -m start");
  return project;
}

const prefixed = (prefix, text) => text.replace(/^(?=.*\n)/gm, prefix);
const patchCall = (body) => ["apply_patch", { command: `*** Begin Patch\n${body}*** End Patch\n` }];

/** For each client: its tools' names and inputs, and the responses that the hook after a call gets. */
const TOOLS = {
  claude: {
    read: (path, { first, last }) => ["Read", { file_path: path, offset: first, limit: last && last - first + 1 }],
    shown: (lines, first, total) => ({
      type: "text",
      file: { content: lines.join("\n"), startLine: first, numLines: lines.length, totalLines: total },
    }),
    write: (path, content) => ["Write", { file_path: path, content }],
    edit: (path, before, after) => ["Edit", { file_path: path, old_string: before, new_string: after }],
    shell: (command) => ["Bash", { command }],
    output: (stdout) => ({ stdout, stderr: "" }),
  },
  codex: {
    write: (path, content) => patchCall(`*** Add File: ${path}\n${prefixed("+", content)}`),
    edit: (path, before, after) =>
      patchCall(`*** Update File: ${path}\n@@\n${prefixed("-", before)}${prefixed("+", after)}`),
    shell: (command) => ["Bash", { command }],
    output: (stdout) => stdout,
  },
  gemini: {
    read: (path, { first, last }) => ["read_file", { file_path: path, start_line: first, end_line: last }],
    shown: (lines, first, total) => ({
      llmContent:
        (lines.length === total
          ? ""
          : `\nIMPORTANT: The file content has been truncated.\nStatus: Showing lines ${first}-${first + lines.length - 1} of ${total} total lines.\n\n--- FILE CONTENT (truncated) ---\n`) +
        lines.join("\n"),
    }),
    write: (path, content) => ["write_file", { file_path: path, content }],
    edit: (path, before, after) => ["replace", { file_path: path, old_string: before, new_string: after }],
    shell: (command) => ["run_shell_command", { command }],
    output: (stdout) => ({ llmContent: `<untrusted_context>\nOutput: ${stdout.trim()}\n</untrusted_context>` }),
  },
  opencode: {
    read: (path, { first, last }) => ["read", { filePath: path, offset: first, limit: last && last - first + 1 }],
    shown(lines, first, total) {
      const numbered = lines.map((line, index) => `${first + index}: ${line}`).slice(0, total - first);
      const end = first + lines.length > total ? `(End of file - total ${total - 1} lines)` : "(Showing some lines)";
      return { output: `<content>\n${numbered.join("\n")}\n\n${end}\n</content>` };
    },
    write: (path, content) => ["write", { filePath: path, content }],
    edit: (path, before, after) => ["edit", { filePath: path, oldString: before, newString: after }],
    shell: (command) => ["bash", { command }],
    output: (output) => ({ output }),
  },
};

let calls = 0;

function createAgent(project, client, session, subagent) {
  const tools = TOOLS[client];
  const common = { session_id: session, agent_id: subagent, cwd: project.root };

  function createPayload(phase, id, tool, input, response) {
    if (client === "opencode") {
      const call = { tool, sessionID: session, callID: id };
      const hookArguments =
        phase === "before"
          ? { input: call, output: { args: input } }
          : { input: { ...call, args: input }, output: response };
      return { hook: `tool.execute.${phase}`, directory: project.root, ...hookArguments };
    }
    const names =
      client === "gemini"
        ? { before: "BeforeTool", after: "AfterTool" }
        : { before: "PreToolUse", after: "PostToolUse" };
    return {
      ...common,
      hook_event_name: names[phase],
      tool_name: tool,
      tool_input: input,
      tool_response: response,
      tool_use_id: id,
    };
  }

  async function send(payload) {
    const reply = JSON.parse((await runHook(client, JSON.stringify(payload), project.parts)) || "{}");
    const specific = reply.hookSpecificOutput ?? {};
    return {
      refusal: reply.refusal ?? reply.reason ?? specific.permissionDecisionReason,
      merged: reply.merged ?? (specific.updatedInput ?? specific.tool_input)?.content,
      notice: reply.notice ?? reply.systemMessage ?? specific.additionalContext,
    };
  }

  /** Runs the hook before a call. The test then runs the tool with `act`, and the hook after it with `report`. */
  async function begin([tool, input], perform) {
    const id = `call-${++calls}`;
    const before = await send(createPayload("before", id, tool, input));
    let response = {};
    const step = {
      ...before,
      act(merged = before.merged) {
        response = perform(merged) ?? {};
      },
      report: () => send(createPayload("after", id, tool, input, response)),
      async finish() {
        if (before.refusal !== undefined) return { refused: true, told: before.refusal };
        step.act();
        const after = await step.report();
        return { refused: false, told: [before.notice, after.notice].filter(Boolean).join("\n") };
      },
    };
    return step;
  }

  const pathOf = (name) => resolve(project.root, name);
  const start = {
    write: (name, text) =>
      begin(tools.write(pathOf(name), text), (merged) => {
        mkdirSync(dirname(pathOf(name)), { recursive: true });
        writeFileSync(pathOf(name), merged ?? text);
      }),
    edit: (name, before, after) =>
      begin(tools.edit(pathOf(name), before, after), () =>
        writeFileSync(
          pathOf(name),
          project.text(name).replace(before, () => after),
        ),
      ),
    shell: (command) =>
      begin(tools.shell(command), () => {
        const { stdout, stderr } = spawnSync("bash", ["-c", command], {
          cwd: project.root,
          env: project.env,
          encoding: "utf8",
        });
        return tools.output(stdout + stderr);
      }),
  };
  const agent = {
    start,
    send,
    write: async (...args) => (await start.write(...args)).finish(),
    edit: async (...args) => (await start.edit(...args)).finish(),
    shell: async (...args) => (await start.shell(...args)).finish(),
    call: async (tool, input, perform = () => {}) => (await begin([tool, input], perform)).finish(),
    async read(name, range = {}) {
      const { first = 1, last } = range;
      if (client === "codex") return agent.shell(last ? `sed -n ${first},${last}p '${name}'` : `cat '${name}'`);
      const lines = project.text(name).split("\n");
      return agent.call(...tools.read(pathOf(name), range), () =>
        tools.shown(lines.slice(first - 1, last), first, lines.length),
      );
    },
    end: () =>
      send(
        client === "opencode"
          ? {
              hook: "event",
              directory: project.root,
              input: { event: { type: "session.idle", properties: { sessionID: session } } },
            }
          : { ...common, hook_event_name: "SessionEnd" },
      ),
  };
  return agent;
}

export const numberedLines = (count) => Array.from({ length: count }, (_, index) => `line ${index + 1}\n`).join("");
export const SILENT = { refused: false, told: "" };

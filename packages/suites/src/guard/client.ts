// A simulated Claude Code. It sends the real client's payloads to a hook, and runs each tool on the real disk.
// It has none of Claude Code's own checks for stale writes, so whatever survives is the guard's doing.
import { spawnSync } from "node:child_process";
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { commandEnvironment, type Project } from "./project.js";

export interface Payload {
  readonly hook_event_name: "PreToolUse" | "PostToolUse";
  readonly cwd: string;
  readonly session_id: string;
  readonly agent_id?: string | undefined;
  readonly tool_use_id: string;
  readonly tool_name: "Read" | "Write" | "Edit" | "Bash";
  readonly tool_input: Readonly<Record<string, string | number | undefined>>;
  readonly tool_response?: object;
}

/** Answers with what the hook printed. A hook that died printed nothing, so its call goes through, as in real clients. */
export type Hook = (payload: Payload) => Promise<string>;

export interface Reply {
  readonly refusal: string | undefined;
  readonly merged: string | undefined;
  readonly notice: string | undefined;
}

export interface Outcome {
  readonly refused: boolean;
  readonly merged: boolean;
  /** All that the hooks told the model. */
  readonly messages: string;
}

export interface ClientOptions {
  readonly project: Project;
  readonly session: string;
  readonly subagent?: string | undefined;
  readonly hook: Hook;
  /** Runs a tool. A scheduler puts its points around it, and an oracle looks at the disk. */
  readonly runTool?: (tool: Payload["tool_name"], effect: () => void) => Promise<void>;
}

export function parseReply(printed: string): Reply {
  const { hookSpecificOutput: output = {}, systemMessage } = JSON.parse(printed || "{}");
  return {
    refusal: output.permissionDecisionReason,
    merged: output.updatedInput?.content,
    notice: output.additionalContext ?? systemMessage,
  };
}

/** The Read tool's result for the first `limit` lines of a file, or for all of it. */
export function readResponse(path: string, limit?: number): { type: "text"; file: { content: string } } {
  const lines = readFileSync(path, "utf8").split("\n");
  const shown = lines.slice(0, limit);
  const file = { content: shown.join("\n"), startLine: 1, numLines: shown.length, totalLines: lines.length };
  return { type: "text", file };
}

/** The ids in a message that `noclobber guard restore` takes. */
export function findCopyIds(messages: string): string[] {
  return messages.match(/(?<=noclobber guard restore )[0-9a-f]{10}/g) ?? [];
}

export class SimulatedClient {
  readonly #options: ClientOptions;
  #calls = 0;

  constructor(options: ClientOptions) {
    this.#options = options;
  }

  async read(path: string, limit?: number): Promise<string> {
    let text = "";
    await this.#call("Read", { file_path: path, limit }, () => {
      const response = readResponse(path, limit);
      text = response.file.content;
      return response;
    });
    return text;
  }

  write(path: string, content: string): Promise<Outcome> {
    return this.#call("Write", { file_path: path, content }, (merged) => {
      const originalFile = readFileSync(path, "utf8");
      // Two writes in place at one instant would tear each other's lines, which no hook can repair.
      const temporary = join(this.#options.project.scratch, `draft-${process.pid}`);
      writeFileSync(temporary, merged ?? content);
      renameSync(temporary, path);
      return { type: "update", originalFile };
    });
  }

  edit(path: string, before: string, after: string): Promise<Outcome> {
    return this.#call("Edit", { file_path: path, old_string: before, new_string: after }, () => {
      const originalFile = readFileSync(path, "utf8");
      writeFileSync(path, originalFile.replace(before, after));
      return { originalFile };
    });
  }

  async run(command: string): Promise<Outcome & { readonly output: string }> {
    const { project } = this.#options;
    let output = "";
    const outcome = await this.#call("Bash", { command }, () => {
      const options = { cwd: project.root, env: commandEnvironment(project), encoding: "utf8" } as const;
      const { stdout, stderr } = spawnSync("sh", ["-c", command], options);
      output = stdout;
      return { stdout, stderr };
    });
    return { ...outcome, output };
  }

  async #call(
    tool: Payload["tool_name"],
    input: Payload["tool_input"],
    perform: (merged: string | undefined) => object,
  ): Promise<Outcome> {
    const { project, session, subagent, hook, runTool = async (_tool, effect) => effect() } = this.#options;
    const call = {
      cwd: project.root,
      session_id: session,
      agent_id: subagent,
      tool_use_id: `${subagent ?? session}-${++this.#calls}`,
      tool_name: tool,
    };
    // No hook is installed before a read.
    const before = parseReply(
      tool === "Read" ? "" : await hook({ ...call, hook_event_name: "PreToolUse", tool_input: input }),
    );
    if (before.refusal !== undefined) return { refused: true, merged: false, messages: before.refusal };

    let response = {};
    await runTool(tool, () => {
      response = perform(before.merged);
    });
    const merged = before.merged !== undefined;
    const finalInput = merged ? { ...input, content: before.merged } : input;
    const after = parseReply(
      await hook({ ...call, hook_event_name: "PostToolUse", tool_input: finalInput, tool_response: response }),
    );
    return { refused: false, merged, messages: [before.notice, after.notice].filter(Boolean).join("\n") };
  }
}

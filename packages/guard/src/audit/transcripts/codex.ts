// Codex's transcripts, which it calls rollouts. A subagent has one of its own.
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { shellQuote } from "@noclobber/text";
import { asFields, type Fields, optionalNumber, optionalText } from "../../clients/client.js";
import type { Agent, Call, FileChange } from "../../events.js";
import { CLIENT_SETUPS } from "../../install/setups.js";
import { parsePatch } from "../../patch.js";
import type { CallStep, PositionedReplacement, Step, Transcript, TranscriptSearch } from "../steps.js";
import { findTranscriptFiles, parseRecord, parseTime, readRecords, textOfContent } from "./records.js";
import { guessUnknownEdit } from "./tools.js";

/** A fork starts with a copy of its parent's records, all stamped with the time of the fork. */
const COPYING_TIME_MS = 1000;
/** How a result starts when the user, a hook or the sandbox stopped the call, or a patch did not match. */
const NOT_RUN = /^.{0,80}(rejected|refused|blocked|denied|verification failed)/;
const SHELL_TOOLS = new Set(["shell", "shell_command", "exec_command", "container.exec"]);

export function codexFolder(env: NodeJS.ProcessEnv): string {
  return join(CLIENT_SETUPS.codex.userFolder(env), "sessions");
}

export function findCodexTranscripts(search: TranscriptSearch): Transcript[] {
  const folders = [codexFolder(search.env), join(CLIENT_SETUPS.codex.userFolder(search.env), "archived_sessions")];
  return folders.flatMap((folder) =>
    findTranscriptFiles(folder, /\.jsonl(\.zst)?$/, search, (path) => {
      if (path.endsWith(".zst") && existsSync(path.slice(0, -".zst".length))) return undefined;
      const [first] = readRecords(path);
      const meta = asFields(first?.payload);
      const cwd = optionalText(meta.cwd);
      if (cwd === undefined) throw new Error("its first line does not say which folder it is about");
      const startedAt = parseTime(first?.timestamp) ?? 0;
      const agent = { client: "codex", session: optionalText(meta.id) ?? path };
      const steps = (onBytes: (bytes: number) => void): Iterable<Step> =>
        new RolloutReader(agent, meta, cwd, startedAt).readSteps(readRecords(path, onBytes));
      return { client: "codex", cwd, startedAt, steps };
    }),
  );
}

class RolloutReader {
  readonly #agent: Agent;
  readonly #isFork: boolean;
  /** Whether every command and patch has an event of its own. Older rollouts have only the model's calls. */
  readonly #hasItems: boolean;
  readonly #startedAt: number;
  readonly #pending = new Map<string, { request: Fields; startedAt: number }>();
  /** The ids of the calls that had an event of their own, so that their results are not read as a second call. */
  readonly #reported = new Set<string>();
  #cwd: string;
  #at: number;
  #turn: string;

  constructor(agent: Agent, meta: Fields, cwd: string, startedAt: number) {
    this.#agent = agent;
    const spawn = asFields(asFields(asFields(meta.source).subagent).thread_spawn);
    this.#isFork = typeof (meta.forked_from_id ?? spawn.forked_from_id) === "string";
    this.#hasItems = meta.history_mode === "paginated";
    this.#turn = optionalText(meta.forked_from_id) ?? agent.session;
    this.#cwd = cwd;
    this.#startedAt = startedAt;
    this.#at = startedAt;
  }

  *readSteps(records: Iterable<Fields | undefined>): Generator<Step> {
    if (this.#isFork) yield { kind: "gap", cause: "history", agent: this.#agent, at: this.#at };
    for (const record of records) {
      if (record === undefined) yield { kind: "gap", cause: "damage", agent: this.#agent, at: this.#at };
      else yield* this.#read(record);
    }
    for (const [id, { request, startedAt }] of this.#pending) {
      const call = this.#requestedCall(request, "");
      if (call) yield { ...this.#callStep(id, call, {}), startedAt, uncertain: true };
    }
  }

  #read(record: Fields): Step[] {
    const payload = asFields(record.payload);
    this.#at = parseTime(record.timestamp) ?? this.#at;
    this.#turn = optionalText(payload.turn_id) ?? this.#turn;
    if (record.type === "turn_context") this.#cwd = optionalText(payload.cwd) ?? this.#cwd;
    const id = optionalText(payload.call_id) ?? "";
    switch (payload.type) {
      case "item_completed":
        return this.#readItem(asFields(payload.item), payload);
      case "patch_apply_end":
        return this.#readItem(
          { ...payload, type: "FileChange", id, status: payload.success ? "completed" : "failed" },
          {},
        );
      case "exec_command_end":
        return this.#readItem({ ...payload, type: "CommandExecution", id }, {});
      case "user_message":
        return [this.#shownStep(optionalText(payload.message) ?? "")];
      case "function_call":
      case "custom_tool_call":
        if (!this.#hasItems) this.#pending.set(id, { request: payload, startedAt: this.#at });
        return [];
      case "function_call_output":
      case "custom_tool_call_output":
        return this.#hasItems ? [] : this.#readResult(id, textOfContent(payload.output));
      default:
        return [];
    }
  }

  #shownStep(text: string): Step {
    return { kind: "shown", agent: this.#agent, at: this.#at, text };
  }

  #callStep(id: string, call: Call, event: Fields): CallStep {
    const thread = optionalText(event.thread_id) ?? this.#agent.session;
    const startedAt = optionalNumber(event.started_at_ms);
    const isCopied = (startedAt ?? this.#at - COPYING_TIME_MS) < this.#startedAt;
    return {
      kind: "call",
      agent: this.#agent,
      at: this.#at,
      startedAt: startedAt ?? this.#at,
      id: `${this.#turn} ${id}`,
      inherited: this.#isFork && (thread !== this.#agent.session || isCopied),
      call,
    };
  }

  #readItem(item: Fields, event: Fields): Step[] {
    const id = optionalText(item.id) ?? "";
    if (item.type === "UserMessage") return [this.#shownStep(textOfContent(item.content))];
    if (item.type === "McpToolCall") {
      const edit = guessUnknownEdit(item.tool, asFields(item.arguments), this.#cwd);
      return [edit ? this.#callStep(id, edit, event) : this.#shownStep(textOfContent(asFields(item.result).content))];
    }
    if (item.type !== "CommandExecution" && item.type !== "FileChange") return [];
    if (this.#pending.delete(id)) this.#reported.add(id);
    if (item.status === "declined") return [];
    if (item.type === "CommandExecution") {
      const output = optionalText(item.aggregated_output);
      const call = {
        kind: "command",
        command: parseCommand(item.command),
        cwd: this.#resolveFolder(item.cwd),
        output,
      } as const;
      return [{ ...this.#callStep(id, call, event), uncertain: item.exit_code !== 0 }];
    }
    return Object.entries(asFields(item.changes)).map(([name, value]) => {
      const change = asFields(value);
      const changes = parseFileChange(resolve(this.#cwd, name), change, this.#cwd);
      return {
        ...this.#callStep(`${id} ${name}`, { kind: "change", changes }, event),
        uncertain: item.status === "failed",
        before: change.type === "delete" ? optionalText(change.content) : undefined,
      };
    });
  }

  #resolveFolder(folder: unknown): string {
    const text = optionalText(folder) ?? "";
    return text.startsWith("file:///") ? fileURLToPath(text) : resolve(this.#cwd, text);
  }

  #readResult(id: string, text: string): Step[] {
    const { request, startedAt = this.#at } = this.#pending.get(id) ?? {};
    this.#pending.delete(id);
    if (this.#reported.delete(id)) return [];
    if (request?.name === "exec")
      return [this.#shownStep(text), { kind: "gap", cause: "script", agent: this.#agent, at: this.#at }];
    const { output, exitCode } = parseResult(text);
    const call = request && this.#requestedCall(request, output);
    if (!call) return [this.#shownStep(output)];
    const step = { ...this.#callStep(id, call, {}), startedAt };
    if (exitCode === undefined && NOT_RUN.test(text)) return [];
    if (call.kind === "command") return [{ ...step, uncertain: exitCode !== 0 }];
    return exitCode ? [] : [{ ...step, uncertain: !/^Success\b/m.test(output) }];
  }

  #requestedCall(request: Fields, output: string): Call | undefined {
    const input = parseRecord(optionalText(request.arguments) ?? "{}") ?? {};
    if (request.name === "apply_patch") {
      const patch = optionalText(request.input ?? input.input ?? input.patch) ?? "";
      return { kind: "change", changes: parsePatch(patch, this.#cwd) };
    }
    if (!SHELL_TOOLS.has(optionalText(request.name) ?? "")) return guessUnknownEdit(request.name, input, this.#cwd);
    return {
      kind: "command",
      command: parseCommand(input.cmd ?? input.command),
      cwd: this.#resolveFolder(input.workdir),
      output,
    };
  }
}

/** A result is a header and the output, or in the oldest rollouts a JSON object. */
function parseResult(text: string): { output: string; exitCode: number | undefined } {
  const record = text.startsWith('{"output"') ? parseRecord(text) : undefined;
  if (record)
    return { output: textOfContent(record.output), exitCode: optionalNumber(asFields(record.metadata).exit_code) };
  const header = /^(?:.*\n){0,6}?Output:\n/.exec(text)?.[0] ?? "";
  const code = /^(?:Exit code:|Process exited with code) (-?\d+)/m.exec(header)?.[1];
  return { output: text.slice(header.length), exitCode: code === undefined ? undefined : Number(code) };
}

function parseCommand(command: unknown): string {
  if (!Array.isArray(command)) return optionalText(command) ?? "";
  const words = command.map(String);
  const [program = "", flag = "", script] = words;
  return script !== undefined && /sh$/.test(program) && /^-\w*c$/.test(flag) ? script : words.map(shellQuote).join(" ");
}

function parseFileChange(path: string, change: Fields, cwd: string): FileChange[] {
  const text = optionalText(change.content);
  if (change.type === "add" && text !== undefined) return [{ kind: "write", path, text }];
  if (change.type === "delete") return [{ kind: "delete", path }];
  const edit: FileChange = {
    kind: "edit",
    path,
    replacements: parseUnifiedDiff(optionalText(change.unified_diff) ?? ""),
  };
  const target = optionalText(change.move_path);
  return target === undefined ? [edit] : [edit, { kind: "move", path, to: resolve(cwd, target) }];
}

function parseUnifiedDiff(diff: string): PositionedReplacement[] {
  const hunks: { before: string; after: string; line: number }[] = [];
  for (const line of diff.split("\n")) {
    const hunk = hunks.at(-1);
    if (line.startsWith("@@")) hunks.push({ before: "", after: "", line: Number(/\+(\d+)/.exec(line)?.[1] ?? 1) });
    if (hunk && (line[0] === " " || line[0] === "-")) hunk.before += `${line.slice(1)}\n`;
    if (hunk && (line[0] === " " || line[0] === "+")) hunk.after += `${line.slice(1)}\n`;
  }
  return hunks;
}

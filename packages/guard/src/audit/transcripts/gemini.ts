// Gemini CLI's transcripts. A message is written again each time that one of its calls changes state.
import { createHash } from "node:crypto";
import { readFileSync, statSync } from "node:fs";
import { basename, extname, join } from "node:path";
import { unlessMissing } from "@noclobber/files";
import { asFields, type Fields, optionalText } from "../../clients/client.js";
import { parseGeminiCall } from "../../clients/gemini.js";
import type { Agent } from "../../events.js";
import { CLIENT_SETUPS } from "../../install/setups.js";
import type { Step, Transcript, TranscriptSearch } from "../steps.js";
import {
  asFieldsList,
  findTranscriptFiles,
  listEntries,
  MAX_RECORD_BYTES,
  parseRecord,
  parseTime,
  readRecords,
  textOfContent,
} from "./records.js";
import { parseCallLeniently } from "./tools.js";

const FINAL_STATES = new Set<unknown>(["success", "error", "cancelled"]);
/** What Gemini prints after a command's own output. */
const COMMAND_TRAILER = /(\n(Error|Exit Code|Signal|Background PIDs|Process Group PGID): .*|\n<\/untrusted_context>)+$/;
const TRAILER_CHARS = 400;

export function geminiFolder(env: NodeJS.ProcessEnv): string {
  return join(CLIENT_SETUPS.gemini.userFolder(env), "tmp");
}

export function findGeminiTranscripts(search: TranscriptSearch): Transcript[] {
  const top = geminiFolder(search.env);
  return listEntries(top, search).flatMap(({ name }) => {
    const cwd = readProjectRoot(join(top, name), search);
    if (cwd === undefined || !search.isWanted(cwd)) return [];
    return findTranscriptFiles(join(top, name, "chats"), /\.jsonl?$/, search, (path) => {
      const [first] = readSessionRecords(path, () => {});
      const agent = { client: "gemini", session: optionalText(first?.sessionId) ?? basename(path, extname(path)) };
      const startedAt = parseTime(first?.startTime ?? first?.timestamp) ?? 0;
      return {
        client: "gemini",
        cwd,
        startedAt,
        steps: (onBytes) => readSteps(readSessionRecords(path, onBytes), agent, cwd, startedAt),
      };
    });
  });
}

function readProjectRoot(folder: string, search: TranscriptSearch): string | undefined {
  // Older versions name the folder after a hash of the project's path.
  if (basename(folder) === createHash("sha256").update(search.folder).digest("hex")) return search.folder;
  try {
    return unlessMissing(() => readFileSync(join(folder, ".project_root"), "utf8").trim());
  } catch (error) {
    search.skip(folder, error);
    return undefined;
  }
}

/** Older versions keep a session as one JSON document. */
function readSessionRecords(path: string, onBytes: (bytes: number) => void): Iterable<Fields | undefined> {
  if (path.endsWith(".jsonl")) return readRecords(path, onBytes);
  const { size } = statSync(path);
  if (size > MAX_RECORD_BYTES) throw new Error(`it is one JSON document of over ${MAX_RECORD_BYTES / 2 ** 20} MiB`);
  onBytes(size);
  return [parseRecord(readFileSync(path, "utf8").trim())];
}

function* readSteps(
  records: Iterable<Fields | undefined>,
  agent: Agent,
  cwd: string,
  startedAt: number,
): Generator<Step> {
  const finished = new Set<string>();
  const pending = new Map<string, Fields>();
  let at = startedAt;
  for (const record of records) {
    if (record === undefined) yield { kind: "gap", cause: "damage", agent, at };
    const listed = record?.messages ?? asFields(record?.$set).messages;
    for (const message of listed === undefined ? [record ?? {}] : asFieldsList(listed)) {
      if (message.type !== "user" && message.toolCalls === undefined) continue;
      const sentAt = parseTime(message.timestamp) ?? at;
      if (message.type === "user") yield { kind: "shown", agent, at: sentAt, text: textOfContent(message.content) };
      for (const [index, toolCall] of asFieldsList(message.toolCalls).entries()) {
        const id = `${optionalText(message.id)} ${optionalText(toolCall.id) ?? index}`;
        if (finished.has(id)) continue;
        at = parseTime(toolCall.timestamp) ?? sentAt;
        pending.set(id, toolCall);
        if (!FINAL_STATES.has(toolCall.status)) continue;
        pending.delete(id);
        finished.add(id);
        if (toolCall.status === "success")
          yield toolCallToStep(toolCall, { agent, id: `${id} ${sentAt}`, startedAt: sentAt, at }, cwd);
      }
    }
  }
  for (const toolCall of pending.values()) {
    const step = toolCallToStep(toolCall, { agent, id: undefined, startedAt: at, at }, cwd);
    if (step.kind === "call" && step.call.kind !== "read") yield { ...step, uncertain: true };
  }
}

function toolCallToStep(
  toolCall: Fields,
  base: { agent: Agent; id: string | undefined; startedAt: number; at: number },
  cwd: string,
): Step {
  const { name } = toolCall;
  const input = asFields(toolCall.args);
  const display = asFields(toolCall.resultDisplay);
  const { output } = asFields(asFields(asFieldsList(toolCall.result)[0]?.functionResponse).response);
  const text = optionalText(output)?.split("\n\n<hook_context>", 1)[0];
  const trailer =
    name === "run_shell_command" ? (COMMAND_TRAILER.exec(text?.slice(-TRAILER_CHARS) ?? "")?.[0] ?? "") : "";
  const llmContent = trailer === "" ? text : text?.slice(0, -trailer.length);
  const call = parseCallLeniently(() => parseGeminiCall(name, input, { llmContent }, cwd), name, input, cwd);
  if (call === "damaged") return { kind: "gap", cause: "damage", ...base };
  // This tool's result holds the files beside its output.
  if (name === "read_many_files") return { kind: "gap", cause: "history", ...base };
  if (call === undefined) return { kind: "shown", ...base, text: text ?? "" };
  return {
    kind: "call",
    ...base,
    call,
    uncertain: /^(Exit Code: [1-9]|Signal: [^(])/m.test(trailer),
    before: display.isNewFile === true ? null : optionalText(display.originalContent),
    after: optionalText(display.newContent),
  };
}

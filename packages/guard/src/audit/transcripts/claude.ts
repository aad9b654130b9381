// Claude Code's transcripts: one file for each session, and one for each subagent.
import { basename, join, resolve } from "node:path";
import { parseClaudeCall } from "../../clients/claude.js";
import { asFields, type Fields, optionalNumber, optionalText, requiredText } from "../../clients/client.js";
import { isWithin } from "../../disk.js";
import type { Agent, Call } from "../../events.js";
import { CLIENT_SETUPS } from "../../install/setups.js";
import type { CallStep, Step, Transcript, TranscriptSearch } from "../steps.js";
import { asFieldsList, findTranscriptFiles, parseRecord, parseTime, readRecords, textOfContent } from "./records.js";
import { parseCallLeniently } from "./tools.js";

/** A read with no limit stops after this many lines. */
const DEFAULT_READ_LINES = 2000;
/** The notice that a read was cut short is within this many characters of the result's end. */
const READ_TRAILER_CHARS = 500;
const NUMBERED_LINE = /^ *(\d+)(?:\t|→|$)([^\n]*)/gm;
/** Of the errors that a command can end with, only these mean that it ran. */
const COMMAND_RAN = /^(Error: )?(Exit code \d+|Command (timed out|failed))|\[Request interrupted/;

interface ToolUse {
  readonly agent: Agent;
  readonly id: string;
  readonly name: unknown;
  readonly input: Fields;
  readonly startedAt: number;
  /** The text that a hook put in place of the model's. */
  rewritten?: string | undefined;
}

export function claudeFolder(env: NodeJS.ProcessEnv): string {
  return join(CLIENT_SETUPS.claude.userFolder(env), "projects");
}

export function findClaudeTranscripts(search: TranscriptSearch): Transcript[] {
  const top = claudeFolder(search.env);
  const ownFolder = join(top, search.folder.replace(/[^a-zA-Z0-9]/g, "-"));
  return findTranscriptFiles(top, /\.jsonl$/, search, (path) => {
    // The name of a transcript's folder can stand for several paths, so its records are asked first.
    const { cwd = isWithin(ownFolder, path) ? search.folder : undefined, startedAt } = readHead(path);
    if (cwd === undefined || startedAt === undefined) return undefined;
    return { client: "claude", cwd, startedAt, steps: (onBytes) => readSteps(path, cwd, startedAt, onBytes) };
  });
}

/** Reads a transcript's folder and start time. A file with no messages, such as a list of summaries, has neither. */
function readHead(path: string): { cwd?: string | undefined; startedAt?: number | undefined } {
  let isDamaged = false;
  for (const record of readRecords(path)) {
    isDamaged ||= record?.type === undefined;
    if (record?.type === "user" || record?.type === "assistant" || record?.cwd !== undefined)
      return { cwd: optionalText(record.cwd), startedAt: parseTime(record.timestamp) ?? 0 };
  }
  if (isDamaged) throw new Error("it has no readable message");
  return {};
}

function* readSteps(
  path: string,
  startCwd: string,
  startedAt: number,
  onBytes: (bytes: number) => void,
): Generator<Step> {
  const pending = new Map<string, ToolUse>();
  let agent: Agent = { client: "claude", session: basename(path, ".jsonl") };
  let cwd = startCwd;
  let at = startedAt;
  let isFirstMessage = true;
  for (const record of readRecords(path, onBytes)) {
    if (record === undefined) yield { kind: "gap", cause: "damage", agent, at };
    if (record?.type !== "assistant" && record?.type !== "user" && record?.type !== "attachment") continue;
    agent = parseAgent(record, agent);
    at = parseTime(record.timestamp) ?? at;
    const { content } = asFields(record.message);
    if (isFirstMessage && (record.isCompactSummary === true || typeof record.parentUuid === "string"))
      yield { kind: "gap", cause: "history", agent, at };
    isFirstMessage = false;

    if (record.type === "assistant") {
      for (const { type, id, name, input } of asFieldsList(content))
        if (type === "tool_use" && typeof id === "string")
          pending.set(id, { agent, id, name, input: asFields(input), startedAt: at });
    } else if (record.type === "user") {
      const results = asFieldsList(content).filter(({ type }) => type === "tool_result");
      if (results.length === 0) yield { kind: "shown", agent, at, text: textOfContent(content) };
      for (const result of results) {
        const id = optionalText(result.tool_use_id) ?? "";
        const use = pending.get(id);
        pending.delete(id);
        const response = results.length === 1 ? asFields(record.toolUseResult) : {};
        const step = use ? toolUseToStep(use, result, response, cwd, at) : shownStep(agent, at, result);
        if (step) yield step;
      }
    } else {
      const attachment = asFields(record.attachment);
      const use = pending.get(optionalText(attachment.toolUseID) ?? "");
      if (use) use.rewritten ??= parseRewrittenText(attachment);
      // A notice that a file changed, or a file that the user mentioned with @.
      const text = optionalText(attachment.snippet ?? asFields(asFields(attachment.content).file).content);
      if (text !== undefined) yield { kind: "shown", agent, at, text };
    }
    // A result's own record has the folder in which its command ended, so a call takes that of the record before.
    cwd = optionalText(record.cwd) ?? cwd;
  }
  for (const use of pending.values()) {
    const step = toolUseToStep(use, {}, {}, cwd, at);
    if (step?.kind === "call" && step.call.kind !== "read") yield { ...step, uncertain: true };
  }
}

function parseAgent(record: Fields, previous: Agent): Agent {
  const session = optionalText(record.sessionId) ?? previous.session;
  const subagent = optionalText(record.agentId) ?? (record.isSidechain === true ? "sidechain" : undefined);
  return session === previous.session && subagent === previous.subagent
    ? previous
    : { client: "claude", session, subagent };
}

function parseRewrittenText({ stdout }: Fields): string | undefined {
  if (typeof stdout !== "string" || !stdout.includes("updatedInput")) return undefined;
  return optionalText(asFields(asFields(parseRecord(stdout)?.hookSpecificOutput).updatedInput).content);
}

function shownStep(agent: Agent, at: number, result: Fields): Step {
  return { kind: "shown", agent, at, text: textOfContent(result.content) };
}

function toolUseToStep(use: ToolUse, result: Fields, response: Fields, cwd: string, at: number): Step | undefined {
  const { agent, name, input, startedAt } = use;
  const text = textOfContent(result.content);
  const failed = result.is_error === true;
  if (failed && !(name === "Bash" && COMMAND_RAN.test(text))) return undefined;
  const call = parseCallLeniently(() => toolUseToCall(use, response, text, cwd), name, input, cwd);
  if (call === undefined) return shownStep(agent, at, result);
  if (call === "damaged") return { kind: "gap", cause: "damage", agent, at };
  const uncertain = failed || response.interrupted === true;
  const texts = call.kind === "change" ? recordedTexts(use, response, text) : undefined;
  return { kind: "call", agent, at, startedAt, id: `${use.id} ${startedAt}`, call, uncertain, ...texts };
}

/** A subagent's transcript has no structured results, so those are rebuilt from the text that the model got. */
function toolUseToCall({ name, input }: ToolUse, response: Fields, text: string, cwd: string): Call | undefined {
  if (name === "MultiEdit") {
    const replacements = asFieldsList(input.edits).map((edit) => ({
      before: requiredText(edit, "old_string"),
      after: requiredText(edit, "new_string"),
      everywhere: edit.replace_all === true,
    }));
    return {
      kind: "change",
      changes: [{ kind: "edit", path: resolve(cwd, requiredText(input, "file_path")), replacements }],
    };
  }
  if (name === "Read" && response.type === undefined)
    return parseClaudeCall(name, input, rebuildReadResponse(input, text), cwd);
  if (name !== "Bash") return parseClaudeCall(name, input, response, cwd);
  // The structured result can hold output that the model was not shown.
  return parseClaudeCall(name, input, { stdout: text === "(Bash completed with no output)" ? "" : text }, cwd);
}

function rebuildReadResponse(input: Fields, text: string): Fields {
  const lines = [...text.matchAll(NUMBERED_LINE)];
  if (lines.length === 0) return { type: "other" };
  const numLines = lines.length;
  const reachesEnd =
    numLines < (optionalNumber(input.limit) ?? DEFAULT_READ_LINES) &&
    !/truncated|PARTIAL/.test(text.slice(-READ_TRAILER_CHARS));
  const content = lines.map(([, , line]) => line).join("\n");
  return {
    file: { content, startLine: Number(lines[0]?.[1]), numLines, totalLines: reachesEnd ? numLines : undefined },
  };
}

function recordedTexts(
  use: ToolUse,
  response: Fields,
  text: string,
): Pick<CallStep, "before" | "after" | "tabsExpanded"> {
  const before = optionalText(response.originalFile ?? response.originalFileContents);
  if (use.name !== "Write") return { before };
  const after = optionalText(response.content) ?? use.rewritten;
  if (response.type === "create" || text.startsWith("File created successfully")) return { before: null, after };
  const hunks = asFieldsList(response.structuredPatch);
  if (before !== undefined || after === undefined || hunks.length === 0) return { before, after };
  return { before: textBefore(after, hunks), after, tabsExpanded: true };
}

/** The old text of a large file is not recorded, but undoing the recorded diff gives it. */
function textBefore(after: string, hunks: readonly Fields[]): string {
  const lines = after.split("\n");
  const stretches: string[][] = [];
  let position = 0;
  for (const hunk of hunks) {
    const start = Math.max(0, (optionalNumber(hunk.newStart) ?? 1) - 1);
    const old = (Array.isArray(hunk.lines) ? hunk.lines : []).map(String).filter((line) => /^[ -]/.test(line));
    stretches.push(
      lines.slice(position, start),
      old.map((line) => line.slice(1)),
    );
    position = start + (optionalNumber(hunk.newLines) ?? 0);
  }
  return [...stretches, lines.slice(position)].flat().join("\n");
}

// opencode's transcripts, which are rows in SQLite. A subagent has a session of its own.
import { existsSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { asFields, type Fields, optionalNumber, optionalText } from "../../clients/client.js";
import { parseOpencodeCall } from "../../clients/opencode.js";
import type { Agent } from "../../events.js";
import type { Step, Transcript, TranscriptSearch } from "../steps.js";
import { listEntries, parseRecord } from "./records.js";
import { MERGE_NOTICE, parseCallLeniently } from "./tools.js";

/** The part of better-sqlite3 that is used. The caller supplies it, so that the guard installs without a compiler. */
export interface Database {
  prepare(sql: string): { all(...parameters: unknown[]): unknown[]; get(...parameters: unknown[]): unknown };
  pragma(source: string): unknown;
  close(): unknown;
}
export type OpenDatabase = (file: string, options: { readonly: boolean; fileMustExist: boolean }) => Database;

export function opencodeFolder(env: NodeJS.ProcessEnv): string {
  return join(env.XDG_DATA_HOME || join(env.HOME || homedir(), ".local", "share"), "opencode");
}

export function findOpencodeTranscripts(search: TranscriptSearch, openDatabase: OpenDatabase): Transcript[] {
  const folder = opencodeFolder(search.env);
  const names = listEntries(folder, search).map(({ name }) => name);
  const databases = names.filter((name) => /^opencode.*\.db$/.test(name));
  if (databases.length === 0 && existsSync(join(folder, "storage", "message")))
    search.skip(join(folder, "storage"), "it is in the format from before opencode used SQLite");
  return databases.flatMap((name) => {
    const path = join(folder, name);
    try {
      // A read-only connection would leave the write-ahead log's two files behind. If they are there already, opencode
      // may be running.
      const database = openDatabase(path, { readonly: existsSync(`${path}-wal`), fileMustExist: true });
      database.pragma("query_only = ON");
      return readSessions(database, path, search);
    } catch (error) {
      search.skip(path, error);
      return [];
    }
  });
}

function readSessions(database: Database, path: string, search: TranscriptSearch): Transcript[] {
  const sessions = database
    .prepare("SELECT id, directory, time_created, time_updated FROM session")
    .all()
    .map(asFields);
  const averageBytes = Math.ceil(statSync(path).size / sessions.length);
  return sessions.flatMap(({ id, directory, time_created, time_updated }): Transcript[] => {
    const cwd = String(directory);
    if (!search.isWanted(cwd) || Number(time_updated) < search.writtenSince) return [];
    const agent = { client: "opencode", session: String(id) };
    const createdAt = Number(time_created);
    const steps = function* (onBytes: (bytes: number) => void): Generator<Step> {
      yield* readSteps(database, agent, cwd, createdAt);
      onBytes(averageBytes);
    };
    return [{ client: "opencode", path, cwd, startedAt: createdAt, createdAt, bytes: averageBytes, steps }];
  });
}

/** Each row is a query of its own, so that no long read keeps a running opencode from trimming its log. */
function* readSteps(database: Database, agent: Agent, cwd: string, createdAt: number): Generator<Step> {
  const rows = database
    .prepare("SELECT id, time_created FROM part WHERE session_id = ? ORDER BY time_created, id")
    .all(agent.session);
  const readPart = database.prepare("SELECT data FROM part WHERE id = ?");
  for (const { id, time_created } of rows.map(asFields)) {
    const part = parseRecord(optionalText(asFields(readPart.get(id)).data) ?? "");
    const at = Number(time_created);
    if (part === undefined) yield { kind: "gap", cause: "damage", agent, at };
    // A part with no time is the user's. The files that the user mentions are among them.
    else if (part.type === "text" && part.time === undefined)
      yield { kind: "shown", agent, at, text: optionalText(part.text) ?? "" };
    else if (part.type === "tool") {
      const step = toolPartToStep(part, agent, cwd, at);
      // A fork's copies keep their times.
      if (step) yield step.kind === "call" && step.at < createdAt ? { ...step, inherited: true } : step;
    }
  }
}

function toolPartToStep(
  { tool, callID, state: value }: Fields,
  agent: Agent,
  cwd: string,
  createdAt: number,
): Step | undefined {
  const state = asFields(value);
  const isFinished = state.status === "completed";
  if (!isFinished && (state.status !== "running" || tool === "read")) return undefined;
  const input = asFields(state.input);
  const metadata = asFields(state.metadata);
  const output = optionalText(state.output) ?? "";
  const startedAt = optionalNumber(asFields(state.time).start) ?? createdAt;
  const at = optionalNumber(asFields(state.time).end) ?? startedAt;
  const call = parseCallLeniently(() => parseOpencodeCall(tool, input, state, cwd), tool, input, cwd);
  if (call === "damaged") return { kind: "gap", cause: "damage", agent, at };
  if (call === undefined) return { kind: "shown", agent, at, text: output };
  return {
    kind: "call",
    agent,
    at,
    startedAt,
    id: `${optionalText(callID)} ${startedAt}`,
    call,
    uncertain: !isFinished || (call.kind === "command" && metadata.exit !== 0),
    before: metadata.exists === false ? null : undefined,
    merged: call.kind === "change" && output.includes(MERGE_NOTICE),
  };
}

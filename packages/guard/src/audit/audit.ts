// Finds the writes that agents lost in a folder, from their transcripts. It changes nothing.
import { resolve } from "node:path";
import { errorMessage } from "@noclobber/errors";
import { NoclobberError } from "../errors.js";
import { Replay } from "./replay.js";
import { type Audit, buildAudit, type Coverage } from "./report.js";
import { AuditScope } from "./scope.js";
import { type OnProgress, replayAll, type TranscriptStats } from "./sessions.js";
import type { Transcript, TranscriptSearch } from "./steps.js";
import { claudeFolder, findClaudeTranscripts } from "./transcripts/claude.js";
import { codexFolder, findCodexTranscripts } from "./transcripts/codex.js";
import { findGeminiTranscripts, geminiFolder } from "./transcripts/gemini.js";
import { findOpencodeTranscripts, type OpenDatabase, opencodeFolder } from "./transcripts/opencode.js";

/** With `since`, sessions that ended up to this long before it are still read, to know whose lines were whose. */
const LOOKBACK_MS = 24 * 3_600_000;

export interface AuditOptions {
  readonly folder: string;
  readonly env: NodeJS.ProcessEnv;
  readonly openDatabase: OpenDatabase;
  /** Only writes from this time on are reviewed. */
  readonly since?: number | undefined;
  readonly onProgress?: OnProgress | undefined;
}

export function audit({ folder, env, openDatabase, since = 0, onProgress }: AuditOptions): Audit {
  const scope = new AuditScope(resolve(folder), claudeFolder(env));
  const unreadable: { path: string; reason: string }[] = [];
  const search: TranscriptSearch = {
    env,
    folder: scope.folder,
    isWanted: (cwd) => scope.mayReach(cwd),
    writtenSince: since - LOOKBACK_MS,
    skip: (path, reason) => unreadable.push({ path, reason: errorMessage(reason) }),
  };
  const replay = new Replay(scope, since);
  const databases: ReturnType<OpenDatabase>[] = [];
  const open: OpenDatabase = (file, options) => {
    const database = openDatabase(file, options);
    databases.push(database);
    return database;
  };
  let statsByTranscript: Map<Transcript, TranscriptStats>;
  try {
    const transcripts = [
      ...findClaudeTranscripts(search),
      ...findCodexTranscripts(search),
      ...findGeminiTranscripts(search),
      ...findOpencodeTranscripts(search, open),
    ];
    statsByTranscript = replayAll(replay, transcripts, search, onProgress);
  } finally {
    for (const database of databases) database.close();
  }

  const counted = [...statsByTranscript].filter(
    ([transcript, { lastAt }]) =>
      lastAt >= since && (replay.involvedTranscripts.has(transcript) || scope.contains(scope.realPath(transcript.cwd))),
  );
  if (counted.length === 0) throw noTranscriptsError(scope.folder, env, since, unreadable);
  const sum = (name: keyof TranscriptStats): number => counted.reduce((total, [, stats]) => total + stats[name], 0);
  const clients = { claude: 0, codex: 0, gemini: 0, opencode: 0 };
  for (const [{ client }] of counted) clients[client]++;
  return buildAudit(replay, {
    folder: scope.folder,
    folder_exists: scope.tryLstat(scope.folder) !== undefined,
    transcripts: counted.length,
    clients,
    writes: replay.writes,
    writes_not_followed: replay.writesNotFollowed,
    commands_not_followed: sum("commandsNotFollowed"),
    damaged_records: sum("damagedRecords"),
    unreadable,
  });
}

function noTranscriptsError(
  folder: string,
  env: NodeJS.ProcessEnv,
  since: number,
  unreadable: Coverage["unreadable"],
): NoclobberError {
  const searchedFolders = [claudeFolder, codexFolder, geminiFolder, opencodeFolder].map((folderOf) => folderOf(env));
  const [first] = unreadable;
  const sentences = [
    `Found no transcripts for ${folder}${since > 0 ? ` since ${new Date(since).toISOString()}` : ""}, so nothing was checked.`,
    `Looked in ${searchedFolders.join(", ")}.`,
    ...(first ? [`Could not read ${first.path}: ${first.reason}.`] : []),
    "Name the folder in which the agents ran, and run this as the user who ran them.",
  ];
  return new NoclobberError("no_transcripts", sentences.join(" "));
}

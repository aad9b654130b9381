// The hooks around a shell command. This file, and the shell parser with it, is loaded only for commands.
import { homedir } from "node:os";
import { resolve } from "node:path";
import { globSync } from "tinyglobby";
import { contentOfText, isWithin, lstatIfExists, readContent, realPath } from "../disk.js";
import type { CommandCall, Decision } from "../events.js";
import { findRepositoryRoot } from "../git.js";
import { viewAfterOutput, wholeView } from "../rule/view.js";
import { analyzeCommand } from "../shell/command.js";
import type { CommandAnalysis, CommandEffect } from "../shell/effects.js";
import { findExcerpts } from "../shell/excerpts.js";
import type { ContentId } from "../store/records.js";
import { changedPaths, checkCommand, filesAtRiskInFolder } from "./command-checks.js";
import { CommandReview, type PendingCommand } from "./command-review.js";
import { type Context, currentTimestamp } from "./context.js";
import { acquireLeases, MAX_WAIT_MS, releaseLeases } from "./locking.js";
import * as messages from "./messages.js";
import { ifAccessible, type Repository, readRepositories, snapshotFiles } from "./snapshot.js";
import { loadView, markAsRecent, recordRead, saveView, takeStaleReads } from "./views.js";

/** A pattern can name thousands of files. Only this many of a command's are leased, or matched against its output. */
const MAX_NAMED_FILES = 100;
/** A search can print lines from thousands of files. Only those of the first ones count as seen. */
const MAX_EXCERPTS = 30;
/** The start of another command is all that is needed to guess which files it writes. */
const MAX_COMMAND_CHARS = 20_000;

function glob(pattern: string, cwd: string): string[] {
  return globSync(pattern, { cwd, absolute: true, onlyFiles: false, expandDirectories: false });
}

function analyzeCall({ command, cwd }: CommandCall): CommandAnalysis {
  return analyzeCommand(command, cwd, { home: homedir(), glob });
}

/** The real paths of those candidates that are files. */
function existingFiles(candidates: readonly string[]): string[] {
  const files = candidates.flatMap((word) => {
    const path = ifAccessible(() => lstatIfExists(word) && realPath(word));
    return path !== undefined && lstatIfExists(path)?.isFile() ? [path] : [];
  });
  return [...new Set(files)].slice(0, MAX_NAMED_FILES);
}

function allChangedPaths(effects: readonly CommandEffect[]): string[] {
  return [...new Set(effects.flatMap((effect) => ifAccessible(() => changedPaths(effect)) ?? []))];
}

function isFolder(path: string): boolean {
  return lstatIfExists(path)?.isDirectory() ?? false;
}

/** A command that only reads, or only redirects, reaches no file but those that it names. So git is not asked. */
function statusIfNeeded(context: Context, analysis: CommandAnalysis, extraFolders: readonly string[]): Repository[] {
  return analysis.hasUnknownEffects ? readRepositories([context.cwd, ...analysis.folders, ...extraFolders]) : [];
}

export async function beforeCommand(context: Context, call: CommandCall): Promise<Decision> {
  const analysis = analyzeCall(call);
  if (!analysis.hasUnknownEffects && analysis.effects.length === 0) return {};
  const targets = allChangedPaths(analysis.effects);
  const folders = targets.filter(isFolder);
  const files = targets.filter((path) => !folders.includes(path));
  const leased = files.slice(0, MAX_NAMED_FILES);
  const blocked = await acquireLeases(context, leased, MAX_WAIT_MS);
  if (blocked) return { refusal: messages.busyMessage(blocked.path, blocked.holder.agent, context.cwd) };
  let keepsLeases = false;
  try {
    const { records, agent, callId, clock } = context;
    const started = currentTimestamp(context);
    const fileTime = Date.now();
    const repositories = statusIfNeeded(context, analysis, folders);
    const refusal = checkCommand(context, analysis.effects, repositories);
    if (refusal !== undefined) return { refusal };

    const states = snapshotFiles(context, [
      ...files,
      ...(analysis.hasUnknownEffects ? watchedFiles(context, analysis, folders, repositories) : []),
    ]);
    const pending: PendingCommand = {
      started,
      fileTime,
      via: "command",
      writes: leased.map((path) => ({
        path,
        before: states[path]?.content ?? null,
        expected: saveExpectedContent(context, analysis, path),
      })),
      files: states,
      repositories: repositories.map((repository) => ({
        ...repository,
        uncommitted: [...repository.uncommitted.keys()],
      })),
    };
    records.putPendingCall(agent, callId, pending);
    if (analysis.hasUnknownEffects)
      records.putRunningCommand({
        agent,
        call: callId,
        command: call.command.slice(0, MAX_COMMAND_CHARS),
        at: clock.now(),
      });
    keepsLeases = true;
    return {};
  } finally {
    if (!keepsLeases) releaseLeases(context, leased);
  }
}

/** The files in which a command that the guard cannot read might destroy work, or change what the agent has seen. */
function watchedFiles(
  context: Context,
  analysis: CommandAnalysis,
  folders: readonly string[],
  repositories: readonly Repository[],
): string[] {
  const projects = [context.cwd, ...repositories.map(({ root }) => root)];
  const isInProject = (path: string): boolean => projects.some((project) => isWithin(project, path));
  return [
    ...existingFiles(analysis.namedPaths),
    ...repositories.flatMap(({ uncommitted }) => [...uncommitted.keys()]),
    ...context.records.recentFiles(context.agent).map(({ path }) => path),
    ...folders.flatMap((folder) => filesAtRiskInFolder(context, folder, repositories)),
    // Git does not list the ignored files, such as .env, that other agents wrote.
    ...context.records.writtenFiles().filter(isInProject).slice(-MAX_NAMED_FILES),
  ];
}

/** Saves what a file will hold and returns its id, if the whole command is one here-document into that file. */
function saveExpectedContent({ records }: Context, { effects }: CommandAnalysis, path: string): ContentId | undefined {
  const [effect] = effects;
  const isKnown = effects.length === 1 && effect?.kind === "overwrite" && realPath(effect.path) === path;
  return isKnown && effect.text !== undefined ? records.saveContent(contentOfText(effect.text)) : undefined;
}

export function afterCommand(context: Context, call: CommandCall): Decision {
  const { records, agent, callId, cwd } = context;
  const analysis = analyzeCall(call);
  const pending = records.pendingCall<PendingCommand>(agent, callId);
  const written = pending?.writes.map(({ path }) => path) ?? [];
  const notices: string[] = [];
  try {
    if (pending) {
      const repositories = statusIfNeeded(
        context,
        analysis,
        pending.repositories.map(({ root }) => root),
      );
      const losses = new CommandReview(context, call.command, analysis, pending, repositories).run();
      if (losses.length > 0) notices.push(messages.lossMessage(losses, cwd));
      for (const path of written) markAsRecent(context, path);
      markBackgroundOutputs(context, call, analysis);
    }
  } finally {
    records.removePendingCall(agent, callId);
    records.removeRunningCommand(agent, callId);
    releaseLeases(context, written);
  }
  recordShownLines(context, call, analysis);
  const stale = written.length > 0 ? takeStaleReads(context, written) : [];
  if (stale.length > 0) notices.push(messages.staleReadsMessage(stale, cwd));
  return { notice: messages.joinNotices(notices) };
}

/** Counts the lines in a command's output as seen, in the files that the command names and in those that the output does. */
function recordShownLines(
  context: Context,
  { output = "", cwd }: CommandCall,
  { namedPaths, folders }: CommandAnalysis,
): void {
  const record = (path: string, lines: string, isDeliberate: boolean): void =>
    ifAccessible(() =>
      recordRead(context, path, (view, current) => viewAfterOutput(view, current, lines), isDeliberate),
    );
  for (const path of existingFiles(namedPaths)) record(path, output, true);
  const folder = folders.at(-1) ?? cwd;
  for (const { name, from, lines } of findExcerpts(output).slice(0, MAX_EXCERPTS)) {
    const base = from === "repository" ? (findRepositoryRoot(folder) ?? folder) : folder;
    for (const path of existingFiles([resolve(base, name)])) record(path, lines, false);
  }
}

/** A server's log goes on growing after the command that started it has returned, and is still the agent's own. */
function markBackgroundOutputs(context: Context, call: CommandCall, { effects }: CommandAnalysis): void {
  const outputs = effects.filter(
    ({ kind, background }) => (background || call.background) && (kind === "overwrite" || kind === "modify"),
  );
  for (const path of allChangedPaths(outputs)) {
    const current = readContent(path);
    saveView(context, path, loadView(context, path, current) ?? wholeView(current), true);
  }
}

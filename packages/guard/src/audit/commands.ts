// Replays a shell command: what it showed, what it plainly wrote, and what it leaves in doubt.
import { basename, dirname, extname, join, resolve } from "node:path";
import { isWithin } from "../disk.js";
import { type CommandCall, isSameAgent } from "../events.js";
import { isHashOnly } from "../rule/content.js";
import { analyzeCommand } from "../shell/command.js";
import type { CommandAnalysis, CommandEffect, Discard } from "../shell/effects.js";
import { normalizeText } from "./lines.js";
import { type ActorCall, forgetText, type Replay } from "./replay.js";
import { MAX_UNCONFIRMED_MS } from "./review.js";
import { findLiteralWrites, type LiteralWrite, mentionedPaths, parsePlainRead } from "./shell.js";

const PRINTS_FILES = /\b(cat|sed|head|tail|nl|bat|awk|less)\s/;
const GIT_MOVES_FILES = /\s(checkout|switch|restore|reset|stash|clean|pull|merge|rebase|apply|am|revert|cherry-pick)\b/;

/** Returns whether all of the command's effects on files are known. */
export function replayCommand(replay: Replay, actorCall: ActorCall, call: CommandCall, home: string): boolean {
  const { actor, step } = actorCall;
  const { command, cwd, output = "" } = call;
  const read = actorCall.uncertain || call.background ? undefined : parsePlainRead(command, cwd, output);
  if (read) {
    replay.read(actorCall, read.path, read);
    return true;
  }

  const analysis = analyzeOrGiveUp(command, cwd, home);
  const namedPaths = analysis.namedPaths.map((path) => replay.scope.cachedRealPath(path));

  const isFullyKnown = areEffectsKnown(analysis, command);
  if (!isFullyKnown) {
    actor.lastUnknownCommandAt = step.at;
    markMentionedFiles(replay, actorCall, call, analysis);
  }
  if (analysis.effects.length === 0 && PRINTS_FILES.test(command))
    markUncertainUnlessPrinted(replay, namedPaths, output, step.at);

  const needsTexts = analysis.effects.some(
    (effect) => effect.kind === "modify" || (effect.kind === "overwrite" && effect.text === undefined),
  );
  const literals = needsTexts ? findLiteralWrites(command) : [];
  // After `git stash` or `git commit`, the rest of the command may find other files than the call did.
  const savesWork = analysis.runsGit && /\s(stash|commit|add)\b/.test(command);
  for (const [index, effect] of analysis.effects.entries()) {
    const mayNotRun = effect.conditional || effect.background || call.background === true;
    const uncertain = actorCall.uncertain || mayNotRun || savesWork || isWrittenAgain(analysis.effects, index);
    replayEffect(replay, { ...actorCall, uncertain }, effect, command, literals);
  }
  // The model wrote the command before it saw the output.
  replay.actors.recordShown(actor, step.at, output, namedPaths);
  recordGitTimes(replay, actorCall, analysis, command);
  return isFullyKnown;
}

/** A command with unknown effects, such as a script, may have changed any known file that it mentions. */
function markMentionedFiles(
  replay: Replay,
  actorCall: ActorCall,
  { command, cwd }: CommandCall,
  { effects, namedPaths, runsGit }: CommandAnalysis,
): void {
  // What git, a copy and a move do to the files that they name is replayed from their effects.
  if (runsGit || effects.some(({ kind }) => kind === "copy" || kind === "move")) return;
  const written = new Set(effects.flatMap((effect) => ("path" in effect ? [effect.path] : [])));
  const mentioned = [...namedPaths, ...mentionedPaths(command, cwd)].map((path) => replay.scope.cachedRealPath(path));
  for (const path of new Set(mentioned))
    if (!written.has(path) && replay.files.get(path)) replay.recordUnknownChange(actorCall, path, command, false);
}

/** One command that the parser cannot take must not end the audit. It counts as not followed. */
function analyzeOrGiveUp(command: string, cwd: string, home: string): CommandAnalysis {
  try {
    return analyzeCommand(command, cwd, { home });
  } catch {
    return { effects: [], namedPaths: [], folders: [cwd], hasUnknownEffects: true, runsGit: false };
  }
}

/** Whether a later effect writes the same file, and so may put lines back, as in `echo title > a && cat b >> a`. */
function isWrittenAgain(effects: readonly CommandEffect[], index: number): boolean {
  const effect = effects[index];
  if (effect === undefined || effect.kind === "modify") return false;
  const path = writtenPath(effect);
  return path !== undefined && effects.findLastIndex((later) => writtenPath(later) === path) > index;
}

function writtenPath(effect: CommandEffect): string | undefined {
  if ("path" in effect) return effect.path;
  return "target" in effect ? effect.target : undefined;
}

/** The guard's analysis assumes unknown effects whenever a program in the command writes. One plain `rm` has none. */
function areEffectsKnown({ hasUnknownEffects, effects }: CommandAnalysis, command: string): boolean {
  return !hasUnknownEffects || (effects.length > 0 && /^rm [^|&;*?$`\n]*$/.test(command));
}

/** A command that prints part of a file in some other way may have shown that a line was gone. */
function markUncertainUnlessPrinted(replay: Replay, paths: readonly string[], output: string, at: number): void {
  for (const path of paths) {
    const file = replay.files.get(path);
    if (file?.text && !normalizeText(output).includes(file.text.trim())) file.mayHaveChangedAt = at;
  }
}

function replayEffect(
  replay: Replay,
  actorCall: ActorCall,
  effect: CommandEffect,
  command: string,
  literals: LiteralWrite[],
): void {
  switch (effect.kind) {
    case "overwrite":
    case "modify": {
      // The literal writes are in the same order as the effects, so each is used up by the first effect with its name.
      const index = literals.findIndex(({ name }) => name === basename(effect.path));
      const literal = index === -1 ? undefined : literals.splice(index, 1)[0]?.text;
      if (effect.kind === "overwrite" && !effect.derived)
        replay.overwrite(actorCall, effect.path, effect.text ?? literal);
      else if (effect.kind === "modify" && literal !== undefined && !/\bsed\s+-\w*i/.test(command))
        replay.edit(actorCall, effect.path, [{ before: "", after: normalizeText(literal) }]);
      else replay.recordUnknownChange(actorCall, effect.path, command, true);
      return;
    }
    case "remove": {
      const path = replay.scope.realPath(effect.path);
      // Removing a link leaves the file that it leads to.
      if (basename(path) !== basename(effect.path)) return;
      const removedPaths = effect.recursive
        ? replay.files.paths().filter((knownPath) => isWithin(path, knownPath))
        : [path];
      for (const removedPath of removedPaths)
        if (replay.files.get(removedPath)?.text !== null) replay.overwrite(actorCall, removedPath, null);
      return;
    }
    case "copy":
    case "move":
      if (effect.derived) replay.recordUnknownChange(actorCall, effect.target, command, true);
      else replayCopyOrMove(replay, actorCall, effect.source, effect.target, effect.kind === "move");
      return;
    case "patch":
      for (const change of effect.changes) replay.change(actorCall, change);
      return;
    case "discard":
      replayDiscard(replay, actorCall, effect);
  }
}

function replayCopyOrMove(
  replay: Replay,
  actorCall: ActorCall,
  sourceName: string,
  targetName: string,
  isMove: boolean,
): void {
  const source = replay.scope.realPath(sourceName);
  const target = replay.scope.realPath(targetName);
  const isFile = (path: string): boolean => replay.files.get(path) !== undefined;
  const inFolder = join(target, basename(source));
  if (isFile(target) || isFile(source) || isFile(inFolder)) {
    const stats = replay.scope.tryLstat(target);
    const isFolder = isFile(inFolder) || stats?.isDirectory() === true;
    // A target that is gone from the disk, and has no extension, may have been a folder.
    const uncertain = actorCall.uncertain || (!isFolder && stats === undefined && extname(target) === "");
    replay.copyOrMove({ ...actorCall, uncertain }, source, isFolder ? inFolder : target, isMove);
    return;
  }
  // Either may be a folder.
  for (const [path, file] of replay.files.entries()) {
    if (isMove && isWithin(source, path)) forgetText(file, actorCall.step.at);
    else if (isWithin(target, path)) file.mayHaveChangedAt = actorCall.step.at;
  }
}

function replayDiscard(replay: Replay, actorCall: ActorCall, discard: Discard): void {
  const { step } = actorCall;
  const { history, files, scope } = replay;
  // A stash keeps what it takes away.
  if (discard.subcommand === "stash") return;
  const cwd = scope.realPath(discard.cwd);
  const root = history.rootOf(cwd);
  const resetPaths =
    discard.pathspecs.length === 0 ? [root ?? cwd] : discard.pathspecs.map((spec) => resolve(cwd, spec));
  for (const [path, file] of files.entries()) {
    const isRecent = step.at - file.changedAt <= MAX_UNCONFIRMED_MS;
    if (!file.text || !isRecent || !resetPaths.some((folder) => isWithin(folder, path))) continue;
    if (history.rootOf(dirname(path)) !== root || (discard.sparesFolders && dirname(path) !== cwd)) continue;
    if ([...file.authors.values()].every(({ agent }) => isSameAgent(agent, step.agent))) continue;

    const head = history.committedAt(path, step.startedAt);
    const isCleaned = (): boolean => discard.scope.includes(history.isIgnored(path) ? "ignored" : "untracked");
    const isReached = discard.subcommand === "clean" ? !head && isCleaned() : head !== null;
    if (!isReached) continue;
    // What was staged survives some of these commands, and `git checkout docs` may name a branch.
    const mayBeStaged = !discard.scope.includes("tracked") && replay.gitTimesIn(cwd).stagedAt >= file.changedAt;
    const mayBeBranch = discard.mayStartWithRevision === true && resetPaths[0] !== cwd && resetPaths[0] !== path;
    const uncertain = actorCall.uncertain || mayBeStaged || mayBeBranch;
    const next = isHashOnly(head) ? undefined : head && normalizeText(head);
    replay.review({ ...actorCall, uncertain }, path, file, next);
    if (uncertain) continue;
    if (next === undefined) forgetText(file, step.at);
    else file.observe(next, step.at);
  }
}

function recordGitTimes(
  replay: Replay,
  { actor, step }: ActorCall,
  { runsGit, folders }: CommandAnalysis,
  command: string,
): void {
  const stages = /\bgit\b.*\sadd\s/.test(command);
  if (!runsGit && !stages) return;
  const movesFiles = runsGit && GIT_MOVES_FILES.test(command.replace(/"[^"]*"|'[^']*'/g, ""));
  if (movesFiles) actor.lastGitCommandAt = step.at;
  for (const folder of folders) {
    const times = replay.gitTimesIn(replay.scope.realPath(folder));
    if (movesFiles) times.movedAt = step.at;
    if (stages) times.stagedAt = step.at;
    if (runsGit && /\scommit\b/.test(command)) times.committedAt = step.at;
  }
}

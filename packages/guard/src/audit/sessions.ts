// Feeds the steps of all sessions to the replay, in order of time and each call once.
import { homedir } from "node:os";
import type { Call } from "../events.js";
import { replayCommand } from "./commands.js";
import type { ActorCall, Replay } from "./replay.js";
import { mentionedPaths } from "./shell.js";
import type { Step, Transcript, TranscriptSearch } from "./steps.js";
import { inTimeOrder } from "./timeline.js";

export type OnProgress = (bytesRead: number, totalBytes: number) => void;

export interface TranscriptStats {
  commandsNotFollowed: number;
  damagedRecords: number;
  lastAt: number;
}

/** Replays every transcript, and returns the statistics of each. */
export function replayAll(
  replay: Replay,
  transcripts: readonly Transcript[],
  search: TranscriptSearch,
  onProgress: OnProgress | undefined,
): Map<Transcript, TranscriptStats> {
  const totalBytes = transcripts.reduce((total, { bytes }) => total + bytes, 0);
  let bytesRead = 0;
  function* stepsOf(transcript: Transcript): Generator<Step> {
    try {
      yield* transcript.steps((bytes) => {
        bytesRead += bytes;
        onProgress?.(Math.min(bytesRead, totalBytes), totalBytes);
      });
    } catch (error) {
      search.skip(transcript.path, error);
    }
  }

  const home = search.env.HOME || homedir();
  const statsByTranscript = new Map<Transcript, TranscriptStats>();
  const replayed = new Set<string>();
  for (const { transcript, step } of inTimeOrder(transcripts, stepsOf)) {
    const stats = statsByTranscript.get(transcript) ?? {
      commandsNotFollowed: 0,
      damagedRecords: 0,
      lastAt: transcript.startedAt,
    };
    statsByTranscript.set(transcript, stats);
    if (step === undefined) {
      for (const actor of replay.actors.end(transcript)) replay.files.forgetViewsOf(actor);
      continue;
    }
    stats.lastAt = Math.max(stats.lastAt, step.at);
    const actor = replay.actors.getOrCreate(transcript, step.agent, step.at);
    if (step.kind === "shown") replay.actors.recordShown(actor, step.at, step.text);
    else if (step.kind === "gap") {
      actor.unknownUntil = Math.max(actor.unknownUntil, step.at);
      if (step.cause === "damage") stats.damagedRecords++;
      if (step.cause === "script") stats.commandsNotFollowed++;
    } else {
      const actorCall = { actor, step, uncertain: step.uncertain === true };
      const isCopy = step.inherited || (step.id !== undefined && replayed.has(step.id));
      if (step.id !== undefined && !step.inherited) replayed.add(step.id);
      if (isCopy) replayInheritedCall(replay, actorCall);
      else if (!replayCall(replay, actorCall, step.call, home) && step.at >= replay.since) stats.commandsNotFollowed++;
    }
  }
  return statsByTranscript;
}

/** Returns `false` for a command whose effects are not all known. */
function replayCall(replay: Replay, actorCall: ActorCall, call: Call, home: string): boolean {
  if (call.kind === "command") return replayCommand(replay, actorCall, call, home);
  if (call.kind === "read") replay.read(actorCall, call.path, call.shown);
  else for (const change of call.changes) replay.change(actorCall, change);
  return true;
}

/** A fork's copy of a call changes no file, but the fork knows what the call showed and wrote. */
function replayInheritedCall(replay: Replay, { actor, step }: ActorCall): void {
  const { call, at } = step;
  const show = (text: string | undefined, paths: readonly string[]): void =>
    replay.actors.recordShown(
      actor,
      at,
      text ?? "",
      paths.map((path) => replay.scope.realPath(path)),
    );
  if (call.kind === "read") show(call.shown.text, [call.path]);
  else if (call.kind === "command")
    show(`${call.command}\n${call.output ?? ""}`, mentionedPaths(call.command, call.cwd));
  else
    for (const change of call.changes) {
      if (change.kind === "write") show(change.text, [change.path]);
      if (change.kind === "edit")
        show(change.replacements.map(({ before, after }) => `${before}\n${after}`).join("\n"), [change.path]);
    }
}

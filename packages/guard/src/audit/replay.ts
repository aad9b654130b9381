// Replays reads and writes on what is known of each file, and reviews every overwrite.
import { dirname } from "node:path";
import { mergeText } from "@noclobber/merge";
import type { FileChange, ShownContent } from "../events.js";
import { linesOf } from "../rule/content.js";
import { type Actor, Actors } from "./actors.js";
import { type Authorship, applyReplacement, type KnownFile, KnownFiles } from "./files.js";
import { GitHistory } from "./history.js";
import { fingerprintOf, fingerprintsOf, isTrivial, normalizeText, withUnixEndings } from "./lines.js";
import { type AuditFinding, reviewOverwrite } from "./review.js";
import type { AuditScope } from "./scope.js";
import type { CallStep, PositionedReplacement, Transcript } from "./steps.js";

/** One actor's call. */
export interface ActorCall {
  readonly actor: Actor;
  readonly step: CallStep;
  /** Whether this part of the call may not have happened. */
  readonly uncertain: boolean;
}

function authorshipOf({ actor, step }: ActorCall): Authorship {
  return { agent: step.agent, transcript: actor.transcript.path, at: step.at };
}

/** When an agent last ran git in one repository to move files, to commit, and to stage. */
interface GitTimes {
  movedAt: number;
  committedAt: number;
  stagedAt: number;
}

export class Replay {
  readonly scope: AuditScope;
  readonly actors = new Actors();
  readonly files = new KnownFiles();
  readonly history = new GitHistory();
  readonly findings: AuditFinding[] = [];
  /** The transcripts that have touched a file in the folder. */
  readonly involvedTranscripts = new Set<Transcript>();
  /** The times of agents' git commands, by the repository's root. */
  readonly #gitTimes = new Map<string, GitTimes>();
  writes = 0;
  writesNotFollowed = 0;
  /** Writes before this time are replayed, but not counted or reviewed. */
  readonly since: number;
  /** The findings about each file that rest on what a command says it does, until a call shows the file. */
  readonly #unconfirmed = new WeakMap<KnownFile, AuditFinding[]>();

  constructor(scope: AuditScope, since: number) {
    this.scope = scope;
    this.since = since;
  }

  gitTimesIn(folder: string): GitTimes {
    const root = this.history.rootOf(folder) ?? "";
    const times = this.#gitTimes.get(root) ?? { movedAt: -1, committedAt: -1, stagedAt: -1 };
    this.#gitTimes.set(root, times);
    return times;
  }

  read(actorCall: ActorCall, name: string, { text, whole }: ShownContent): void {
    const { actor, step } = actorCall;
    this.#update(actorCall, name, (file, path) => {
      // The file is as the model last read it, or was shown as a picture or a notebook.
      if (text === undefined) return file.recordRead(actor, step.at, file.text ?? "");
      if (whole) {
        const content = normalizeText(text);
        // A read that overlaps a write may have come before it.
        if (step.startedAt >= file.changedAt) this.#observe(file, content, step.at);
        return file.recordRead(actor, step.at, content === file.text ? file.text : content);
      }
      if (file.isComplete && !file.text?.includes(withUnixEndings(text).trim())) file.mayHaveChangedAt = step.at;
      file.recordRead(actor, step.at);
      this.actors.recordShown(actor, step.at, text, [path]);
    });
  }

  change(actorCall: ActorCall, change: FileChange): void {
    if (change.kind === "write") this.overwrite(actorCall, change.path, change.text);
    else if (change.kind === "delete") this.overwrite(actorCall, change.path, null);
    else if (change.kind === "move") this.copyOrMove(actorCall, change.path, change.to, true);
    else this.edit(actorCall, change.path, change.replacements);
  }

  /** `text` is `null` for a delete, and `undefined` if it is not known. */
  overwrite(actorCall: ActorCall, name: string, text: string | null | undefined): void {
    const { actor, step, uncertain } = actorCall;
    this.#update(actorCall, name, (file, path) => {
      this.#observeBefore(file, step);
      const modelText = text && normalizeText(text);
      let next = modelText;
      if (step.after !== undefined) next = normalizeText(step.after);
      else if (step.merged) next = repeatMerge(file, actor, modelText);
      this.#countWrite(step, file.isComplete && next !== undefined && !uncertain);
      // The guard merges only where nothing is lost.
      if (!step.merged) this.review(actorCall, path, file, next);
      if (next === undefined) {
        // Whatever the file holds now is the agent's own work.
        actor.lastUnknownCommandAt = step.at;
        file.views.set(actor, { firstReadAt: step.at, text: modelText ?? undefined, textAt: step.at });
        return forgetText(file, step.at);
      }
      file.change(next, authorshipOf(actorCall));
      file.observe(next, step.at);
      // Where the two texts are equal, the view shares the file's string, which saves memory.
      file.recordRead(actor, step.at, (modelText === next ? next : modelText) ?? "");
      if (uncertain) file.mayHaveChangedAt = step.at + 1;
    });
  }

  /** An edit quotes what it replaces, so it loses nothing unseen. With no replacements, its effect is not known. */
  edit(actorCall: ActorCall, name: string, rawReplacements: readonly PositionedReplacement[]): void {
    const { actor, step, uncertain } = actorCall;
    const replacements = rawReplacements.map((replacement) => ({
      ...replacement,
      before: withUnixEndings(replacement.before),
      after: withUnixEndings(replacement.after),
    }));
    this.#update(actorCall, name, (file, path) => {
      this.#observeBefore(file, step);
      this.#countWrite(step, replacements.length > 0 && !uncertain);
      const view = file.views.get(actor);
      const wasUpToDate = file.isComplete && view?.text === file.text;
      if (step.after === undefined) file.edit(replacements, authorshipOf(actorCall));
      else file.change(normalizeText(step.after), authorshipOf(actorCall));
      if (uncertain || replacements.length === 0) file.mayHaveChangedAt = step.at + 1;
      if (wasUpToDate && file.isComplete) return file.recordRead(actor, step.at, file.text ?? "");

      let believed = view?.text;
      for (const replacement of replacements) believed &&= applyReplacement(believed, replacement) ?? believed;
      file.views.set(actor, { firstReadAt: step.at, ...view, text: believed });
      this.actors.recordShown(
        actor,
        step.at,
        replacements.map(({ before, after }) => `${before}\n${after}`).join("\n"),
        [path],
      );
    });
  }

  /** A copy or a move. The lines keep their authors. */
  copyOrMove(actorCall: ActorCall, sourceName: string, targetName: string, isMove: boolean): void {
    const source = this.files.get(this.scope.realPath(sourceName));
    const isKnown = source?.isComplete && source.mayHaveChangedAt <= source.confirmedAt;
    const text = isKnown ? (source.text ?? undefined) : undefined;
    this.overwrite(actorCall, targetName, text);
    if (source === undefined) return;
    if (text !== undefined)
      this.#update(actorCall, targetName, (target) => {
        for (const line of fingerprintsOf(text)) {
          const author = source.authors.get(line);
          if (author) target.authors.set(line, author);
        }
        const view = source.views.get(actorCall.actor);
        if (view) target.views.set(actorCall.actor, view);
      });
    if (isMove) forgetText(source, actorCall.step.at);
  }

  /** A command changed the file, or may have, and the transcript does not tell how. */
  recordUnknownChange(actorCall: ActorCall, name: string, command: string, isPlainWrite: boolean): void {
    this.#update(actorCall, name, (file) => {
      if (isPlainWrite) this.#countWrite(actorCall.step, false);
      file.mayHaveChangedAt = actorCall.step.at;
      file.suspectedCommand = { author: authorshipOf(actorCall), command };
    });
  }

  /** Asks the rule whether replacing the file's text with `next` drops unseen work, and keeps what it finds. */
  review({ actor, step, uncertain }: ActorCall, path: string, file: KnownFile, next: string | null | undefined): void {
    this.#unconfirmed.delete(file);
    if (step.at < this.since) return;
    const { movedAt, committedAt } = this.gitTimesIn(dirname(path));
    const overwrite = { path, file, actor, step, next, uncertain, gitMovedAt: movedAt, gitCommittedAt: committedAt };
    const findings = reviewOverwrite(overwrite, this.history);
    this.findings.push(...findings);
    if (step.call.kind === "command" && findings.length > 0) this.#unconfirmed.set(file, findings);
  }

  /** Runs `action` on what is known of a file, unless the audit does not cover that file. */
  #update({ actor }: ActorCall, name: string, action: (file: KnownFile, path: string) => void): void {
    const path = this.scope.realPath(name);
    if (this.scope.contains(path)) this.involvedTranscripts.add(actor.transcript);
    else if (!this.scope.isClaudeMemory(path) || !this.scope.contains(this.scope.realPath(actor.transcript.cwd)))
      return;
    this.files.update(path, actor, (file) => action(file, path));
  }

  #countWrite(step: CallStep, isFollowed: boolean): void {
    if (step.at < this.since) return;
    this.writes++;
    if (!isFollowed) this.writesNotFollowed++;
  }

  #observeBefore(file: KnownFile, { before, tabsExpanded, at }: CallStep): void {
    if (before === undefined) return;
    const text = before && normalizeText(before);
    this.#observe(file, text && tabsExpanded ? withKnownTabs(text, file.text) : text, at);
  }

  #observe(file: KnownFile, text: string | null, at: number): void {
    for (const finding of this.#unconfirmed.get(file) ?? []) {
      // If the lines are there and no call has put them back, the command may not have done what it seemed to.
      const present = new Set(fingerprintsOf(text ?? ""));
      const lost = finding.lines.filter((line) => !isTrivial(line));
      const isPresent = lost.length > 0 && lost.every((line) => present.has(fingerprintOf(line)));
      if (isPresent && file.changedAt <= finding.at) finding.suspectReason ??= "result_unknown";
    }
    this.#unconfirmed.delete(file);
    file.observe(text, at);
  }
}

export function forgetText(file: KnownFile, at: number): void {
  file.text = "";
  file.isComplete = false;
  file.changedAt = at;
  file.suspectedCommand = undefined;
}

/** Repeats the guard's merge, for a client that records only the model's own text. */
function repeatMerge(file: KnownFile, actor: Actor, modelText: string | null | undefined): string | undefined {
  const base = file.views.get(actor)?.text;
  if (base === undefined || !modelText || !file.isComplete || !file.text) return undefined;
  const merge = mergeText(base, modelText, file.text);
  return merge.clean ? merge.text : undefined;
}

/** Gives the lines that are known from other calls their tabs back. */
function withKnownTabs(text: string, known: string | null): string {
  if (!known?.includes("\t")) return text;
  const expanded = (line: string): string => line.replace(/^\t+/, (tabs) => "  ".repeat(tabs.length));
  const originals = new Map(linesOf(known).map((line) => [expanded(line), line]));
  return linesOf(text)
    .map((line) => originals.get(line) ?? line)
    .join("");
}

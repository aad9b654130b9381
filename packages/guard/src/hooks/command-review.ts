// Finds out, after a shell command, which changes were its own, and whether they destroyed someone's work.
import { basename, dirname } from "node:path";
import { isWithin, lstatIfExists, readContent, statSignature, TIMESTAMP_GRANULARITY_MS } from "../disk.js";
import { isSameAgent } from "../events.js";
import { findRepositoryRoot, isStoredInGit } from "../git.js";
import type { Content } from "../rule/content.js";
import { type CommittedLookup, type View, viewAfterChange, viewWithCommitted, wholeView } from "../rule/view.js";
import type { CommandAnalysis } from "../shell/effects.js";
import {
  type Change,
  type ContentId,
  contentIdOf,
  type FileStates,
  isAtOrAfter,
  type RunningCommand,
} from "../store/records.js";
import { changedPaths } from "./command-checks.js";
import { type Context, currentTimestamp } from "./context.js";
import { findRefusal, recordLoss } from "./findings.js";
import { type PendingWrites, releaseLeases, tryAcquireLease } from "./locking.js";
import type { Finding, Loss } from "./messages.js";
import { ifAccessible, type Repository, topFolderOf } from "./snapshot.js";
import { committedBeforeCall, loadView, saveView } from "./views.js";

/** A command that has not reported back in this time was most likely denied or killed. */
const MAX_COMMAND_MS = 10 * 60_000;

/** What the hook before a command stores for the hook after it. */
export interface PendingCommand extends PendingWrites {
  /** The system's own time at the start, for comparing with the times of files. */
  readonly fileTime: number;
  readonly files: FileStates;
  readonly repositories: readonly StoredRepository[];
}

/** A repository's status as JSON can hold it. */
interface StoredRepository extends Omit<Repository, "uncommitted"> {
  readonly uncommitted: readonly string[];
}

/** A change that this command made. `before` is absent if the file was not watched, because it was committed or new. */
interface CommandChange {
  readonly before: ContentId | undefined;
  readonly after: ContentId;
  /** Whether it is the change that left the file as it is now, and no hook has recorded it yet. */
  readonly isNew: boolean;
}

export class CommandReview {
  readonly #context: Context;
  readonly #command: string;
  readonly #analysis: CommandAnalysis;
  readonly #pending: PendingCommand;
  readonly #repositories: readonly Repository[];
  readonly #wasUncommitted: ReadonlySet<string>;
  #otherCommands: RunningCommand[] | undefined;

  constructor(
    context: Context,
    command: string,
    analysis: CommandAnalysis,
    pending: PendingCommand,
    repositories: readonly Repository[],
  ) {
    this.#context = context;
    this.#command = command;
    this.#analysis = analysis;
    this.#pending = pending;
    this.#repositories = repositories;
    this.#wasUncommitted = new Set(pending.repositories.flatMap(({ uncommitted }) => uncommitted));
  }

  /** Records the command's changes, brings the agent's views up to date, and returns what was lost. */
  run(): Loss[] {
    const { files } = this.#pending;
    const changed = new Map<string, ContentId>();
    const candidates = new Set([...Object.keys(files), ...this.#newlyUncommitted(), ...this.#changedDuringCommand()]);
    for (const path of candidates) {
      const state = files[path];
      const isUntouched =
        state?.signature !== undefined && state.signature === ifAccessible(() => statSignature(lstatIfExists(path)));
      const content = isUntouched ? undefined : ifAccessible(() => readContent(path));
      if (content !== undefined && contentIdOf(content) !== state?.content) changed.set(path, contentIdOf(content));
      else if (this.#hasHeadMoved(path)) this.#rememberCommitted(path);
    }

    // A moved file is not lost, and the agent knows as much of it under its new name as it did under the old one.
    const sources = this.#findMoveSources(changed);
    const movedViews = new Map([...sources].map(([path, source]) => [path, this.#viewAfterMove(source, path)]));
    const movedAway = new Set(sources.values());
    return [...changed.keys()].flatMap((path) => this.#reviewFile(path, movedAway.has(path), movedViews.get(path)));
  }

  /** Maps each file that was moved into place to its former path, found by its content or by the command's own `mv`. */
  #findMoveSources(changed: ReadonlyMap<string, ContentId>): Map<string, string> {
    const contentBefore = (path: string): ContentId | undefined => this.#pending.files[path]?.content;
    const formerPaths = new Map([...changed.keys()].map((path) => [contentBefore(path), path]));
    const sources = new Map<string, string>();
    for (const effect of this.#analysis.effects.filter(({ kind }) => kind === "move")) {
      const [source = "", target = ""] = ifAccessible(() => changedPaths(effect)) ?? [];
      if (contentBefore(source) && changed.get(source) === null && changed.get(target)) sources.set(target, source);
    }
    for (const [path, id] of changed) {
      const source = id === null ? undefined : formerPaths.get(id);
      if (source !== undefined) sources.set(path, source);
    }
    return sources;
  }

  /** The files that agents changed while the command ran. If it then reset one, git would no longer list it. */
  #changedDuringCommand(): string[] {
    const changes = this.#context.records.latestChanges().filter(({ at }) => at >= this.#pending.started.at);
    return changes
      .map(({ path }) => path)
      .filter((path) => this.#repositories.some(({ root }) => isWithin(root, path)));
  }

  /** The status of a file's repository before the command. */
  #repositoryAtStart(path: string): StoredRepository | undefined {
    return this.#pending.repositories
      .filter(({ root }) => path.startsWith(root))
      .find(({ root }) => root === findRepositoryRoot(dirname(path)));
  }

  #hasHeadMoved(path: string): boolean {
    const hasMoved = (start: { root: string; head: string } | undefined): boolean =>
      start !== undefined && this.#repositories.some(({ root, head }) => root === start.root && head !== start.head);
    return this.#pending.repositories.some(hasMoved) && hasMoved(this.#repositoryAtStart(path));
  }

  #isUncommitted(path: string): boolean {
    return this.#repositories.some(({ uncommitted }) => uncommitted.has(path));
  }

  /** The files that git lists now, and that this command can have changed. */
  #newlyUncommitted(): string[] {
    return this.#repositories.flatMap(({ root, head, uncommitted }) => {
      const start = this.#pending.repositories.find((repository) => repository.root === root);
      // An edit of .gitignore makes git list old files too, so a file must be about as recent as the command.
      // After `git init` git lists every file, so there it must be newer for certain. `fileTime` is rounded down to
      // the millisecond and files' times are not, so a file within that millisecond may be the older of the two.
      const { fileTime } = this.#pending;
      const earliest = start === undefined ? fileTime + 1 : fileTime - TIMESTAMP_GRANULARITY_MS;
      return [...uncommitted.keys()].filter((path) => {
        if (path in this.#pending.files) return false;
        const isFresh = (lstatIfExists(path)?.ctimeMs ?? earliest) >= earliest;
        const hasHeadMoved = start !== undefined && start.head !== head;
        const wasSkipped = start?.skipped.includes(topFolderOf(root, path));
        return !wasSkipped && (isFresh || hasHeadMoved);
      });
    });
  }

  #committedAtStart(path: string, before: Content): CommittedLookup {
    return committedBeforeCall(this.#context, path, before, this.#repositoryAtStart(path)?.head);
  }

  /** After `git reset`, lines that were committed are no longer in HEAD. That does not make them someone's work. */
  #rememberCommitted(path: string): void {
    if (!this.#isUncommitted(path)) return;
    const current = readContent(path);
    const view = loadView(this.#context, path, current);
    if (view?.unread.length === 0) return;
    const updated = viewWithCommitted(view, current, this.#committedAtStart(path, current)());
    if (updated) saveView(this.#context, path, updated);
  }

  #viewAfterMove(source: string, target: string): View {
    const content = this.#context.records.loadContent(this.#pending.files[source]?.content) ?? null;
    const view = loadView(this.#context, source, content);
    const known =
      view?.unread.length === 0 ? view : viewWithCommitted(view, content, this.#committedAtStart(source, content)());
    return viewAfterChange(known, content, readContent(target), () => null);
  }

  /** The commands that other agents are running. The records of those that must be over are removed on the way. */
  #loadOtherCommands(): RunningCommand[] {
    const { records, agent, clock } = this.#context;
    const commands: RunningCommand[] = [];
    for (const command of records.runningCommands()) {
      const isOver = clock.now() - command.at > MAX_COMMAND_MS || records.lastCallOf(command.agent) === undefined;
      if (isOver) records.removeRunningCommand(command.agent, command.call);
      else if (!isSameAgent(command.agent, agent)) commands.push(command);
    }
    return commands;
  }

  /** Whether a command of another agent's, which is still running, is the likelier author of a change. */
  #isByAnotherCommand(path: string, history: readonly Change[]): boolean {
    if (this.#pending.writes.some((write) => write.path === path) || this.#command.includes(basename(path)))
      return false;
    this.#otherCommands ??= this.#loadOtherCommands();
    const lastAuthor = history.at(-1)?.agent;
    return this.#otherCommands.some(
      (other) =>
        other.command.includes(basename(path)) || (lastAuthor !== undefined && isSameAgent(lastAuthor, other.agent)),
    );
  }

  /** The command's changes to a file: all that happened while it ran, except what another call's hook recorded. */
  #changesByCommand(path: string, history: readonly Change[], mayClaimLatest: boolean): CommandChange[] {
    const { records, agent, callId } = this.#context;
    const changes: CommandChange[] = [];
    let before = this.#pending.files[path]?.content;
    for (const change of history.filter((recorded) => isAtOrAfter(recorded, this.#pending.started))) {
      const isOwn = isSameAgent(change.agent, agent);
      if (isOwn && change.call === callId) {
        // An agent that waited for the lease has recorded this change in the command's name.
        changes.push({ before: change.before, after: change.after, isNew: false });
      } else if (!isOwn && before !== undefined && change.before !== undefined && change.before !== before) {
        // Another agent's change did not start from the last known content, so the command came between the two.
        changes.push({ before, after: change.before, isNew: false });
      }
      before = change.after;
    }
    const after = mayClaimLatest ? records.saveContent(readContent(path)) : before;
    return after === before || after === undefined ? changes : [...changes, { before, after, isNew: true }];
  }

  /** Records and judges the command's changes to one file. */
  #reviewFile(path: string, wasMoved: boolean, movedView: View | undefined): Loss[] {
    const context = this.#context;
    // If another agent holds the file's lease, the latest change is that agent's, and its hook will record it.
    const hasLease = tryAcquireLease(context, path) === undefined;
    try {
      const history = context.records.history(path);
      const mayClaimLatest = hasLease && !this.#isByAnotherCommand(path, history);
      const changes = this.#changesByCommand(path, history, mayClaimLatest);
      return changes.flatMap((change) => this.#reviewChange(path, change, history, wasMoved, movedView) ?? []);
    } finally {
      releaseLeases(context, [path]);
    }
  }

  #reviewChange(
    path: string,
    change: CommandChange,
    history: readonly Change[],
    wasMoved: boolean,
    movedView: View | undefined,
  ): Loss | undefined {
    const context = this.#context;
    const { records, agent, callId } = context;
    const before = records.loadContent(change.before);
    const after = records.loadContent(change.after) ?? null;
    let view = before === undefined ? undefined : loadView(context, path, before);
    const committed = this.#committedAtStart(path, before ?? null);
    let dropped: Finding | undefined;
    let loss: Loss | undefined;
    if (before !== undefined && !wasMoved) {
      dropped = findRefusal(context, { path, view, current: before, next: after, committed, mode: "review" });
      if (dropped && !this.#isSafeInGit(path, before)) loss = recordLoss(context, dropped, view, before);
    }
    if (change.isNew) {
      records.addChange(path, {
        ...currentTimestamp(context),
        agent,
        call: callId,
        before: change.before,
        after: change.after,
        commit: change.before === undefined ? this.#repositoryAtStart(path)?.head : undefined,
        dropped: dropped ? true : undefined,
        via: "command",
      });
    }

    // Work that went unseen and now comes back, as with `git stash pop`, is still unseen.
    const bringsBackDroppedWork =
      change.after !== null && history.some((earlier) => earlier.dropped && earlier.before === change.after);
    if (bringsBackDroppedWork) return loss;
    if (before !== undefined && view?.unread.length !== 0 && this.#hasHeadMoved(path))
      view = viewWithCommitted(view, before, committed());
    const updated =
      movedView ?? (before === undefined ? wholeView(after) : viewAfterChange(view, before, after, committed));
    saveView(context, path, updated);
    return loss;
  }

  /** Work that a git command took out of a file is not lost if it is in a commit or a stash. */
  #isSafeInGit(path: string, before: Content): boolean {
    const root = findRepositoryRoot(dirname(path));
    if (root === undefined || (!this.#analysis.runsGit && !this.#hasHeadMoved(path))) return false;
    if (typeof before === "string") return isStoredInGit(root, path, before);
    return !this.#isUncommitted(path) && !this.#wasUncommitted.has(path);
  }
}

// What the guard keeps in its store, as types and as one method for each use.
import { digest } from "../disk.js";
import { NoclobberError } from "../errors.js";
import { type Agent, agentKey } from "../events.js";
import type { Content } from "../rule/content.js";
import type { RefusalReason, Work } from "../rule/rule.js";
import type { View } from "../rule/view.js";
import type { Store } from "./store.js";

/** Names a content: `t` and a hash for a text, `h` and a hash for a file with no copy, `null` for no file. */
export type ContentId = string | null;

/** `at` is the wall clock in milliseconds. `tick` is the system's monotonic clock, which orders equal times. */
export interface Timestamp {
  readonly at: number;
  readonly tick: number;
}

export interface StoredView extends Timestamp {
  readonly content: ContentId;
  readonly unread: View["unread"];
  /** The agent left a command running that writes to this file, so later changes are its own. */
  readonly isOutput?: boolean | undefined;
  /** A newer content than the view's, of which the agent has already been notified. */
  readonly toldOf?: ContentId | undefined;
}

/** One agent's change to a file. Where one change does not start from the last one's result, someone else came between. */
export interface Change extends Timestamp {
  readonly agent: Agent;
  readonly call: string;
  readonly via: "tool" | "command";
  /** The content before the change. It is absent if the file was as `commit` has it. */
  readonly before?: ContentId | undefined;
  readonly commit?: string | undefined;
  readonly after: ContentId;
  /** Whether it took away work that the agent had not seen. */
  readonly dropped?: boolean | undefined;
}

/** Why a call was refused: by the rule, or because git would reset the work of an agent that is still running. */
export type LogReason = RefusalReason | "running_agent";

export type LogRecord = { readonly at: number; readonly path: string; readonly agent: Agent } & (
  | ({ readonly kind: "change" | "restore" } & Pick<Change, "before" | "after" | "commit">)
  | {
      readonly kind: "merge" | "refusal" | "loss";
      readonly work: Work;
      readonly authors: readonly Agent[];
      readonly reason?: LogReason | undefined;
      readonly copy?: string | undefined;
    }
);

/** A text that was overwritten, kept so that `restore` can bring it back. */
export interface Copy {
  readonly path: string;
  readonly content: ContentId;
  /** The same text without the lost work, if there is one: the base for merging that work back in. */
  readonly base: ContentId;
}

export interface RecentFile {
  readonly path: string;
  /** When the agent last read it, if it did. */
  readonly readAt?: number | undefined;
  /** The file's ctime when the agent last read or wrote it. */
  readonly changedAt?: number | undefined;
}

export interface FileState {
  /** See `statSignature`. */
  readonly signature?: string | undefined;
  /** The id of the file's content. It is absent if the file was not read. */
  readonly content?: ContentId | undefined;
}

/** The state of each file, by its path. */
export type FileStates = Record<string, FileState>;

/** The files as they were before an agent's last command. `at` is when the oldest of them may have been copied. */
export interface SnapshotCache {
  readonly at: number;
  readonly files: FileStates;
}

export interface RunningCommand {
  readonly agent: Agent;
  readonly call: string;
  readonly command: string;
  readonly at: number;
}

/** Around each command, the guard watches this many of the files that the agent last read or wrote. */
const MAX_RECENT_FILES = 300;
/** A journal that grows past its size is trimmed to its newer entries. */
const MAX_JOURNAL_BYTES = { history: 32_000, latest: 48_000, recent: 128_000, written: 2_000_000, log: 16_000_000 };
const COPY_ID_CHARS = 10;
const DAY_MS = 24 * 60 * 60_000;

export function contentIdOf(content: Content): ContentId {
  if (content === null) return null;
  return typeof content === "string" ? `t${digest(content)}` : `h${content.hash}`;
}

export function isAtOrAfter(timestamp: Timestamp, start: Timestamp): boolean {
  return timestamp.at === start.at ? timestamp.tick >= start.tick : timestamp.at > start.at;
}

/** The types that a record's fields must have. A record with others is damaged. */
const REQUIRED_FIELDS = {
  agents: { at: "number" },
  calls: { started: "object", writes: "object" },
  commands: { agent: "object", command: "string", at: "number" },
  copies: { path: "string", content: "string" },
  fired: { at: "number" },
  history: { agent: "object", at: "number" },
  latest: { path: "string", at: "number" },
  log: { agent: "object", path: "string", at: "number" },
  recent: { path: "string" },
  snapshots: { files: "object", at: "number" },
  views: { unread: "object", at: "number" },
  written: { path: "string" },
} as const;

type Table = keyof typeof REQUIRED_FIELDS;
/** The tables whose records are journals: one JSON object a line, added at the end. */
type JournalTable = keyof typeof MAX_JOURNAL_BYTES;

function parseRecord<T>(table: Table, text: string): T | undefined {
  try {
    const record = JSON.parse(text) as Record<string, unknown>;
    const fields = Object.entries(REQUIRED_FIELDS[table]);
    return fields.every(([name, type]) => typeof record[name] === type && record[name] !== null)
      ? (record as T)
      : undefined;
  } catch {
    return undefined;
  }
}

const newerHalf = <T>(entries: T[]): T[] => entries.slice(Math.floor(entries.length / 2));

export class Records {
  readonly #store: Store;

  constructor(store: Store) {
    this.#store = store;
  }

  /** Reads a record that is one JSON object. A damaged one is removed, so that it spoils one call only. */
  #get<T>(table: Table, key: string): T | undefined {
    const text = this.#store.read(table, key);
    return text === undefined ? undefined : (parseRecord<T>(table, text) ?? this.#rejectDamaged(table, key));
  }

  #put(table: Table, key: string, value: object): void {
    this.#store.write(table, key, JSON.stringify(value));
  }

  #rejectDamaged(table: string, key: string): never {
    this.#store.remove(table, key);
    throw new NoclobberError(
      "guard_store_damaged",
      `A record in the guard's store (${table}) was damaged, and has been removed.`,
    );
  }

  /** Reads a journal, which has one JSON object a line. It skips a line that a killed hook cut short. */
  #readJournal<T>(table: Table, key: string): T[] {
    const lines = this.#store.read(table, key)?.split("\n") ?? [];
    return lines.flatMap((line) => (line === "" ? [] : (parseRecord<T>(table, line) ?? [])));
  }

  #append<T>(table: JournalTable, key: string, entry: T, trim: (entries: T[]) => T[] = newerHalf): void {
    const toLine = (value: T): string => `\n${JSON.stringify(value)}`;
    const bytes = this.#store.append(table, key, toLine(entry));
    if (bytes <= MAX_JOURNAL_BYTES[table]) return;
    this.#store.write(table, key, trim(this.#readJournal(table, key)).map(toLine).join(""));
  }

  /** Keeps a copy of a text, and returns the content's id. */
  saveContent(content: Content): ContentId {
    const id = contentIdOf(content);
    if (id !== null && typeof content === "string" && !this.#store.touch("texts", id))
      this.#store.write("texts", id, content);
    return id;
  }

  /** The content with this id, or `undefined` if its copy has aged out. */
  loadContent(id: ContentId | undefined): Content | undefined {
    if (id === null || id === undefined) return id;
    if (id.startsWith("h")) return { hash: id.slice(1) };
    const text = this.#store.read("texts", id);
    return text === undefined || contentIdOf(text) === id ? text : this.#rejectDamaged("texts", id);
  }

  view(agent: Agent, path: string): StoredView | undefined {
    return this.#get("views", agentKey(agent) + path);
  }

  putView(agent: Agent, path: string, view: StoredView): void {
    this.#put("views", agentKey(agent) + path, view);
  }

  /** A file's latest changes, oldest first. */
  history(path: string): Change[] {
    return this.#readJournal("history", path);
  }

  addChange(path: string, change: Change, kind: "change" | "restore" = "change"): void {
    this.#append("history", path, change);
    const { at, agent, before, after, commit } = change;
    this.#append("latest", "", { path, at });
    this.log({ kind, at, path, agent, before, after, commit });
  }

  /** The last few hundred changes that any agent made, oldest first. */
  latestChanges(): { path: string; at: number }[] {
    return this.#readJournal("latest", "");
  }

  /** The files that an agent last read or wrote, oldest first. */
  recentFiles(agent: Agent): RecentFile[] {
    return latestForEachPath(this.#readJournal("recent", agentKey(agent)), MAX_RECENT_FILES);
  }

  addRecentFile(agent: Agent, file: RecentFile): void {
    this.#append("recent", agentKey(agent), file, (files) => latestForEachPath(files, MAX_RECENT_FILES));
  }

  /** The files that any agent's file tool wrote. Git does not list the ignored ones among them. */
  writtenFiles(): string[] {
    return this.#readJournal<RecentFile>("written", "").map(({ path }) => path);
  }

  addWrittenFile(path: string): void {
    this.#append("written", "", { path });
  }

  /** What the hook before a call left for the hook after it. */
  pendingCall<T>(agent: Agent, call: string): T | undefined {
    return this.#get("calls", agentKey(agent) + call);
  }

  putPendingCall(agent: Agent, call: string, pending: object): void {
    this.#put("calls", agentKey(agent) + call, pending);
  }

  removePendingCall(agent: Agent, call: string): void {
    this.#store.remove("calls", agentKey(agent) + call);
  }

  snapshotCache(agent: Agent): SnapshotCache | undefined {
    return this.#get("snapshots", agentKey(agent));
  }

  putSnapshotCache(agent: Agent, cache: SnapshotCache): void {
    this.#put("snapshots", agentKey(agent), cache);
  }

  runningCommands(): RunningCommand[] {
    return this.#store.readAll("commands").flatMap((text) => parseRecord<RunningCommand>("commands", text) ?? []);
  }

  putRunningCommand(command: RunningCommand): void {
    this.#put("commands", agentKey(command.agent) + command.call, command);
  }

  removeRunningCommand(agent: Agent, call: string): void {
    this.#store.remove("commands", agentKey(agent) + call);
  }

  /** When an agent last made a call. An agent that has ended has no such time. */
  lastCallOf(agent: Agent): number | undefined {
    return this.#get<{ at: number }>("agents", agentKey(agent))?.at;
  }

  putLastCall(agent: Agent, at: number | undefined): void {
    if (at === undefined) this.#store.remove("agents", agentKey(agent));
    else this.#put("agents", agentKey(agent), { at });
  }

  /** When a client's hook last ran in a project. */
  lastFired(client: string, project: string): number | undefined {
    return this.#get<{ at: number }>("fired", `${client} ${project}`)?.at;
  }

  putLastFired(client: string, project: string, at: number): void {
    this.#put("fired", `${client} ${project}`, { at });
  }

  copy(id: string): Copy | undefined {
    return this.#get("copies", id);
  }

  /** Returns the id that `restore` takes. */
  addCopy(copy: Copy): string {
    const id = digest(JSON.stringify(copy)).slice(0, COPY_ID_CHARS);
    this.#put("copies", id, copy);
    return id;
  }

  log(record: LogRecord): void {
    this.#append("log", String(Math.floor(record.at / DAY_MS)), record);
  }

  /** The log between two times, oldest first. */
  logBetween(start: number, end: number): LogRecord[] {
    return logDaysBetween(start, end)
      .flatMap((day) => this.logOfDay(day))
      .filter(({ at }) => at >= start);
  }

  logOfDay(day: string): LogRecord[] {
    return this.#readJournal("log", day);
  }
}

/** The log is kept as one journal for each day. These are the keys of the journals that cover two times. */
export function logDaysBetween(start: number, end: number): string[] {
  const firstDay = Math.floor(start / DAY_MS);
  return Array.from({ length: Math.floor(end / DAY_MS) - firstDay + 1 }, (_, index) => String(firstDay + index));
}

function latestForEachPath(files: readonly RecentFile[], limit: number): RecentFile[] {
  const latest = new Map<string, RecentFile>();
  for (const { path, readAt, changedAt } of files) {
    const earlier = latest.get(path);
    latest.delete(path);
    latest.set(path, { path, readAt: readAt ?? earlier?.readAt, changedAt });
  }
  return [...latest.values()].slice(-limit);
}

// What the page asks of its server, and what it gets back. Each call is a POST of JSON to /api/NAME.
// Both ends ship in one package, so nothing here is stable. Times are milliseconds since 1970.

/** An agent's name. It is null for a writer that gave none, and for a change to a file that no hook recorded. */
export type AgentName = string | null;

export type MemoryStatus = { store: string } & (
  | { state: "ready"; version: number }
  | { state: "missing" }
  | { state: "failed"; problem: string }
);

export interface GuardStatus {
  project: string;
  /** Whether a client has the hook installed for the project, or the guard has logged something there. */
  is_in_use: boolean;
  problems: string[];
}

export interface Status {
  /** The revision changes whenever something was committed or logged, which tells the page to read again. */
  revision: string;
  /** The scope that `--scope` named. */
  fixed_scope: string | null;
  memory: MemoryStatus;
  guard: GuardStatus;
}

export type MemoryEventKind = "commit" | "undo" | "purge" | "conflict";
export type FileEventKind = "change" | "restore" | "merge" | "refusal" | "loss";
export type EventKind = MemoryEventKind | FileEventKind;

export interface TimelineEvent {
  /** A commit's id is that of its op, such as `op12`. */
  id: string;
  kind: EventKind;
  at: number;
  agent: AgentName;
  /** The first few of the event's keys, or its file. `subject_count` counts them all. */
  subjects: string[];
  subject_count: number;
  /** Who won the conflict, or whose work was merged, protected or lost. */
  others: AgentName[];
  /** The op that undid this commit. */
  undone_by?: string;
  /** How long the attempt that lost a conflict had run. */
  lost_ms?: number;
}

export interface Timeline {
  /** Newest first. */
  events: TimelineEvent[];
  /** Passed as `from`, this cursor gives this page again, whatever has happened since. */
  cursor: string;
  /** The `from` of the next page, or null on the last. */
  older: string | null;
  /** Why the memory's or the guard's events are left out. */
  problems: string[];
}

export interface DifferenceLine {
  sign: "-" | "+";
  text: string;
}

export interface Difference {
  lines: DifferenceLine[];
  /** Whether lines were left out or shortened. */
  is_cut: boolean;
}

export interface KeyChange {
  key: string;
  is_tool: boolean;
  /** What happened to the key, as a word such as `created`. */
  outcome: string;
  /** Who wrote the value that it replaced. */
  old_agent?: AgentName;
  difference: Difference;
}

export interface CommitDetails {
  source: "commit";
  event: TimelineEvent;
  version: number;
  changes: KeyChange[];
}

export interface ConflictDetails {
  source: "conflict";
  event: TimelineEvent;
  keys: string[];
  lost_to: { agent: AgentName; op: string }[];
}

export interface FileDetails {
  source: "file";
  event: TimelineEvent;
  difference: Difference;
  /** Why the guard refused, as a sentence. */
  reason: string | null;
  /** The command that brings lost lines back. */
  restore_command: string | null;
}

export type EventDetails = CommitDetails | ConflictDetails | FileDetails;

/** The attempts that conflicts threw away, and how long those had run. */
export interface Cost {
  attempts: number;
  lost_ms: number;
}

export interface HotKey extends Cost {
  key: string;
  writes: number;
}

export interface HotFile {
  path: string;
  changes: number;
  merges: number;
  refusals: number;
  losses: number;
}

export interface HotSpots {
  total: Cost & Omit<HotFile, "path">;
  keys: HotKey[];
  files: HotFile[];
  agents: (Cost & { agent: AgentName })[];
  /** What the figures leave out, as sentences. */
  caveats: string[];
  problems: string[];
}

export interface KeyRow {
  key: string;
  /** The start of the value, or the part that a search matched. */
  excerpt: string;
  agent: AgentName;
  at: number;
}

export interface KeyVersion {
  event: TimelineEvent;
  version: number;
  change: KeyChange;
  /** Whether the key had a value after this version. Only such a version can be restored. */
  has_value: boolean;
}

export interface KeyDetails {
  /** Null if the key is absent now. */
  current: { text: string; is_cut: boolean; version: number; expires_at: number | null } | null;
  /** Newest first. */
  versions: KeyVersion[];
  /** The `before` of the next page of versions, or null on the last. */
  older: number | null;
}

/** An undo of an agent or a commit, or a restore of a key's version. With `keeps_readers`, the commits that read the undone work stay. */
export type Reversal =
  | { kind: "agent"; agent: string; since?: number | undefined; keeps_readers: boolean }
  | { kind: "op"; op: string; keeps_readers: boolean }
  | { kind: "version"; key: string; version: number };

/** How many commits each agent has, or how many effects have each name. */
export type Tally<Name> = { name: Name; count: number }[];

export interface Preview {
  /** A hash of all that would be done. The server applies a reversal only while that is still the same. */
  fingerprint: string;
  undone: Tally<AgentName>;
  revived: Tally<AgentName>;
  /** The commits that were not asked about, but read what is undone. They go too, unless they are to be kept. */
  readers: Tally<AgentName>;
  /** The first of the keys that would change. */
  changes: KeyChange[];
  change_count: number;
  cancelled_effects: Tally<string>;
  sent_effects: Tally<string>;
  /** What else the person should know, as sentences. */
  caveats: string[];
}

/** An effect in the outbox that waits for a person to retry or cancel it. */
export interface ParkedEffect {
  id: string;
  op: string;
  name: string;
  state: "blocked" | "failed";
  attempts: number;
  reason: string | null;
  input: string;
}

type Call<Request, Answer> = { request: Request; answer: Answer };
type Optional<Fields> = { [Name in keyof Fields]?: Fields[Name] | undefined };

/** Every request may also name a `scope` inside the one that the server was started on. */
export interface Api {
  status: Call<object, Status>;
  scopes: Call<object, { scopes: string[] }>;
  timeline: Call<Optional<{ from: string; agent: string; only_clashes: boolean }>, Timeline>;
  event: Call<{ id: string } & Optional<{ whole: boolean }>, EventDetails>;
  change: Call<{ key: string; version: number }, KeyChange>;
  hot_spots: Call<Optional<{ period_ms: number }>, HotSpots>;
  keys: Call<Optional<{ prefix: string; after: string }>, { rows: KeyRow[]; has_more: boolean }>;
  search: Call<
    { query: string; mode: "substring" | "text" } & Optional<{ prefix: string }>,
    { rows: KeyRow[]; has_more: boolean }
  >;
  key: Call<{ key: string } & Optional<{ before: number; whole: boolean }>, KeyDetails>;
  preview: Call<{ reversal: Reversal }, Preview>;
  apply: Call<{ reversal: Reversal; fingerprint: string }, { op: string | null }>;
  effects: Call<object, { effects: ParkedEffect[]; has_more: boolean }>;
  resolve_effect: Call<Pick<ParkedEffect, "id" | "state" | "attempts"> & { decision: "retry" | "cancel" }, object>;
}

export type CallName = keyof Api;
export type RequestOf<Name extends CallName> = Api[Name]["request"];
export type AnswerOf<Name extends CallName> = Api[Name]["answer"];

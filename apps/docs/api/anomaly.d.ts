/** What a method does. `"read"` and `"write"` take the first argument as the key; `"ignore"` records nothing. */
type Access = "read" | "write" | "ignore" | {
    reads?: KeysOf;
    writes?: KeysOf;
};

/** Finds the anomalies in a run's ops, which may come in any order. */
export function analyze(ops: Iterable<TraceOp>, options?: AnalyzeOptions): Report;

/** Options of `analyze`. */
export interface AnalyzeOptions {
    /** The trace's model. By default its field names decide. */
    model?: Model | undefined;
    /** The most findings to list, though one of each kind found is always kept. Default 1,000; `Infinity` lists all. */
    maxFindings?: number | undefined;
}

/** Analyses trace files as they stream in, without holding their text or their ops. Several files are one run. */
export function analyzeStream(sources: Iterable<TraceSource>, options?: AnalyzeOptions & ReadOptions): Promise<Report>;

/** The four ways in which parallel agents wrong each other. */
export type Anomaly = "causal_cascade" | "stale_generation" | "phantom_tool" | "tool_effect_reorder";

/** Gives the present time, as a trace holds it. */
type Clock = () => number | bigint | string;

/** Starts a monitor. Ops may come in any order, though commit order needs the smallest horizon. */
export function createMonitor(options?: MonitorOptions): Monitor;

/** Starts a recorder. The traces of several recorders on one host can be checked together. */
export function createRecorder({ onOp, keep, clock }?: RecorderOptions): Recorder;

/** Ops that must each come before the next, round to the first, so that no serial order explains them. */
export interface Cycle {
    edges: {
        from: string;
        to: string;
        kind: EdgeKind;
        key: string;
    }[];
    explanation: string;
}

/** What to do about a report. */
export interface Decision {
    /** The report's `serializable`. */
    safe: boolean;
    level: Level;
    abort: boolean;
    /** One for each listed finding, in the same order; or, at `l4`, one for a cycle. */
    remediations: {
        anomaly: Anomaly | "serialization_cycle";
        remediation: Remediation;
        disposition: Disposition;
    }[];
}

/** Whether a remediation is applied at once, put to a person, or given up on with the run. */
export type Disposition = "abort" | "require_approval" | "auto_remediate";

/** `ww`: both wrote the key. `wr`: the second read the first's write. `rw`: the first read before the second wrote. */
type EdgeKind = "ww" | "wr" | "rw";

/** One anomaly, with the ops that make it. */
export interface Finding {
    anomaly: Anomaly;
    /** The key or tool at stake. For a dependency, the id of the op depended on. */
    key: string;
    ops: string[];
    /** Only on a `causal_cascade` of the `paper` model: the aborted op, or null for an unexplained read. */
    cause?: string | null;
    explanation: string;
}

/** Decides, under a policy, what to do about each finding of a report. */
export function gate(report: Report, policy?: Policy): Decision;

/** A key, how many ops had it written by another while they ran, and how many wrote it. */
interface HotKey {
    key: string;
    contended_ops: number;
    writes: number;
}

/** Finds, from a call's arguments, the key or keys that it touches. */
type KeysOf = (...args: any[]) => string | readonly string[];

/** From `l0`, the worst, to `l4`, which has none of the four anomalies. */
export type Level = "l0" | "l1" | "l2" | "l3" | "l4";

/** The two trace formats. Each has its own rules and its own order of levels. */
export type Model = "schedule" | "paper";

/** Checks a run while it goes on, in bounded memory. */
export interface Monitor {
    /** Takes an op, and returns the findings that it brings. After a refused op, the monitor goes on. */
    push(op: TraceOp): Finding[];
    /** The report on all ops so far. Cycles appear only here. */
    report(): MonitorReport;
}

/** Options of `createMonitor`. */
export interface MonitorOptions extends AnalyzeOptions {
    /** How many of the latest ops each new one is checked against. At most twice as many are held. Default 10,000. */
    horizon?: number | undefined;
}

/** What a monitor has seen so far. Its `hot_keys` count only the ops that it still holds. */
export interface MonitorReport extends Report {
    /** How many ops reached past the horizon. At 0, the findings are exactly those of `analyze`. */
    past_horizon: number;
}

/** Who runs an op, and after which others. */
export interface OpOptions {
    agent?: string | undefined;
    /** By default an id that no other recorder gives. */
    id?: string | undefined;
    /** The ids of ops that have to commit first. */
    dependsOn?: readonly string[] | undefined;
}

/** Who ran an op, and when. A time that a number would round is a string. */
interface OpWindow {
    id: string;
    agent: string | null;
    read_at: number | string;
    commit_at: number | string;
}

/** One op in the `paper` model, which carries values. One of `agent` and `agent_id` is required. */
export interface PaperOp {
    id?: string;
    agent?: string;
    agent_id?: string;
    read_set: readonly string[];
    write_set: readonly string[];
    read_values: Readonly<Record<string, string>>;
    write_values: Readonly<Record<string, string>>;
    read_time: Time;
    write_time: Time;
    planned_tool?: string | null;
    tools_visible_at_read?: readonly string[];
    tools_used?: readonly string[];
    io?: readonly (readonly [cell: string, value: string])[];
    co?: readonly (readonly [cell: string, value: string])[];
    txn?: number | string;
    preds?: readonly (number | string)[];
    aborted?: boolean;
}

/** Reads the text of a trace: JSON Lines, a JSON array, or `{"ops": [...]}`. An error names the line and the field. */
export function parseTrace(text: string, options?: Pick<AnalyzeOptions, "model">): Trace;

/** What the gate does about an anomaly of each level. Levels are those of the `schedule` model, in both models. */
export interface Policy {
    /** Default `l0`. */
    abort_at_or_below?: Level | undefined;
    /** Default `l1`. */
    require_approval_at_or_below?: Level | undefined;
}

/** Options of a long read. */
export interface ReadOptions {
    signal?: AbortSignal | undefined;
    /** Called after each chunk, with the length of all the chunks so far. */
    onProgress?: ((progress: {
        bytes: number;
    }) => void) | undefined;
}

/** Turns what agents do to a store into a trace. */
export interface Recorder {
    /** Runs one read, generate, write, and returns its result. The op is recorded even if it throws. */
    op<Result>(options: OpOptions, run: (op: RecordingOp) => Result | PromiseLike<Result>): Promise<Result>;
    /** The finished ops, in the order that they ended. */
    ops(): ScheduleOp[];
}

/** Options of `createRecorder`. */
export interface RecorderOptions {
    /** Called with each finished op, and awaited: append it to a file, or push it to a monitor. */
    onOp?: ((op: ScheduleOp) => unknown) | undefined;
    /** Whether `ops()` keeps the ops. Default true; turn it off in a process that runs for long. */
    keep?: boolean | undefined;
    /** The time source. By default it is in nanoseconds, and agrees across the processes of one host. */
    clock?: Clock | undefined;
}

/** A running op. Calls through what it wraps are its own, whatever else runs at the same time. */
export interface RecordingOp {
    readonly id: string;
    /** Records `get` and `has` as reads, and `set`, `put` and `delete` as writes, of their first argument. */
    wrap<Store extends object>(store: Store, options?: WrapOptions): Store;
    /** The same for a tool registry, with `register` and `unregister` as writes too. */
    wrapTools<Registry extends object>(registry: Registry, options?: WrapOptions): Registry;
    /** Adds ops that have to commit first. */
    dependOn(...ids: string[]): void;
}

/** The action that removes a finding. */
export type Remediation = {
    kind: "enforce_causal_order";
    dependent: string;
    cause: string | null;
} | {
    kind: "reread_and_regenerate";
    op: string;
    key: string;
} | {
    kind: "pin_tool_registry";
    op: string;
    tool: string;
} | {
    kind: "serialize_writers";
    ops: string[];
    key: string;
};

/** What a trace shows. */
export interface Report {
    model: Model;
    op_count: number;
    level: Level;
    /** Whether the level is `l4` and there is no cycle. */
    serializable: boolean;
    /** Lowest level first, then by time. */
    anomalies: Finding[];
    /** Whether there are more findings than are listed. The level is exact all the same. */
    truncated: boolean;
    cycle: Cycle | null;
    hot_keys: HotKey[];
    /** Every op that `anomalies` and `cycle` name. */
    cited_ops: OpWindow[];
    warnings: string[];
}

/** One read, generate, write in the `schedule` model. Lists default to empty, and times to 0. */
export interface ScheduleOp {
    id: string;
    agent?: string;
    read_set?: readonly string[];
    write_set?: readonly string[];
    tools_read?: readonly string[];
    tools_written?: readonly string[];
    depends_on?: readonly string[];
    read_at?: Time;
    commit_at?: Time;
    /** Keys whose write call failed, and so may or may not have landed. */
    failed_writes?: readonly string[];
    /** The version of the trace format. Absent means 1. */
    trace_version?: number;
}

/** A logical time from 0 to 2^64 - 1, which may have decimals and may be a string, or an ISO 8601 date. */
type Time = number | bigint | string | Date;

/** A trace's ops, each with an `id` and snake_case fields. Unknown fields are kept. */
export interface Trace {
    model: Model;
    ops: TraceOp[];
    warnings: string[];
}

/** An op of either model. */
export type TraceOp = ScheduleOp | PaperOp;

/** One file of a trace. */
export interface TraceSource {
    /** How errors name it. */
    name?: string | undefined;
    /** Its text or UTF-8 bytes: a Node stream, or any other iterable. */
    chunks: AsyncIterable<Uint8Array | string> | Iterable<Uint8Array | string>;
}

/** Options of `wrap` and `wrapTools`. */
export interface WrapOptions {
    /** Methods to record besides the usual ones, or in their place. */
    methods?: Readonly<Record<string, Access>>;
    /** Put before every key, to keep the keys of several stores apart. */
    prefix?: string;
}

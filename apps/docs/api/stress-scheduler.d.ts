/** Throws, with the table of steps as its message, unless the verdict is `passed` or `clean`. */
export function assertPassed(result: Result): void;

/** What every long call takes. */
interface Controls {
    signal?: AbortSignal | undefined;
    onProgress?: ((progress: {
        runs: number;
        total: number;
    }) => void) | undefined;
}

/** Starts a lock-order checker. `order` lists locks from outermost to innermost, if there is a documented order. */
export function createLockOrder({ order }?: {
    order?: readonly string[];
}): LockOrder;

/** Runs a scenario under many schedules. It stops at the first that fails, and shrinks it. */
export function explore(scenario: Scenario, options?: ExploreOptions): Promise<Result>;

/** Options of `explore`. */
export interface ExploreOptions extends Controls {
    /** Default `exhaustive`. */
    strategy?: "exhaustive" | "pct" | "random" | undefined;
    /** Default 1. */
    seed?: number | undefined;
    /** Default 100,000 for `exhaustive`, and 1,000 otherwise. */
    maxRuns?: number | undefined;
    /** For `pct`, one more than the switches that it forces in a run. By default runs take 2 to 5 in turn. */
    depth?: number | undefined;
    faults?: FaultOptions | undefined;
    /** Runs only the schedule of this token, from a failure's `replay`. */
    replay?: string | undefined;
    /** The steps after which a run has hung. Default 10,000. */
    maxSteps?: number | undefined;
    /** The milliseconds after which a step has hung. Default 4,000. */
    timeout?: number | undefined;
    /** The milliseconds that a reply on a socket may take, before its task is thought to wait for another. Default 50. */
    patience?: number | undefined;
}

/** What went wrong, and how to see it again. */
export interface Failure {
    error: string;
    stack: string | null;
    /** Empty where no scheduler ran. */
    steps: Step[];
    /** The token to pass as `replay`, or null where the system, not a seed, chose the timing. */
    replay: string | null;
}

type Fault = NonNullable<Step["fault"]>;

/** Which points may be made to fail, with an error whose `code` is `injected_fault`. */
interface FaultOptions {
    /** The most faults in one run. Default 1. */
    max?: number | undefined;
    /** `before` skips a point's effect; `after` lets it happen, and loses the reply. Default both. */
    kinds?: readonly Fault[] | undefined;
    /** Default every point. */
    at?: ((point: {
        task: string;
        label: string;
    }) => boolean) | undefined;
}

/** A result as text: the verdict, the error, a table of steps, and the replay token. */
export function formatResult({ verdict, reason, explanation, failure }: Result): string;

/** Edges that form a cycle, or one edge that goes against the documented order. */
export interface Inversion {
    edges: LockEdge[];
    explanation: string;
}

/** `by` took the lock `taken` while it held `held`. */
interface LockEdge {
    held: string;
    taken: string;
    by: string;
}

/** Learns which lock is taken while which is held. Call it from the lock itself, so that no use is missed. */
export interface LockOrder {
    /** Call before waiting for the lock, so that a deadlock is recorded too. */
    acquire(holder: string, lock: string): void;
    release(holder: string, lock: string): void;
    edges(): LockEdge[];
    /** The orders that can deadlock, whether or not they did. */
    inversions(): Inversion[];
}

/** One scenario of a suite. */
export interface Mode {
    description: string;
    /** Other names by which it can be chosen. */
    aliases?: readonly string[];
    /** Default `passed`. A control expects `failed` or `race`, and the suite fails if it comes out clean. */
    expected?: Exclude<Verdict, "inconclusive">;
    /** For a control or a mutant, the failure that counts: a reason, or a pattern for the error. Default `assertion`. */
    caughtBy?: Reason | RegExp;
    run(trial: Trial): Promise<Result>;
}

/** A mode's or a mutant's result. It is `ok` if it is what was expected, for the expected reason. */
export interface ModeResult extends Result {
    suite: string;
    mode: string;
    mutant?: string;
    expected: Verdict;
    ok: boolean;
}

/** A mode with a broken part put in, which its oracle has to catch. It expects `failed`, unless it says `race`. */
export interface Mutant extends Mode {
    mode: string;
}

/** A lock that the scheduler knows, so that it can name who waits for whom, and check the order of locks. */
export interface Mutex {
    /** Waits for the lock at a point, runs `section`, and lets go. */
    hold<Value>(task: Task, section: () => Value): Promise<Awaited<Value>>;
}

/** Why a verdict is not a pass. */
export type Reason = "assertion" | "threw" | "deadlock" | "hang" | "lock_order" | "race" | "no_overlap" | "not_exercised" | "not_deterministic" | "out_of_runs" | "replay_diverged";

/** What every kind of run returns. It is plain JSON. */
export interface Result {
    verdict: Verdict;
    reason: Reason | null;
    explanation: string;
    runs: number;
    failure?: Failure;
}

/** Runs a suite's modes, or its mutants, one after another. */
export function runSuite(suite: Suite, options?: SuiteOptions): Promise<SuiteResult>;

/** Sets up fresh state, runs tasks on it, and asserts what must hold. It is called once for each schedule. */
export type Scenario = (world: World) => unknown;

/** A task's turn: from the point at which it waited, to its next. */
export interface Step {
    task: string;
    point: string;
    /** Whether the point was made to fail, before its effect or after it. */
    fault: "before" | "after" | null;
}

/** Scenarios that together prove something. */
export interface Suite {
    name: string;
    description: string;
    modes: Readonly<Record<string, Mode>>;
    mutants?: Readonly<Record<string, Mutant>>;
}

/** Options of `runSuite`. */
export interface SuiteOptions extends Partial<Trial> {
    /** Runs only this mode, or with `mutants` only its mutants, or the mutant of this name. */
    mode?: string | undefined;
    /** Runs the mutants in place of the modes. */
    mutants?: boolean | undefined;
    /** Called before each mode or mutant, and with its result. */
    onStart?: ((heading: Pick<ModeResult, "suite" | "mode" | "mutant" | "expected">) => void) | undefined;
    onResult?: ((result: ModeResult) => void) | undefined;
}

/** The results of a suite. */
export interface SuiteResult {
    ok: boolean;
    results: ModeResult[];
}

/** One of the things that run at once. It runs alone from one point to its next. */
export interface Task {
    readonly name: string;
    /** Lets other tasks run. */
    point(label?: string): Promise<void>;
    /** Lets other tasks run, then calls `effect`. A fault can come before the effect, or after it. */
    point<Value>(label: string, effect: () => Value): Promise<Awaited<Value>>;
    /** A point that passes only while `condition` holds. Use it in place of a loop that polls. */
    until(condition: () => boolean, label?: string): Promise<void>;
    /** Puts a point before each call of a method of `target`, other than those in `except`. */
    wrap<T extends object, Except extends keyof T = never>(target: T, options?: {
        except?: readonly Except[];
    }): Omit<Wrapped<T>, Except> & Pick<T, Except>;
}

/** What a mode or a mutant is run with. */
export interface Trial extends Controls {
    seed: number | undefined;
    /** How many seeded runs to make, where the mode samples. */
    seeds: number | undefined;
    replay: string | undefined;
}

/** `clean` and `race` are the race detector's `passed` and `failed`. `inconclusive` is never a pass. */
export type Verdict = "passed" | "failed" | "inconclusive" | "clean" | "race";

/** What a scenario is given for one run. */
export interface World {
    /** Interleaves tasks until all have ended. Gives their results by name, or rejects with the first error. */
    run<Tasks extends Record<string, (task: Task) => unknown>>(tasks: Tasks): Promise<{
        [Name in keyof Tasks]: Awaited<ReturnType<Tasks[Name]>>;
    }>;
    /** This run's lock of that name. */
    mutex(name: string): Mutex;
    /** Aborts when the run ends, however it ends. Give it to timers, servers and child processes. */
    readonly signal: AbortSignal;
}

/** An object whose methods all return promises. */
type Wrapped<T> = {
    [Name in keyof T]: T[Name] extends (...args: never[]) => Promise<unknown> ? T[Name] : T[Name] extends (...args: infer Args) => infer Value ? (...args: Args) => Promise<Awaited<Value>> : T[Name];
};

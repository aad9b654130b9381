import { checkOneOf, checkOptionNames, checkWholeNumber, invalidOption } from "@noclobber/errors";
import { pluralize } from "@noclobber/text";
import { runOracle, withDeadline } from "../child/deadline.js";
import { withTempFolder } from "../child/scratch.js";
import { CHILD_OPTION_NAMES, type ChildOptions, checkChildOptions, startProcess, startThread } from "../child/start.js";
import { findInversions, inversionProblem } from "../lock-order.js";
import { collectRaces, describeRace, type Race } from "../race/races.js";
import { createShadow, type Shadow, type SharedArray } from "../race/shadow.js";
import { failedResult, inconclusiveResult, type Problem, type Result } from "../result.js";
import { countOverlaps, createOverlapLog, type OverlapLog } from "./overlap.js";
import type { RoleJob } from "./role.js";
import { RoleGroup, type RoleState } from "./role-group.js";

/** Each role is a thread or a process with its own JavaScript engine, so their number is bounded. */
const MAX_ROLES = 128;
const OPTION_NAMES = [...CHILD_OPTION_NAMES, "roles", "using", "check", "minOverlaps", "watch", "locks"];
/** The system chose the timing, so a failure has no steps and no replay token. */
const NO_SCHEDULE = { steps: [], replay: null };

/** Options of `runParallel`. */
export interface ParallelOptions extends ChildOptions {
  /** The module's exports to run, and how many of each. */
  roles: Readonly<Record<string, number>>;
  /** Default `threads`. */
  using?: "threads" | "processes" | undefined;
  /** The oracle. It is given what each role returned, and throws if that is wrong. */
  check?: ((values: Record<string, unknown[]>) => unknown) | undefined;
  /** With fewer overlaps than this, the run is inconclusive. Default 1. */
  minOverlaps?: number | undefined;
  /** Turns the race detector on: shared arrays by name, or a number of cells that `role.probe` reports on. */
  watch?: Readonly<Record<string, SharedArray | number>> | undefined;
  /** The locks that `role.probe` reports on. */
  locks?: readonly string[] | undefined;
}

/** What `runParallel` returns. */
export interface ParallelResult extends Result {
  /** How many times a role began `work` while another role was in its own. */
  overlaps: number;
  races: Race[];
}

function listRoleCopies({ roles }: ParallelOptions): Pick<RoleJob, "exportName" | "name" | "index">[] {
  if (typeof roles !== "object" || roles === null)
    throw invalidOption("roles", "an object such as { writer: 1, reader: 4 }", roles);
  const copiesToRun = Object.entries(roles).flatMap(([exportName, copies]) =>
    Array.from({ length: checkWholeNumber(`roles.${exportName}`, copies, 0, MAX_ROLES) }, (_, index) => ({
      exportName,
      index,
      name: copies > 1 ? `${exportName} ${index}` : exportName,
    })),
  );
  checkWholeNumber("The number of roles", copiesToRun.length, 1, MAX_ROLES);
  return copiesToRun;
}

function createShadowIfWatching({ using, watch, locks }: ParallelOptions, threads: number): Shadow | null {
  if (watch === undefined && locks === undefined) return null;
  if (using === "processes") throw invalidOption("With watch or locks, using", '"threads"', using);
  return createShadow(watch ?? {}, locks ?? [], threads);
}

function valuesByRole({ roles }: ParallelOptions, members: readonly RoleState[]): Record<string, unknown[]> {
  const valuesOf = (role: string): unknown[] =>
    members.filter(({ exportName }) => exportName === role).map(({ value }) => value);
  return Object.fromEntries(Object.keys(roles).map((role) => [role, valuesOf(role)]));
}

function decideVerdict(
  options: ParallelOptions,
  members: readonly RoleState[],
  found: Problem | null,
  overlaps: number,
  races: readonly Race[],
): Omit<Result, "runs"> {
  // A race is reported first, since any other failure is most likely its effect.
  if (races.length > 0) {
    const error = [...races.map(describeRace), ...(found ? [`Then: ${found.error}`] : [])].join("\n");
    return {
      verdict: "race",
      reason: "race",
      explanation: `Nothing orders ${pluralize(races.length, "pair")} of accesses.`,
      failure: { error, stack: null, ...NO_SCHEDULE },
    };
  }
  const firstProblem = found ?? inversionProblem(findInversions(members.flatMap(({ edges }) => edges)));
  if (firstProblem !== null) return failedResult(firstProblem, `in real ${options.using ?? "threads"}`, NO_SCHEDULE);

  const isWatched = options.watch !== undefined;
  if (isWatched && members.every(({ accesses }) => accesses === 0)) {
    return inconclusiveResult(
      "not_exercised",
      "The race detector saw no plain read or write. Reach shared memory through role.memory or role.probe.",
    );
  }
  const overlapSummary = `The roles overlapped ${pluralize(overlaps, "time")}`;
  if (overlaps < (options.minOverlaps ?? 1)) {
    return inconclusiveResult(
      "no_overlap",
      `${overlapSummary}, which is too few. Put each operation in role.work(), and give the roles more to do.`,
    );
  }
  const summary = members.length > 1 ? overlapSummary : "The one role ran to its end";
  return {
    verdict: isWatched ? "clean" : "passed",
    reason: null,
    explanation: isWatched ? `${summary}, with no race.` : `${summary}.`,
  };
}

async function runRoles(options: ParallelOptions, overlapLog: OverlapLog): Promise<ParallelResult> {
  const { module, timeout, execArgv } = checkChildOptions(options);
  const copiesToRun = listRoleCopies(options);
  const shared = {
    parent: process.pid,
    module,
    data: options.data,
    overlapLog,
    shadow: createShadowIfWatching(options, copiesToRun.length),
  };
  const start = options.using === "processes" ? startProcess : startThread;
  const group = new RoleGroup();
  let found: Problem | null;
  try {
    for (const [thread, copy] of copiesToRun.entries()) group.add(start, execArgv, { ...shared, ...copy, thread });
    found = await withDeadline(group.outcome, timeout, options.signal, () => group.describeHang(timeout));
  } finally {
    await group.stop();
  }
  found ??= await runOracle(() => options.check?.(valuesByRole(options, group.members)), timeout, options.signal);
  const overlaps = countOverlaps(overlapLog);
  const races = collectRaces(group.members);
  return { ...decideVerdict(options, group.members, found, overlaps, races), runs: 1, overlaps, races };
}

/** Runs a module's functions in real threads or processes, released together, and proves that they overlapped. */
export async function runParallel(options: ParallelOptions): Promise<ParallelResult> {
  checkOptionNames("runParallel()", options, OPTION_NAMES);
  checkWholeNumber("minOverlaps", options.minOverlaps ?? 1, 0);
  const using = checkOneOf("using", options.using ?? "threads", ["threads", "processes"]);
  if (using === "threads") return runRoles(options, createOverlapLog(null));
  return withTempFolder((folder) => runRoles(options, createOverlapLog(folder)));
}

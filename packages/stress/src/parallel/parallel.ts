import { checkOneOf, checkOptionNames, checkWholeNumber, invalidOption } from "@noclobber/errors";
import { consult, withDeadline } from "../child/deadline.js";
import { withScratch } from "../child/scratch.js";
import { CHILD_OPTIONS, type ChildOptions, settingsOf, startProcess, startThread } from "../child/start.js";
import { findInversions, inversionProblem } from "../lock-order.js";
import { collectRaces, describeRace, type Race } from "../race/races.js";
import { createShadow, type Shadow, type SharedArray } from "../race/shadow.js";
import { count, failed, inconclusive, type Problem, type Result } from "../result.js";
import { Cast, type Member } from "./cast.js";
import { countOverlaps, createClock, type SharedClock } from "./overlap.js";
import type { RoleJob } from "./role.js";

/** Each role is a whole JavaScript engine. */
const MAX_ROLES = 128;
const NO_TRAIL = { steps: [], replay: null };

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

function partsOf({ roles }: ParallelOptions): Pick<RoleJob, "exportName" | "name" | "index">[] {
  if (typeof roles !== "object" || roles === null)
    throw invalidOption("roles", "an object such as { writer: 1, reader: 4 }", roles);
  const parts = Object.entries(roles).flatMap(([exportName, copies]) =>
    Array.from({ length: checkWholeNumber(`roles.${exportName}`, copies, 0, MAX_ROLES) }, (_, index) => ({
      exportName,
      index,
      name: copies > 1 ? `${exportName} ${index}` : exportName,
    })),
  );
  checkWholeNumber("The number of roles", parts.length, 1, MAX_ROLES);
  return parts;
}

function shadowOf({ using, watch, locks }: ParallelOptions, threads: number): Shadow | null {
  if (watch === undefined && locks === undefined) return null;
  if (using === "processes") throw invalidOption("With watch or locks, using", '"threads"', using);
  return createShadow(watch ?? {}, locks ?? [], threads);
}

function valuesByRole({ roles }: ParallelOptions, members: readonly Member[]): Record<string, unknown[]> {
  const valuesOf = (role: string): unknown[] =>
    members.filter(({ exportName }) => exportName === role).map(({ value }) => value);
  return Object.fromEntries(Object.keys(roles).map((role) => [role, valuesOf(role)]));
}

function judge(
  options: ParallelOptions,
  members: readonly Member[],
  found: Problem | null,
  overlaps: number,
  races: readonly Race[],
): Omit<Result, "runs"> {
  // What goes wrong after a race is most likely its effect.
  if (races.length > 0) {
    const error = [...races.map(describeRace), ...(found ? [`Then: ${found.error}`] : [])].join("\n");
    return {
      verdict: "race",
      reason: "race",
      explanation: `Nothing orders ${count(races.length, "pair")} of accesses.`,
      failure: { error, stack: null, ...NO_TRAIL },
    };
  }
  const fault = found ?? inversionProblem(findInversions(members.flatMap(({ edges }) => edges)));
  if (fault !== null) return failed(fault, `in real ${options.using ?? "threads"}`, NO_TRAIL);

  const isWatched = options.watch !== undefined;
  if (isWatched && members.every(({ accesses }) => accesses === 0)) {
    return inconclusive(
      "not_exercised",
      "The race detector saw no plain read or write. Reach shared memory through role.memory or role.probe.",
    );
  }
  const measured = `The roles overlapped ${count(overlaps, "time")}`;
  if (overlaps < (options.minOverlaps ?? 1)) {
    return inconclusive(
      "no_overlap",
      `${measured}, which is too few. Put each operation in role.work(), and give the roles more to do.`,
    );
  }
  return {
    verdict: isWatched ? "clean" : "passed",
    reason: null,
    explanation: `${members.length > 1 ? measured : "The one role ran to its end"}${isWatched ? ", with no race" : ""}.`,
  };
}

async function perform(options: ParallelOptions, clock: SharedClock): Promise<ParallelResult> {
  const { module, timeout, execArgv } = settingsOf(options);
  const parts = partsOf(options);
  const shared = { parent: process.pid, module, data: options.data, clock, shadow: shadowOf(options, parts.length) };
  const start = options.using === "processes" ? startProcess : startThread;
  const cast = new Cast();
  let found: Problem | null;
  try {
    for (const [thread, part] of parts.entries()) cast.add(start, execArgv, { ...shared, ...part, thread });
    found = await withDeadline(cast.outcome, timeout, options.signal, () => cast.describeHang(timeout));
  } finally {
    await cast.stop();
  }
  found ??= await consult(() => options.check?.(valuesByRole(options, cast.members)), timeout, options.signal);
  const [overlaps, races] = [countOverlaps(clock), collectRaces(cast.members)];
  return { ...judge(options, cast.members, found, overlaps, races), runs: 1, overlaps, races };
}

/** Runs a module's functions in real threads or processes, released together, and proves that they overlapped. */
export async function runParallel(options: ParallelOptions): Promise<ParallelResult> {
  checkOptionNames("runParallel()", options, [
    ...CHILD_OPTIONS,
    "roles",
    "using",
    "check",
    "minOverlaps",
    "watch",
    "locks",
  ]);
  checkWholeNumber("minOverlaps", options.minOverlaps ?? 1, 0);
  if (checkOneOf("using", options.using ?? "threads", ["threads", "processes"]) === "threads")
    return perform(options, createClock(null));
  return withScratch((folder) => perform(options, createClock(folder)));
}

// Agents under the scheduler, with a point before each hook and each tool, and wherever a hook waits for a lease.
import { AssertionError } from "node:assert";
import { appendFileSync } from "node:fs";
import { defaultParts, type GuardParts } from "@noclobber/guard/internal";
import { explore, type Result, type Task, type Trial, type World } from "@noclobber/stress";
import { withTempFolder } from "@noclobber/stress/internal";
import { passedResult, requireCoverage } from "../results.js";
import { deriveSeed, parseSeedToken } from "../seeds.js";
import { Agent, type ContentionCounts } from "./agent.js";
import { SimulatedClient } from "./client.js";
import { type Flaw, HOOKS } from "./flaws.js";
import { Oracle } from "./oracle.js";
import { type Action, createProgramGenerator } from "./programs.js";
import { createProject, type Project, resetProject } from "./project.js";

const DEFAULT_SEEDS = 40;
/** The first schedule of a seed switches at every step. The others let one agent get far ahead. */
const SCHEDULES_PER_SEED = 3;
/** A step runs git and a shell, which a busy machine can hold up. */
const STEP_TIMEOUT_MS = 60_000;

/** These commands take no lease, so the guard promises nothing about a call that runs at the same instant. */
const RUN_ALONE: ReadonlySet<Action["kind"]> = new Set(["script", "git checkout"]);

const TEAM = [
  { name: "parent", session: "first", subagent: undefined, merge: true },
  { name: "subagent", session: "first", subagent: "subagent", merge: true },
  { name: "other", session: "second", subagent: undefined, merge: false },
];

/** Gives each task the real parts, on a clock that all share. It moves so slowly that no lease runs out. */
function scheduledParts(project: Project, contention: ContentionCounts): (task: Task) => GuardParts {
  const parts = defaultParts(project.store);
  let time = Date.now();
  let releases = 0;
  const release: GuardParts["leases"]["release"] = (path, lease) => {
    releases++;
    parts.leases.release(path, lease);
  };
  return (task) => {
    const sleep = async (): Promise<void> => {
      const releasesBefore = releases;
      contention["waits for a lease"]++;
      await task.until(() => releases > releasesBefore, "wait for a lease");
    };
    return { ...parts, leases: { ...parts.leases, release }, clock: { now: () => ++time, sleep } };
  };
}

async function runOnce(
  world: World,
  project: Project,
  seed: number,
  flaw: Flaw,
  contention: ContentionCounts,
): Promise<void> {
  resetProject(project);
  const oracle = new Oracle(project);
  const partsFor = scheduledParts(project, contention);
  const nextProgram = createProgramGenerator(seed);
  /** The agents that are in an action, and whether that action runs alone. */
  const activeAgents = new Map<string, boolean>();

  const agents = TEAM.map(({ name, session, subagent, merge }) => {
    const program = nextProgram();
    const run = async (task: Task): Promise<void> => {
      const parts = { ...partsFor(task), merge };
      const agent = new Agent({
        task,
        project,
        session,
        subagent,
        parts,
        oracle,
        contention,
        hook: HOOKS[flaw](parts),
      });
      for (const action of program) {
        const isAlone = RUN_ALONE.has(action.kind);
        await task.until(
          () => (isAlone ? activeAgents.size === 0 : ![...activeAgents.values()].includes(true)),
          action.kind,
        );
        activeAgents.set(name, isAlone);
        await agent.act(action).finally(() => activeAgents.delete(name));
      }
    };
    return [name, run] as const;
  });
  // No hook runs for a person, so the guard can protect only what they save between calls.
  const person = async (task: Task): Promise<void> => {
    await task.until(() => activeAgents.size === 0, "save in an editor");
    appendFileSync(project.notes, "- a note of a person.\n");
  };
  await world.run({ ...Object.fromEntries(agents), person });
  oracle.checkCounter();
}

/** A replay token of this suite is a seed, which decides both the programs and their schedules. */
const TOKEN_PREFIX = "g1.";

/** The guard loads its code for commands on first use, and that wait would make the first run unlike the others. */
async function warmUp(project: Project): Promise<void> {
  await new SimulatedClient({ project, session: "warm-up", hook: HOOKS.none(defaultParts(project.store)) }).run("true");
}

/** Shrinking takes most of a mutant's time, and nobody reads a failure that was expected. A replay does shrink it. */
const exploreWithoutShrinking: typeof explore = async (scenario, options) => {
  let broken: AssertionError | undefined;
  const result = await explore(async (world) => {
    try {
      await scenario(world);
    } catch (error) {
      if (!(error instanceof AssertionError)) throw error;
      broken ??= error;
    }
  }, options);
  if (broken === undefined) return result;
  const failure = { error: `AssertionError: ${broken.message}`, stack: broken.stack ?? null, steps: [], replay: null };
  return { ...result, verdict: "failed", reason: "assertion", explanation: "An assertion failed.", failure };
};

export function runScheduled(flaw: Flaw, trial: Trial): Promise<Result> {
  const { seed: firstSeed = 1, seeds = DEFAULT_SEEDS, replay, signal, onProgress } = trial;
  return withTempFolder(async (folder) => {
    const project = createProject(folder);
    await warmUp(project);
    const contention: ContentionCounts = { merges: 0, refusals: 0, "waits for a lease": 0, "restored losses": 0 };
    const search = async (seed: number, explorer: typeof explore): Promise<Result> => {
      const result = await explorer((world) => runOnce(world, project, seed, flaw, contention), {
        strategy: "pct",
        maxRuns: SCHEDULES_PER_SEED,
        seed,
        timeout: STEP_TIMEOUT_MS,
        signal,
      });
      return result.failure ? { ...result, failure: { ...result.failure, replay: TOKEN_PREFIX + seed } } : result;
    };
    if (replay !== undefined) return search(parseSeedToken("guard", TOKEN_PREFIX, replay), explore);

    let runs = 0;
    for (let index = 0; index < seeds; index++) {
      const result = await search(deriveSeed(firstSeed, index), flaw === "none" ? explore : exploreWithoutShrinking);
      runs += result.runs;
      if (result.verdict !== "passed") return { ...result, runs };
      onProgress?.({ runs, total: seeds * SCHEDULES_PER_SEED });
    }
    const counts = Object.entries(contention).map(([kind, count]) => `${count} ${kind}`);
    const result = passedResult(runs, `No unseen line was lost in silence in ${runs} runs.`);
    return requireCoverage(result, !Object.values(contention).includes(0), `They had ${counts.join(", ")}.`);
  });
}

// Eight agents in real processes add lines to one file, each through a hook process of its own.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { type Result, runParallel, type Trial } from "@noclobber/stress";
import { withTempFolder } from "@noclobber/stress/internal";
import { requireCoverage } from "../results.js";
import { type EventCounts, type Job, lineAddedBy } from "./guard-roles.js";
import { COMMITTED_LINES, createProject, splitLines } from "./project.js";

const AGENTS = 8;
const TIMEOUT_MS = 30 * 60_000;

export type Workload = Pick<Job, "flaw" | "changes" | "kills"> & Partial<Pick<Job, "installedHook">>;

function checkNotes({ project, changes }: Job): void {
  const added = Array.from({ length: AGENTS * changes }, (_, index) =>
    lineAddedBy(index % AGENTS, Math.floor(index / AGENTS) + 1),
  );
  const found = splitLines(readFileSync(project.notes, "utf8"));
  const missing = added.filter((line) => !found.includes(line));
  assert.ok(missing.length === 0, `A line was lost: ${missing.length} of ${added.length}, such as "${missing[0]}"`);
  const repeated = found.filter((line, index) => found.indexOf(line) !== index);
  assert.ok(repeated.length === 0, `${repeated.length} lines are there twice, such as "${repeated[0]}"`);
  assert.deepEqual(new Set(found), new Set([...COMMITTED_LINES, ...added]));
}

/** `seeds`, if it is given, is the number of changes that each agent makes. */
export function runInProcesses(workload: Workload, { seed = 1, seeds, signal }: Partial<Trial>): Promise<Result> {
  return withTempFolder(async (folder) => {
    const changes = seeds ?? workload.changes;
    const job: Job = {
      ...workload,
      installedHook: workload.installedHook,
      changes,
      seed,
      project: createProject(folder),
    };
    let countsByAgent: EventCounts[] = [];
    const result = await runParallel({
      module: new URL("./guard-roles.js", import.meta.url),
      roles: { agent: AGENTS },
      using: "processes",
      data: job,
      check({ agent }) {
        countsByAgent = agent as EventCounts[];
        checkNotes(job);
      },
      timeout: TIMEOUT_MS,
      signal,
    });
    const total = (kind: keyof EventCounts): number => countsByAgent.reduce((sum, counts) => sum + counts[kind], 0);
    const totals = (Object.keys(countsByAgent[0] ?? {}) as (keyof EventCounts)[]).map(
      (kind) => `${total(kind)} ${kind}`,
    );
    const wasContested =
      total("merges") > 0 && total("refusals") > 0 && workload.kills.every((point) => total(`kills ${point}`) > 0);
    return requireCoverage(
      result,
      wasContested,
      `All ${AGENTS * changes} lines are there once, after ${totals.join(", ")}.`,
    );
  });
}

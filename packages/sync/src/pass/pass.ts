// One pass: rounds of planning (`plan-round.ts`) and applying (`apply-plan.ts`), until nothing is left or nothing more
// can be done.
import type { Excludes } from "../exclude-patterns.js";
import { isConflictCopy } from "../plan/names.js";
import { type Action, type Tree, targetPath } from "../plan/trees.js";
import { addToReport, emptyReport, type Progress, type Report } from "../report.js";
import { PlanApplier } from "./apply-plan.js";
import { applyLoosenings } from "./permissions.js";
import { planRound, type RoundPlan } from "./plan-round.js";
import type { PassSettings, PassSetup } from "./setup.js";
import { staleWarnings } from "./stale-edits.js";
import { WorkPool } from "./work-pool.js";

/** A file that changes in every one of these rounds is reported, and left for the next pass. */
const MAX_ROUNDS = 8;
const KEPT_CHANGING_ERROR = { path: "", code: "changed", message: "Files kept changing during the pass. Sync again." };
const HIDDEN_NAMES_WARNING =
  "The server does not list names that start with a dot. Those that this folder has are synced, but new ones from other machines cannot be found.";

/** The conflict copies in the local tree, once some actions are done. */
function unresolvedAfter(local: Tree, actions: readonly Action[]): string[] {
  const copies = new Set([...local.keys()].filter(isConflictCopy));
  for (const action of actions) {
    if (!("side" in action) || action.side !== "local") continue;
    if (action.type === "delete" || action.type === "move") copies.delete(action.path);
    const createsFile = action.type === "copy" || "to" in action;
    if (createsFile && isConflictCopy(targetPath(action))) copies.add(targetPath(action));
  }
  return [...copies].sort();
}

/**
 * The paths at which one side may still hold bytes that the other has dropped. Their permissions must not be loosened
 * yet.
 */
function pathsStillDiffering(
  { actions, skipped, trees, partial, loosenings }: RoundPlan,
  done: readonly Action[],
  { errors }: WorkPool,
): string[] {
  const finished = new Set(done);
  const unfinished = actions.filter((action) => ["conflict", "merge"].includes(action.type) || !finished.has(action));
  const inUse = skipped.filter(({ path }) => trees.local.get(path)?.kind === "file" && trees.remote.has(path));
  // The next round may have more to delete from any folder.
  const hasNextRound = partial && done.some((action) => "side" in action);
  const folders = hasNextRound ? loosenings.filter(({ path }) => trees.local.get(path)?.kind === "folder") : [];
  return [...unfinished, ...errors, ...inUse, ...folders].map(({ path }) => path);
}

/** Runs the rounds of one pass. The excludes are read again for each, since a round can download new rules. */
export async function runRounds(settings: PassSettings, readExcludes: () => Excludes): Promise<Report> {
  const report = emptyReport();
  const progress: Progress = { files: 0, total_files: 0, bytes: 0, total_bytes: 0 };
  const isDryRun = settings.commit === null;
  // What failed in one round is tried again in the next, so only the last one's errors stand.
  for (let round = 1; ; round++) {
    const setup: PassSetup = { ...settings, base: new Map(), excludes: readExcludes() };
    const pool = new WorkPool(setup);
    const roundPlan = await planRound(setup, pool);
    if (round === 1 && setup.sides.remote.hidesDotNames) report.warnings.push(HIDDEN_NAMES_WARNING);
    if (roundPlan === null) return { ...report, unresolved: unresolvedAfter(setup.base, []) };
    const { trees, actions, skipped, partial } = roundPlan;
    const done = isDryRun ? actions : await new PlanApplier(setup, roundPlan, pool, progress).run(actions);
    let loosened = roundPlan.loosenings;
    if (!isDryRun && loosened.length > 0)
      loosened = await applyLoosenings(setup, trees, loosened, pathsStillDiffering(roundPlan, done, pool), pool);
    for (const action of [...roundPlan.chmods, ...done, ...loosened]) addToReport(report, action);
    const staleEditWarnings = staleWarnings(setup, trees, roundPlan.staleEdits, done);
    report.warnings = [...new Set([...report.warnings, ...roundPlan.warnings, ...staleEditWarnings])];

    const { errors, hasGivenUp } = pool;
    const hasMore =
      (partial && done.some((action) => "side" in action)) || errors.some(({ code }) => code === "changed");
    if (hasMore && !isDryRun && !hasGivenUp && round < MAX_ROUNDS) continue;
    if (hasMore && round === MAX_ROUNDS && errors.length === 0) errors.push({ ...KEPT_CHANGING_ERROR });
    return { ...report, unresolved: unresolvedAfter(trees.local, done), skipped, errors };
  }
}

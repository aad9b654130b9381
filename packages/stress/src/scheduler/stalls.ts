// Describes the ways in which a run can fail to finish.
import { pluralize } from "@noclobber/text";
import { createProblem, type Problem, problemFromThrown } from "../result.js";
import type { TaskGroup } from "./task-group.js";
import type { TaskState } from "./task-state.js";

export const NOT_AWAITED: Problem = createProblem(
  "threw",
  "The scenario returned while its tasks were running. Await world.run().",
);

function describeWaits(tasks: readonly TaskState[]): string {
  return tasks.map((task) => task.describeWait()).join("; ");
}

/** Explains why no task can take a step. */
export function describeDeadlock(tasks: readonly TaskState[], groups: readonly TaskGroup[]): Problem {
  // Tasks often wait for one that has thrown. Its error is then the real cause.
  const errors = groups.flatMap((group) => group.errors);
  if (errors.length > 0) return problemFromThrown(errors[0]);
  const stuck = tasks.filter((task) => !task.isDone);
  const reason = stuck.length > 1 || stuck.some((task) => task.points.length > 0) ? "deadlock" : "hang";
  return createProblem(reason, `No task can go on (${reason}): ${describeWaits(stuck)}.`);
}

export function describeTimeout(tasks: readonly TaskState[], timeoutMs: number): Problem {
  const where = describeWaits(tasks.filter((task) => !task.isDone)) || "the scenario waits outside its tasks";
  return createProblem("hang", `No step ended for ${timeoutMs} ms: ${where}. If that is normal, raise timeout.`);
}

export function describeStepLimit(maxSteps: number): Problem {
  const steps = pluralize(maxSteps, "step");
  return createProblem(
    "hang",
    `The tasks had not ended after ${steps}, half of them taken in fair turns. If they need more, raise maxSteps.`,
  );
}

import { count, type Problem, problem, problemOf } from "../result.js";
import type { Group } from "./group.js";
import type { TaskState } from "./task-state.js";

export const NOT_AWAITED: Problem = problem(
  "threw",
  "The scenario returned while its tasks were running. Await world.run().",
);

function describeWaits(tasks: readonly TaskState[]): string {
  return tasks.map((task) => task.describeWait()).join("; ");
}

/** Why no task can go on. */
export function standstill(tasks: readonly TaskState[], groups: readonly Group[]): Problem {
  // Others often wait for a task that died, and its error is the cause.
  const errors = groups.flatMap((group) => group.errors);
  if (errors.length > 0) return problemOf(errors[0]);
  const stuck = tasks.filter((task) => !task.isDone);
  const reason = stuck.length > 1 || stuck.some((task) => task.points.length > 0) ? "deadlock" : "hang";
  return problem(reason, `No task can go on (${reason}): ${describeWaits(stuck)}.`);
}

export function timedOut(tasks: readonly TaskState[], milliseconds: number): Problem {
  const where = describeWaits(tasks.filter((task) => !task.isDone)) || "the scenario waits outside its tasks";
  return problem("hang", `No step ended for ${milliseconds} ms: ${where}. If that is normal, raise timeout.`);
}

export function outOfSteps(maxSteps: number): Problem {
  const steps = count(maxSteps, "step");
  return problem(
    "hang",
    `The tasks had not ended after ${steps}, half of them taken in fair turns. If they need more, raise maxSteps.`,
  );
}

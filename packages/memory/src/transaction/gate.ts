// Follows the gate's policy for a conflict, as for the anomalies that its commit would have made.

import { gate, type Policy, type Report } from "@noclobber/anomaly";
import { CALLBACK, type OptionRule } from "@noclobber/errors";
import { type Conflict, conflictError } from "../model/conflict.js";

/** What to do about a conflict, where it is not simply to retry. */
export interface GateOptions {
  /** As for `gate` in `@noclobber/anomaly`. With `{}`, a retraction aborts, and a stale read needs approval. */
  policy?: Policy | undefined;
  /** Asked where the policy requires approval. True runs the callback again; a stale commit is never let through. */
  approve?: ((conflict: Conflict) => boolean | Promise<boolean>) | undefined;
}

function decide({ changes }: Pick<Conflict, "changes">, policy: Policy): ReturnType<typeof gate> {
  const anomalies = changes.map(({ anomaly, key }) => ({ anomaly, key, ops: [], explanation: "" }));
  return gate({ anomalies, cycle: null } as Partial<Report> as Report, policy);
}

export const GATE_RULES: Record<keyof GateOptions, OptionRule> = {
  // The gate itself refuses a wrong field or level, and so does it now and not at the first conflict.
  policy: {
    expected: "an object",
    accepts: (value) => typeof value === "object" && value !== null && !decide({ changes: [] }, value).abort,
  },
  approve: CALLBACK,
};

/** Throws unless another attempt may be made. `beforeAsking` is called before a wait for a person. */
export async function passGate(
  conflict: Conflict,
  policy: Policy,
  approve: GateOptions["approve"],
  beforeAsking: () => Promise<void>,
): Promise<void> {
  const { abort, remediations } = decide(conflict, policy);
  if (abort) throw conflictError(conflict, "aborted", "The policy says to abort.");
  if (!remediations.some(({ disposition }) => disposition === "require_approval")) return;
  if (approve === undefined)
    throw conflictError(
      conflict,
      "approval_required",
      "The policy requires approval to retry. Give an approve callback.",
    );
  await beforeAsking();
  if ((await approve(conflict)) !== true) throw conflictError(conflict, "aborted", "A retry was not approved.");
}

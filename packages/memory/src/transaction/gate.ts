// Asks the anomaly gate's policy whether a conflict may be retried. The conflict is judged as the anomalies that its
// commit would have caused.

import { type Decision, gate, type Policy, type Report } from "@noclobber/anomaly";
import { CALLBACK, type OptionRule } from "@noclobber/errors";
import { type Conflict, conflictError } from "../model/conflict.js";

/** What to do about a conflict, where it is not simply to retry. */
export interface GateOptions {
  /** As for `gate` in `@noclobber/anomaly`. With `{}`, a retraction aborts, and a stale read needs approval. */
  policy?: Policy | undefined;
  /** Asked where the policy requires approval. True runs the callback again; a stale commit is never let through. */
  approve?: ((conflict: Conflict) => boolean | Promise<boolean>) | undefined;
}

function askGate({ changes }: Pick<Conflict, "changes">, policy: Policy): Pick<Decision, "abort" | "remediations"> {
  // The gate's verdict on each finding depends only on its kind, so the rest of the report is empty.
  const report: Report = {
    model: "schedule",
    op_count: 0,
    level: "l0",
    serializable: false,
    anomalies: changes.map(({ anomaly, key }) => ({ anomaly, key, ops: [], explanation: "" })),
    truncated: false,
    cycle: null,
    hot_keys: [],
    cited_ops: [],
    warnings: [],
  };
  return gate(report, policy);
}

export const GATE_RULES: Record<keyof GateOptions, OptionRule> = {
  // The gate throws for a wrong field or level. Asking it here makes that happen at once, and not at the first
  // conflict.
  policy: {
    expected: "an object",
    accepts: (value) => typeof value === "object" && value !== null && !askGate({ changes: [] }, value).abort,
  },
  approve: CALLBACK,
};

/** Throws unless another attempt may be made. `beforeAsking` is called before a wait for a person. */
export async function checkRetryAllowed(
  conflict: Conflict,
  policy: Policy,
  approve: GateOptions["approve"],
  beforeAsking: () => Promise<void>,
): Promise<void> {
  const { abort, remediations } = askGate(conflict, policy);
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

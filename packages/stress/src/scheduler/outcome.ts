import type { Problem, Step } from "../result.js";
import type { Choice } from "./choice.js";

/** How one run went. */
export interface Outcome {
  readonly problem: Problem | null;
  /** Whether the chooser gave up, because the run left its path. */
  readonly hasDiverged: boolean;
  /** Whether the watchdog ended it, so that running it again would be slow. */
  readonly wasStopped: boolean;
  /** Whether it went on for so long that tasks were made to take turns. Those turns are not in `choices`. */
  readonly wasForced: boolean;
  /** Whether a task took a step while another was under way. */
  readonly hasOverlap: boolean;
  readonly choices: readonly Choice[];
  readonly steps: Step[];
}

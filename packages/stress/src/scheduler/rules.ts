import type { Fault } from "./choice.js";
import type { Patience } from "./patience.js";

/** What is the same for every run of a search. */
export interface Rules {
  readonly maxSteps: number;
  readonly timeout: number;
  readonly maxFaults: number;
  faultsAt(task: string, label: string): readonly Fault[];
  readonly patience: Patience;
}

import type { ModeResult } from "@noclobber/stress";
import type { StressFlags } from "./flags.js";

/** What the user asked of `noclobber stress`. */
export interface Job {
  readonly suite: string | undefined;
  readonly mode: string | undefined;
  readonly flags: StressFlags;
}

/** A suite, as `--list` shows it. */
export interface Listing {
  suite: string;
  description: string;
  modes: { mode: string; expected: string; description: string }[];
  mutants: { mutant: string; mode: string; description: string }[];
}

/** Which result is being worked on. */
export type Heading = Pick<ModeResult, "suite" | "mode" | "mutant" | "expected">;

/** What the process that runs the scenarios tells the one that prints. */
export type News =
  | { type: "alive" }
  | { type: "begin"; heading: Heading; stallMs: number }
  | { type: "progress"; runs: number; total: number }
  | { type: "result"; result: ModeResult; isLoneScenario: boolean }
  | { type: "listing"; suites: Listing[] }
  | { type: "refused"; code: string; message: string }
  | { type: "crashed"; error: string; stack: string | null }
  | { type: "end" };

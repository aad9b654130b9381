// The messages between the CLI and its runner, the child process in which scenarios run.
import type { ModeResult } from "@noclobber/stress";
import type { StressFlags } from "./flags.js";

/** What the user asked of `noclobber stress`. */
export interface Job {
  readonly suite: string | undefined;
  readonly mode: string | undefined;
  readonly flags: StressFlags;
}

/** A suite, as `--list` shows it. */
export interface SuiteListing {
  suite: string;
  description: string;
  modes: { mode: string; expected: string; description: string }[];
  mutants: { mutant: string; mode: string; description: string }[];
}

/** Identifies the mode or the mutant that is running. */
export type RunId = Pick<ModeResult, "suite" | "mode" | "mutant" | "expected">;

/** What the runner sends to the CLI. After "begin", a silence of `stallMs` counts as a hang. */
export type RunnerMessage =
  | { type: "heartbeat" }
  | { type: "begin"; run: RunId; stallMs: number }
  | { type: "progress"; runs: number; total: number }
  | { type: "result"; result: ModeResult; isLoneScenario: boolean }
  | { type: "listing"; suites: SuiteListing[] }
  | { type: "refused"; code: string; message: string }
  | { type: "crashed"; error: string; stack: string | null }
  | { type: "end" };

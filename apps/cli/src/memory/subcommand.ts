// What the subcommands of `noclobber memory` have in common.
import type { LongOptions, Memory } from "@noclobber/memory";
import { startProgress } from "../terminal/progress.js";
import type { MemoryFlags } from "./flags.js";

/** What a subcommand has to print. */
export interface Output {
  /** The document that is printed with `--json`. */
  readonly document: unknown;
  /** The text that is printed without it. */
  readonly lines: readonly string[];
  /** Whether the command exits 1. */
  readonly isBad?: boolean;
}

/** `Args` must match the arguments that command.ts declares. A subcommand that streams its own output returns null. */
export type Subcommand<Args = [], Flags = MemoryFlags> = (
  memory: Memory,
  args: Args,
  flags: Flags,
) => Promise<Output | null>;

/** Shows a progress bar during one of the memory's long operations. */
export function withProgress<Value>(label: string, work: (options: LongOptions) => Promise<Value>): Promise<Value> {
  const bar = startProgress(1, label);
  return work({ onProgress: ({ done, total }) => bar.update(done / Math.max(total, 1)) }).finally(bar.stop);
}

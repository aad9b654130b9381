import { getSystemErrorMap } from "node:util";
import { failedWith, isRecord, NoclobberError } from "@noclobber/errors";

/** The exit codes, which mean the same for every command. */
export const EXIT = {
  /** The command ran, and found nothing wrong. */
  good: 0,
  /** The command ran, and its answer is bad: a lost write, a conflict, a missing key. */
  bad: 1,
  /** The command gave no answer, because of bad usage, bad input or a fault in noclobber. */
  refused: 2,
} as const;
export type ExitCode = (typeof EXIT)[keyof typeof EXIT];

/** How a command's action reports its exit code, since Commander drops what an action returns. */
export type SetExitCode = (code: ExitCode) => void;

/** Turns a failed system call into an error for the user. Any other error is returned as it is. */
export function fileError(error: unknown, verb: "read" | "write", path: string): unknown {
  if (!isRecord(error) || typeof error.errno !== "number") return error;
  const [, reason] = getSystemErrorMap().get(error.errno) ?? [];
  if (reason === undefined) return error;
  return new NoclobberError(`cannot_${verb}`, `Cannot ${verb} ${path}: ${reason}. Check the path and its permissions.`);
}

/** Rethrows any error but a closed pipe. A reader such as `head` may leave early, and that is no failure. */
export function ignoreClosedPipe(error: unknown): void {
  if (!failedWith(error, "EPIPE")) throw error;
}

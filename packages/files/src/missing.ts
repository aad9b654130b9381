import { failedWith } from "@noclobber/errors";

/** Whether a file operation failed because there is no such file. A path that leads through a file counts too. */
export function isMissingFile(error: unknown): boolean {
  return failedWith(error, "ENOENT", "ENOTDIR");
}

/** Runs a file operation, and returns `undefined` if there is no such file. */
export function unlessMissing<T>(operation: () => T): T | undefined {
  try {
    return operation();
  } catch (error) {
    if (isMissingFile(error)) return undefined;
    throw error;
  }
}

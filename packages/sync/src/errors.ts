import { inspect } from "node:util";

/** The stable codes of this package's errors. */
export type ErrorCode =
  | "changed"
  | "closed"
  | "disk_full"
  | "invalid_option"
  | "io_error"
  | "marker_missing"
  | "mass_delete"
  | "permission_denied"
  | "remote_busy"
  | "remote_error"
  | "remote_unreachable"
  | "root_missing"
  | "state_corrupt"
  | "sync_locked"
  | "unknown_version"
  | "unsafe_side"
  | "unsupported_version";

/** An expected error. Tell errors apart by `code`, since `instanceof` fails across bundles. */
export class NoclobberError extends Error {
  override readonly name = "NoclobberError";
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

/** A condition did not hold, and nothing was done. */
export function changed(name: string): NoclobberError {
  return new NoclobberError("changed", `${name} changed while it was being synced. Sync again once it is still.`);
}

export function systemCode(error: unknown): string {
  return String((error as NodeJS.ErrnoException | null)?.code);
}

/** Words an error of the system or of SQLite for the user. Any other is a fault of ours, and is thrown. */
export function explained(error: unknown): NoclobberError {
  if ((error as Error | null)?.name === "NoclobberError") return error as NoclobberError;
  const [code, { message, syscall }] = [systemCode(error), error as NodeJS.ErrnoException];
  const worded = (as: ErrorCode, advice: string): NoclobberError =>
    new NoclobberError(as, `${message}. ${advice}`, { cause: error });
  if (/^(ENOSPC|EDQUOT|EFBIG|SQLITE_FULL)/.test(code))
    return worded("disk_full", "There is no space left. Free some, and sync again.");
  if (/^(EACCES|EPERM|EROFS|SQLITE_(READONLY|CANTOPEN))/.test(code))
    return worded("permission_denied", "Check the permissions, and sync again.");
  if (/^SQLITE_(CORRUPT|NOTADB|ERROR)/.test(code))
    return worded("state_corrupt", "The sync state is damaged. Start afresh with --reset, which deletes nothing.");
  if (syscall !== undefined || code.startsWith("SQLITE_")) return worded("io_error", "Check the disk, and sync again.");
  throw error;
}

export function invalidOption(name: string, expected: string, value: unknown): NoclobberError {
  return new NoclobberError(
    "invalid_option",
    `${name} must be ${expected}, but it is ${inspect(value, { depth: -1 })}.`,
  );
}

/** Checks each option's type. A misspelled `dryRun` must not start a real run, so an unknown name is refused. */
export function checkOptions(owner: string, options: object, types: Readonly<Record<string, string>>): void {
  if (typeof options !== "object" || options === null)
    throw new NoclobberError("invalid_option", `${owner} takes an object of options.`);
  for (const [name, value] of Object.entries(options)) {
    if (!Object.hasOwn(types, name))
      throw invalidOption(`An option of ${owner}`, `one of ${Object.keys(types).join(", ")}`, name);
    const isRight = typeof value === types[name] && value !== null && !(typeof value === "number" && !(value >= 0));
    // The value is not shown, since it may be a secret.
    if (value !== undefined && !isRight)
      throw new NoclobberError("invalid_option", `The option ${name} of ${owner} must be a valid ${types[name]}.`);
  }
}

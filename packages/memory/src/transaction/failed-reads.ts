// Agent frameworks catch a tool's error and let the model go on. So an attempt remembers which of its reads failed,
// and does not commit over what it never saw.

import { isNoclobberError } from "../error-guard.js";
import { type ErrorCode, hasCode, type NoclobberError } from "../errors.js";
import { type Conflict, restartConflict } from "../model/conflict.js";
import type { Seams } from "../store.js";

/** Another attempt may well get past these. */
const TRANSIENT_CODES: ErrorCode[] = ["store_locked", "store_unreachable"];
/** No other attempt will get past these. */
const PERMANENT_CODES: ErrorCode[] = ["past_retention", "store_corrupt", "store_missing", "cannot_access", "disk_full"];

/** The reads of one attempt that the store could not answer. Errors in a read's own arguments are not among them. */
export class FailedReads {
  readonly #seams: Seams;
  readonly #errors: NoclobberError[] = [];
  /** Errors that restart the attempt only if the callback lets them through. */
  readonly #restartsIfThrown = new Map<unknown, Conflict>();

  constructor(seams: Seams) {
    this.#seams = seams;
  }

  add(error: unknown): void {
    if (hasCode(error, "conflict", ...TRANSIENT_CODES, ...PERMANENT_CODES)) this.#errors.push(error);
    if (isNoclobberError(error, "conflict")) this.restartIfThrown(error, error.conflict);
  }

  restartIfThrown(error: unknown, conflict: Conflict): void {
    this.#restartsIfThrown.set(error, conflict);
  }

  /**
   * The reason to retry after the callback threw `error`, which may be its own wrapping of a read's error. Null means
   * give up.
   */
  restartAfter(error: unknown): Conflict | null {
    const registered = this.#restartsIfThrown.get(error);
    if (registered !== undefined) return registered;
    for (const failure of this.#failures) if (isNoclobberError(failure, "conflict")) return failure.conflict;
    return null;
  }

  /**
   * The reason to retry instead of committing, or null if every read was answered. Throws if a retry would not help.
   */
  restartBeforeCommit(): Conflict | null {
    const failures = this.#failures;
    const failure = failures.find(({ code }) => PERMANENT_CODES.includes(code)) ?? failures[0];
    if (failure === undefined) return null;
    if (PERMANENT_CODES.includes(failure.code)) throw failure;
    if (isNoclobberError(failure, "conflict")) return failure.conflict;
    return restartConflict(`One of the transaction's reads failed (${failure.code}).`);
  }

  get #failures(): readonly NoclobberError[] {
    return this.#seams.failedReads?.(this.#errors) ?? this.#errors;
  }
}

// What the clients of one token may do, for as long as that token is valid.
import { NoclobberError } from "@noclobber/memory/internal";

/**
 * A token's permission to use the store. The clients with no token share one too, which ends when the store gets its
 * first token.
 */
export class Permission {
  readonly isReadOnly: boolean;
  readonly #isValid: () => Promise<boolean>;
  readonly #onEnd: () => void;
  /** An abort controller for each call that is running or queued. */
  readonly #calls = new Set<AbortController>();
  #endError: NoclobberError | undefined;

  /** `isValid` asks the store, since another process may revoke the token. */
  constructor(isReadOnly: boolean, isValid: () => Promise<boolean>, onEnd: () => void) {
    this.isReadOnly = isReadOnly;
    this.#isValid = isValid;
    this.#onEnd = onEnd;
  }

  get hasEnded(): boolean {
    return this.#endError !== undefined;
  }

  /** Throws unless the store says, now, that the permission is still valid. */
  async confirm(): Promise<void> {
    if (!this.hasEnded && !(await this.#isValid())) this.end();
    if (this.#endError !== undefined) throw this.#endError;
  }

  /** Whether the permission is still valid. It is false if the store cannot be asked. */
  isConfirmed(): Promise<boolean> {
    return this.confirm().then(
      () => true,
      () => false,
    );
  }

  /**
   * Throws unless a commit is allowed now. A read-only client is offered no tool that writes, so this is a second line
   * of defence.
   */
  async confirmWrite(): Promise<void> {
    if (this.isReadOnly) throw new NoclobberError("cannot_access", "Nothing was written: the token is read-only.");
    await this.confirm();
  }

  /** Runs a call, which is aborted and fails as soon as the permission ends. */
  async run<Value>(cancelled: AbortSignal, call: (signal: AbortSignal) => Promise<Value>): Promise<Value> {
    const controller = new AbortController();
    const ended = new Promise<never>((_, reject) => {
      controller.signal.addEventListener("abort", () => reject(controller.signal.reason));
    });
    // The token is checked again before any reply, even an error, since that may quote stored values too. If the store
    // cannot be asked, the reply still goes out, so as not to hide a write that has landed.
    const confirmBeforeReply = (): Promise<void> =>
      this.confirm().catch((error) => {
        if (this.hasEnded) throw error;
      });
    this.#calls.add(controller);
    try {
      const reply = call(AbortSignal.any([cancelled, controller.signal])).finally(confirmBeforeReply);
      return await Promise.race([ended, reply]);
    } finally {
      this.#calls.delete(controller);
    }
  }

  end(): void {
    if (this.hasEnded) return;
    this.#endError = new NoclobberError(
      "cannot_access",
      "The call was stopped, because this client has no valid token any more. A write that was already being committed may have landed. Tell the user to ask for a new token.",
    );
    for (const call of this.#calls) call.abort(this.#endError);
    this.#onEnd();
  }
}

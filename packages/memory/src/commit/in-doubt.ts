// A commit whose reply was lost is in doubt. The writer then runs again, and looks for the op's token to see whether
// the commit landed.
import { NoclobberError } from "../errors.js";
import type { Head } from "../model/head.js";
import { findOpByToken } from "../storage/ops.js";
import type { Session } from "../storage/port.js";
import type { Program } from "../storage/program.js";

interface SentTry<Value> {
  readonly token: string;
  readonly baseSeq: number;
  valueAt(afterSeq: number): Value;
}

export function commitUnknown(reason: string, cause?: unknown): NoclobberError {
  const message = `The write may or may not have been made: ${reason} Look before you retry, or use an idempotencyKey.`;
  return new NoclobberError("commit_unknown", message, { cause });
}

/** The tries at one write that were sent, and so may have landed. */
export class InDoubtCommits<Value> {
  readonly #sent: SentTry<Value>[] = [];

  /** Notes a try whose first op has `token`. `valueAt` gives its result, given the commit that it landed after. */
  add(token: string, baseSeq: number, valueAt: SentTry<Value>["valueAt"]): void {
    this.#sent.push({ token, baseSeq, valueAt });
  }

  /** Gives the result of the try that landed, or null if none did. Call it as the scope's only writer. */
  *findLanded(session: Session, head: Head): Program<{ value: Value } | null> {
    for (const { token, baseSeq, valueAt } of this.#sent) {
      const seq = yield* findOpByToken(session, token, baseSeq);
      if (seq !== undefined) return { value: valueAt(seq - 1) };
    }
    if (this.#sent.some(({ baseSeq }) => baseSeq < head.floor))
      throw commitUnknown("its reply was lost, and the history that would tell has been pruned.");
    return null;
  }
}

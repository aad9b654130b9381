// For a server that turns an agent's small edit into a read and a write. These calls record what the agent itself saw
// and did, so that a retraction of another agent's work leaves this one's alone.
import type { Attempt } from "./attempt.js";
import type { Transaction } from "./transaction.js";

/** Every `Transaction` that the memory hands out is an `Attempt`. The public type only hides its further methods. */
function asAttempt(transaction: Transaction): Attempt {
  return transaction as Attempt;
}

/**
 * Records which version of a key the agent itself had seen, or 0 for none, where the transaction reads it on the
 * agent's behalf.
 */
export function noteShown(transaction: Transaction, key: string, version: number): void {
  asAttempt(transaction).noteShown(key, version);
}

/** Adds items to the list in one field of a key's value, as `append` does to a list: at a flat cost, and with no read. */
export function appendToField(transaction: Transaction, key: string, field: string, items: readonly unknown[]): void {
  asAttempt(transaction).writes.appendToField(key, field, items);
}

/** Puts a value that is new, or with `removed` differs from the stored one only by those items of the list in `field`. */
export function putListChange(
  transaction: Transaction,
  key: string,
  value: unknown,
  { field, removed }: { field: string; removed: readonly unknown[] | null },
): void {
  asAttempt(transaction).writes.putListChange(key, value, field, removed);
}

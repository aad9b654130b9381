// Expiry, with the names and the unit of LangGraph's own PostgresStore.
import { BaseStore, type Operation } from "@langchain/langgraph";
import { checkOptions, type OptionRule } from "@noclobber/errors";
import { invalidValue } from "@noclobber/memory/internal";

/** The `ttl` option of `NoclobberStore`. */
export interface TtlOptions {
  /** The minutes after its last `put` at which an item expires, unless that gives a `ttl` of its own. */
  defaultTtl?: number | undefined;
  /** Reads never write, so they cannot prolong an item's life. */
  refreshOnRead?: false | undefined;
  /** It is ignored: an item is gone as soon as it expires. */
  sweepIntervalMinutes?: number | undefined;
}

/** The last argument of `put`. */
export interface ItemOptions {
  /** The minutes after which the item expires. With 0 it never does. */
  ttl?: number | undefined;
}

const MS_PER_MINUTE = 60_000;
const MAX_MINUTES = 100 * 365 * 24 * 60;
const MINUTES: OptionRule = {
  expected: "a number of minutes, from 0 to a hundred years",
  accepts: (value) => typeof value === "number" && value >= 0 && value <= MAX_MINUTES,
};

export function checkTtlOptions(options: TtlOptions): void {
  checkOptions("the store's ttl", options, {
    defaultTtl: MINUTES,
    refreshOnRead: { expected: "false, since reads never write", accepts: (value) => value === false },
    sweepIntervalMinutes: MINUTES,
  });
}

/** The memory's `ttl` for an item, or undefined if it is kept for good. */
export function ttlToMilliseconds(minutes: number | undefined): number | undefined {
  if (minutes === undefined || minutes === 0) return undefined;
  if (!MINUTES.accepts(minutes)) throw invalidValue("invalid_option", "An item's ttl", MINUTES.expected, minutes);
  return Math.max(1, Math.round(minutes * MS_PER_MINUTE));
}

export function getItemOptions(operation: Operation): ItemOptions | undefined {
  return (operation as { options?: ItemOptions }).options;
}

/** A store whose `put` passes its options on to `batch`. */
export abstract class StoreWithTtl extends BaseStore {
  override async put(
    namespace: string[],
    key: string,
    value: Parameters<BaseStore["put"]>[2],
    index?: false | string[],
    options?: ItemOptions,
  ): Promise<void> {
    if (options === undefined) return super.put(namespace, key, value, index);
    checkOptions("put()", options, { ttl: MINUTES });
    // BaseStore's `put` checks the namespace, and then calls `batch`.
    const batch = (operations: Operation[]): Promise<unknown> =>
      this.batch(operations.map((operation) => ({ ...operation, options })));
    return super.put.call({ batch }, namespace, key, value, index);
  }
}

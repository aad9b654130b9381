import type { Item } from "./model/version.js";
import type { PutOptions } from "./model/write-set.js";

/** The options for a `put` that keeps a key's present expiry, to within the time that the commit takes. */
export function optionsKeepingExpiry(item: Item<unknown> | undefined): PutOptions {
  return item?.expires_at === undefined ? {} : { ttl: Math.max(1, Date.parse(item.expires_at) - Date.now()) };
}

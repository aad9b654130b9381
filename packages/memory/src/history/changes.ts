// A key's versions, as `versions()` and `watch()` report them.
import { checkOptions } from "@noclobber/errors";
import { checkKey, displayName, PURGED_PREFIX } from "../keys.js";
import { isLive, LATEST, opId, parseValue, type Version, type WriteKind } from "../model/version.js";
import { LIMIT, VERSION } from "../option-rules.js";
import type { Session } from "../storage/port.js";
import type { Program } from "../storage/program.js";
import { versionsOfKey } from "../storage/versions.js";
import type { Json } from "../values.js";

/** One write to one key. */
export interface Change<Value = Json> {
  /** After a purge, a stand-in such as `(purged 12.1)`. */
  key: string;
  kind: WriteKind;
  /** The whole value after it. Left out if the key is then absent. */
  value?: Value;
  version: number;
  op: string;
  agent: string | null;
  at: string;
  /** When the value expires. On a delete, it says that the key was swept away, having expired then. */
  expires_at?: string;
}

/** Options of `versions`. */
export interface VersionsOptions {
  /** Only versions below this one. */
  before?: number | undefined;
  /** Default 100. */
  limit?: number | undefined;
}

const DEFAULT_LIMIT = 100;

export function toChange<Value>(row: Version): Change<Value> {
  return {
    key: displayName(row.key),
    kind: row.key.startsWith(PURGED_PREFIX) ? "purge" : row.kind,
    ...(isLive(row) && { value: parseValue(row) as Value }),
    version: row.seq,
    op: opId(row.seq),
    agent: row.agent,
    at: new Date(row.at).toISOString(),
    ...(row.expires !== null && { expires_at: new Date(row.expires).toISOString() }),
  };
}

export function* listVersions<Value>(
  session: Session,
  key: string,
  options: VersionsOptions,
): Program<Change<Value>[]> {
  checkOptions("versions()", options, { before: VERSION, limit: LIMIT });
  const { before = LATEST, limit = DEFAULT_LIMIT } = options;
  return (yield* versionsOfKey(session, checkKey(key), before, limit)).map((row) => toChange(row));
}

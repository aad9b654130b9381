// The parsed flags of `noclobber memory`. Each subcommand has only some of them.
import type { SearchOptions } from "@noclobber/memory";
import type { StoreFlags } from "@noclobber/memory/internal";

export interface MemoryFlags
  extends StoreFlags,
    Pick<SearchOptions, "prefix" | "mode" | "limit" | "cursor" | "minSimilarity"> {
  agent?: string;
  json?: boolean;
  idempotencyKey?: string;
  /** "none" means that the key must be absent. Commander cannot hold null as a flag's value. */
  ifVersion?: number | "none";
  /** In milliseconds. */
  ttl?: number;
  scrub?: boolean;
  string?: boolean;
  order?: "key" | "created";
  /** A version for `history` and `watch`. For `log` and `undo`, a time in milliseconds since 1970. */
  since?: number;
  before?: number;
  by?: string;
  entity?: string;
  namespace?: string;
  yes?: boolean;
  keepOthers?: boolean;
  markdown?: string;
  dryRun?: boolean;
  state?: "pending" | "blocked" | "failed" | "sent" | "cancelled";
  retry?: string;
  cancel?: string;
  retentionDays?: number;
  drop?: boolean;
  overwrite?: boolean;
  entriesOnly?: boolean;
}

export interface RestoreFlags extends MemoryFlags {
  version: number;
}

/** `--if-version` as the memory takes it, with null for a key that must be absent. */
export function expectedVersion({ ifVersion }: MemoryFlags): number | null | undefined {
  return ifVersion === "none" ? null : ifVersion;
}

// Wording that several subcommands of `noclobber memory` share.
import { NoclobberError } from "@noclobber/errors";
import { quote, truncate } from "@noclobber/text";

const MAX_CELL_CHARS = 100;

/** A value, for a cell of a table. */
export function previewValue(value: unknown): string {
  return value === undefined ? "(absent)" : truncate(JSON.stringify(value), MAX_CELL_CHARS);
}

/** What follows a value in its cell, if it has a ttl. */
export function expirySuffix({ expires_at }: { expires_at?: string | undefined }): string {
  return expires_at === undefined ? "" : `  (expires ${expires_at})`;
}

export function renderNextPageHint(cursor: string | null): string[] {
  return cursor === null ? [] : ["", `There are more. Add --cursor ${cursor}`];
}

export function noSuchKeyError(key: string): NoclobberError {
  return new NoclobberError("not_found", `There is no key ${quote(key)}. See noclobber memory list.`);
}

export function agentName(agent: string | null): string {
  return agent ?? "(no agent)";
}

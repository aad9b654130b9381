// Browsing and searching keys, and one key with its versions.

import type { Item, Memory } from "@noclobber/memory";
import { readLog } from "@noclobber/memory/internal";
import { truncate } from "@noclobber/text";
import type { AnswerOf, KeyDetails, KeyRow, RequestOf } from "@noclobber-apps/console/api";
import { describeLoggedChange, toCommitEvent } from "./memory-events.js";

const KEYS_PER_PAGE = 100;
/** A page is short, because each version's difference needs two whole values, which can have megabytes. */
const VERSIONS_PER_PAGE = 10;
const EXCERPT_CHARS = 200;
const MAX_VALUE_CHARS = 4000;

function toKeyRow({ key, agent, updated_at }: Item, excerpt: string): KeyRow {
  return { key, excerpt: truncate(excerpt, EXCERPT_CHARS), agent, at: Date.parse(updated_at) };
}

/** A page starts after a key, and not at a cursor, so that its address lasts and it shows the present. */
export async function listKeys(memory: Memory, { prefix = "", after }: RequestOf<"keys">): Promise<AnswerOf<"keys">> {
  const { items, next_cursor } = await memory.list(prefix, { after, limit: KEYS_PER_PAGE });
  return { rows: items.map((item) => toKeyRow(item, JSON.stringify(item.value))), has_more: next_cursor !== null };
}

export async function searchKeys(memory: Memory, request: RequestOf<"search">): Promise<AnswerOf<"search">> {
  const { query, mode, prefix } = request;
  const { hits, next_cursor } = await memory.search(query, { mode, prefix, limit: KEYS_PER_PAGE });
  return { rows: hits.map((hit) => toKeyRow(hit, hit.snippet)), has_more: next_cursor !== null };
}

function describeCurrentValue({ value, version, expires_at }: Item, isWhole: boolean): KeyDetails["current"] {
  const text = typeof value === "string" ? value : JSON.stringify(value, null, 2);
  const shown = isWhole ? text : truncate(text, MAX_VALUE_CHARS);
  return {
    text: shown,
    is_cut: shown !== text,
    version,
    expires_at: expires_at === undefined ? null : Date.parse(expires_at),
  };
}

export async function readKeyDetails(memory: Memory, request: RequestOf<"key">): Promise<KeyDetails> {
  const { key, before, whole = false } = request;
  const [item] = await memory.items([key]);
  const { commits, next_before } = await readLog(memory, { key, before, limit: VERSIONS_PER_PAGE });
  const versions = commits.flatMap((commit) =>
    commit.changes
      .filter((change) => change.key === key && !change.is_tool)
      .map((change) => ({
        event: toCommitEvent(commit),
        version: commit.version,
        change: describeLoggedChange(change),
        has_value: change.new_value !== undefined,
      })),
  );
  return { current: item === undefined ? null : describeCurrentValue(item, whole), versions, older: next_before };
}

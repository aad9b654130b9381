// `memory get`, `list`, `search`, `history` and `watch`.
import { once } from "node:events";
import type { HistoryOp, Memory } from "@noclobber/memory";
import { escapeControls, quote } from "@noclobber/text";
import { alignColumns, table } from "../terminal/layout.js";
import { printWarning } from "../terminal/output.js";
import { untilStopped } from "../terminal/signals.js";
import { renderDifference } from "./difference.js";
import type { MemoryFlags } from "./flags.js";
import type { Output, Subcommand } from "./subcommand.js";
import { agentName, expirySuffix, noSuchKeyError, previewValue, renderNextPageHint } from "./text.js";

const OPS_PER_PAGE = 5000;
const DEFAULT_VERSIONS_SHOWN = 100;
const SEVERAL_WORDS = /\S\s+\S/;

/** Waits for a slow reader of stdout. Resolves to false once the reader has gone. */
async function printJsonLines(records: readonly unknown[]): Promise<boolean> {
  const text = records.map((entry) => `${escapeControls(JSON.stringify(entry))}\n`).join("");
  const hasRoom = process.stdout.write(text);
  if (hasRoom) return true;
  if (!process.stdout.writable) return false;
  try {
    await once(process.stdout, "drain");
    return true;
  } catch {
    return false;
  }
}

export const get: Subcommand<[key: string]> = async (memory, [key], { json }) => {
  const [item] = await memory.items([key]);
  if (item === undefined) throw noSuchKeyError(key);
  const { value, version, expires_at } = item;
  // A script reads stdout as the value, so the expiry goes to stderr.
  if (expires_at !== undefined && !json) printWarning(`${quote(key)} expires at ${expires_at}.`);
  return {
    document: { value, version, expires_at },
    lines: JSON.stringify(value, null, 2).split("\n").map(escapeControls),
  };
};

export const list: Subcommand<[prefix?: string]> = async (memory, [prefix], { limit, cursor, order }) => {
  const page = await memory.list(prefix, { limit, cursor, order });
  const rows = page.items.map((item) => [
    item.key,
    String(item.version),
    previewValue(item.value) + expirySuffix(item),
  ]);
  const lines = rows.length === 0 ? ["No keys."] : table([["key", "version", "value"], ...rows], 0);
  return { document: page, lines: [...lines, ...renderNextPageHint(page.next_cursor)] };
};

export const search: Subcommand<[query: string]> = async (
  memory,
  [query],
  { prefix, mode, limit, cursor, minSimilarity },
) => {
  const page = await memory.search(query, { prefix, mode, limit, cursor, minSimilarity });
  const needsEveryWord = mode === undefined ? !memory.canEmbed : mode === "text";
  if (page.hits.length === 0 && !cursor && needsEveryWord && SEVERAL_WORDS.test(query))
    printWarning("No key has all of these words. To find keys that have any of them, add --mode keywords.");
  const rows = page.hits.map((hit) => [hit.key, hit.snippet + expirySuffix(hit)]);
  const lines = rows.length === 0 ? ["No hits."] : table(rows, 0);
  return { document: page, lines: [...lines, ...renderNextPageHint(page.next_cursor)] };
};

async function listVersions(memory: Memory, key: string, flags: MemoryFlags): Promise<Output> {
  const { limit = DEFAULT_VERSIONS_SHOWN, since = 0 } = flags;
  // The extra version tells whether there are more, and is what the oldest one shown is compared with.
  const newestFirst = await memory.versions(key, { limit: limit + 1 });
  if (newestFirst.length === 0) throw noSuchKeyError(key);
  const matching = newestFirst.filter(({ version }) => version > since);
  const shown = matching.slice(0, limit);
  const truncated = matching.length > limit;
  const rows = alignColumns(shown.map(({ op, at, agent, kind }) => [op, at, agentName(agent), kind]));
  const lines = shown.flatMap((change, index) => [
    rows[index]?.join("  ") + expirySuffix(change),
    ...renderDifference({ old_value: newestFirst[index + 1]?.value, new_value: change.value }, 2),
  ]);
  if (shown.length === 0) lines.push("No versions.");
  if (truncated) lines.push("", "There are older ones. Raise --limit.");
  return { document: { versions: shown, truncated }, lines };
}

/** Prints the commits a page at a time, so that a long history is never held whole. */
async function printTrace(memory: Memory, flags: MemoryFlags): Promise<void> {
  let { since } = flags;
  for (let remaining = flags.limit ?? Infinity; remaining > 0; remaining -= OPS_PER_PAGE) {
    const ops: HistoryOp[] = await memory.history({ since, limit: Math.min(remaining, OPS_PER_PAGE) });
    const hasReader = await printJsonLines(ops);
    if (!hasReader || ops.length < OPS_PER_PAGE) return;
    since = ops.at(-1)?.version;
  }
}

export const history: Subcommand<[key?: string]> = async (memory, [key], flags) => {
  if (key !== undefined) return listVersions(memory, key, flags);
  if (flags.json) {
    const ops = await memory.history({ since: flags.since, limit: flags.limit });
    return { document: { ops }, lines: [] };
  }
  await printTrace(memory, flags);
  return null;
};

export const watch: Subcommand<[prefix?: string]> = async (memory, [prefix], { since }) => {
  await new Promise((resolve, reject) => {
    const onChange = async (change: unknown): Promise<void> => {
      const hasReader = await printJsonLines([change]);
      if (!hasReader) resolve(null);
    };
    void untilStopped().then(resolve);
    memory.watch({ prefix, since, onChange, onError: reject }).catch(reject);
  });
  return null;
};

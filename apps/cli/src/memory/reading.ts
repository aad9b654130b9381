import { once } from "node:events";
import type { HistoryOp, Memory } from "@noclobber/memory";
import { escapeControls, quote } from "@noclobber/text";
import { align, table } from "../terminal/layout.js";
import { printWarning } from "../terminal/output.js";
import { untilStopped } from "../terminal/signals.js";
import type { Action, Answer, Flags } from "./answer.js";
import { differenceLines } from "./difference.js";
import { agentName, brief, expiryOf, moreLines, noSuchKey } from "./text.js";

const OPS_PER_PAGE = 5000;
const SEVERAL_WORDS = /\S\s+\S/;

/** Resolves to false once nobody reads any more. */
async function printRecords(records: readonly unknown[]): Promise<boolean> {
  if (process.stdout.write(records.map((record) => `${escapeControls(JSON.stringify(record))}\n`).join("")))
    return true;
  return (
    process.stdout.writable &&
    once(process.stdout, "drain").then(
      () => true,
      () => false,
    )
  );
}

export const get: Action = async (memory, [key], { json }) => {
  const [item] = await memory.items([key]);
  if (item === undefined) throw noSuchKey(key);
  const { value, version, expires_at } = item;
  // A script reads stdout as the value, so the expiry is not there.
  if (expires_at !== undefined && !json) printWarning(`${quote(key)} expires at ${expires_at}.`);
  return {
    record: { value, version, expires_at },
    lines: JSON.stringify(value, null, 2).split("\n").map(escapeControls),
  };
};

export const list: Action = async (memory, [prefix], { limit, cursor, order }) => {
  const page = await memory.list(prefix, { limit, cursor, order });
  const rows = page.items.map((item) => [item.key, String(item.version), brief(item.value) + expiryOf(item)]);
  const lines = rows.length === 0 ? ["No keys."] : table([["key", "version", "value"], ...rows], 0);
  return { record: page, lines: [...lines, ...moreLines(page.next_cursor)] };
};

export const search: Action = async (memory, [query], { prefix, mode, limit, cursor, minSimilarity }) => {
  const page = await memory.search(query, { prefix, mode, limit, cursor, minSimilarity });
  const needsEveryWord = mode === undefined ? !memory.canEmbed : mode === "text";
  if (page.hits.length === 0 && !cursor && needsEveryWord && SEVERAL_WORDS.test(query))
    printWarning("No key has all of these words. To find keys that have any of them, add --mode keywords.");
  const rows = page.hits.map((hit) => [hit.key, hit.snippet + expiryOf(hit)]);
  const lines = rows.length === 0 ? ["No hits."] : table(rows, 0);
  return { record: page, lines: [...lines, ...moreLines(page.next_cursor)] };
};

async function versions(memory: Memory, key: string, { limit = 100, since = 0 }: Flags): Promise<Answer> {
  const all = await memory.versions(key, { limit: limit + 1 });
  if (all.length === 0) throw noSuchKey(key);
  const newer = all.filter(({ version }) => version > since);
  const [found, truncated] = [newer.slice(0, limit), newer.length > limit];
  const rows = align(found.map(({ op, at, agent, kind }) => [op, at, agentName(agent), kind]));
  const lines = found.flatMap((change, index) => [
    rows[index]?.join("  ") + expiryOf(change),
    ...differenceLines({ old_value: all[index + 1]?.value, new_value: change.value }, 2),
  ]);
  if (found.length === 0) lines.push("No versions.");
  if (truncated) lines.push("", "There are older ones. Raise --limit.");
  return { record: { versions: found, truncated }, lines };
}

export const history: Action = async (memory, [key], flags) => {
  if (key !== undefined) return versions(memory, key, flags);
  if (flags.json)
    return { record: { ops: await memory.history({ since: flags.since, limit: flags.limit }) }, lines: [] };
  for (let { since, limit: left = Infinity } = flags; left > 0; left -= OPS_PER_PAGE) {
    const ops: HistoryOp[] = await memory.history({ since, limit: Math.min(left, OPS_PER_PAGE) });
    if (!(await printRecords(ops)) || ops.length < OPS_PER_PAGE) break;
    since = ops.at(-1)?.version;
  }
  return null;
};

export const watch: Action = async (memory, [prefix], { since }) => {
  await new Promise((resolve, onError) => {
    const onChange = async (change: unknown): Promise<unknown> => (await printRecords([change])) || resolve(null);
    void untilStopped().then(resolve);
    memory.watch({ prefix, since, onChange, onError }).catch(onError);
  });
  return null;
};

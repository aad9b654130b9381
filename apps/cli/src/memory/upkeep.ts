import { NoclobberError } from "@noclobber/errors";
import type { PurgeTarget } from "@noclobber/memory";
import { escapeControls, pluralize, quote } from "@noclobber/text";
import { table } from "../terminal/layout.js";
import type { Action, Flags } from "./answer.js";
import { withProgress } from "./progress.js";
import { brief } from "./text.js";

export const effects: Action = async (memory, _, { state, retry, cancel }) => {
  if (retry !== undefined) await memory.resolveEffect(retry, "retry");
  if (cancel !== undefined) await memory.resolveEffect(cancel, "cancel");
  const found = await memory.effects({ state });
  const rows = found.map((effect) => [effect.id, effect.state, effect.name, brief(effect.input), effect.reason ?? ""]);
  const lines = rows.length === 0 ? ["No effects."] : table([["id", "state", "name", "input", "reason"], ...rows], 0);
  return { record: { effects: found }, lines };
};

export const conflicts: Action = async (memory, _, { limit }) => {
  const found = await memory.conflicts({ limit });
  const rows = found.map(({ at, agent, lost_to, lost_ms, keys }) => [
    at,
    agent ?? "",
    lost_to.map((winner) => (winner.agent === null ? winner.op : `${winner.agent} (${winner.op})`)).join(", "),
    `${Math.round(lost_ms)} ms`,
    keys.join(", "),
  ]);
  const lines =
    rows.length === 0 ? ["No conflicts."] : table([["at", "agent", "lost to", "time lost", "keys"], ...rows], 0);
  return { record: { conflicts: found }, lines };
};

export const scopes: Action = async (memory) => {
  const names = await memory.scopes();
  return { record: { scopes: names }, lines: names.length === 0 ? ["No scopes."] : names.map(escapeControls) };
};

function purgeTarget(keys: readonly string[], { prefix, scope }: Flags): PurgeTarget {
  if ((keys.length === 0) === (prefix === undefined))
    throw new NoclobberError("bad_usage", "Name the keys to purge, or give --prefix, but not both.");
  // A script's `--prefix "$CUSTOMER"` is empty if the variable is not set.
  if (prefix === "" && scope === undefined)
    throw new NoclobberError(
      "bad_usage",
      "Nothing was purged: an empty --prefix would erase every key. It is taken only with --scope.",
    );
  return prefix === undefined ? keys : { prefix };
}

export const purge: Action = async (memory, [keys], flags) => {
  const record = await memory.purge(purgeTarget([keys].flat(), flags), { scrub: flags.scrub });
  const erased = [
    `Erased ${pluralize(record.versions, "version")}. Backups and exports still have theirs.`,
    ...(flags.scrub ? [] : ["Their text may stay in the database's files until you run noclobber memory scrub."]),
  ];
  const advice = flags.prefix === undefined ? ": purge takes whole keys, or --prefix" : "";
  const unmatched = (record.unmatched ?? []).map((key) =>
    escapeControls(`Nothing matched ${quote(key)}${advice}. See noclobber memory list.`),
  );
  return { record, lines: [...(record.versions > 0 ? erased : []), ...unmatched] };
};

export const scrub: Action = async (memory) => {
  await memory.scrub();
  return { record: { scrubbed: true }, lines: ["The store's files no longer have the text that was purged."] };
};

export const prune: Action = async (memory) => {
  const record = await withProgress("pruning", (options) => memory.prune(options));
  return { record, lines: [`Dropped ${pluralize(record.ops, "op")} from history.`] };
};

export const reembed: Action = async (memory, _, { drop }) => {
  const record = await withProgress("embedding", (options) => memory.reembed({ ...options, drop }));
  return { record, lines: [drop ? "The store has no vectors now." : `Embedded ${pluralize(record.embedded, "key")}.`] };
};

export const verify: Action = async (memory) => {
  const record = await withProgress("verifying", (options) => memory.verify(options));
  const contents = `${pluralize(record.keys, "key")}, ${pluralize(record.ops, "op")} and ${pluralize(record.vectors, "vector")}`;
  const lines = record.ok
    ? [`The store is sound: ${contents}.`]
    : ["The store is damaged. Restore it from a backup.", ...record.problems.map(escapeControls)];
  return { record, lines, isBad: !record.ok };
};

// The subcommands that inspect and look after a store as a whole, from `memory effects` to `verify`.
import { NoclobberError } from "@noclobber/errors";
import type { PurgeTarget } from "@noclobber/memory";
import { escapeControls, pluralize, quote } from "@noclobber/text";
import { table } from "../terminal/layout.js";
import type { MemoryFlags } from "./flags.js";
import { type Subcommand, withProgress } from "./subcommand.js";
import { previewValue } from "./text.js";

export const effects: Subcommand = async (memory, _, { state, retry, cancel }) => {
  if (retry !== undefined) await memory.resolveEffect(retry, "retry");
  if (cancel !== undefined) await memory.resolveEffect(cancel, "cancel");
  const found = await memory.effects({ state });
  const rows = found.map((effect) => [
    effect.id,
    effect.state,
    effect.name,
    previewValue(effect.input),
    effect.reason ?? "",
  ]);
  const lines = rows.length === 0 ? ["No effects."] : table([["id", "state", "name", "input", "reason"], ...rows], 0);
  return { document: { effects: found }, lines };
};

export const conflicts: Subcommand = async (memory, _, { limit }) => {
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
  return { document: { conflicts: found }, lines };
};

export const scopes: Subcommand = async (memory) => {
  const names = await memory.scopes();
  return { document: { scopes: names }, lines: names.length === 0 ? ["No scopes."] : names.map(escapeControls) };
};

function purgeTarget(keys: readonly string[], { prefix, scope }: MemoryFlags): PurgeTarget {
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

export const purge: Subcommand<[keys: string[]]> = async (memory, [keys], flags) => {
  const document = await memory.purge(purgeTarget(keys, flags), { scrub: flags.scrub });
  const erased = [
    `Erased ${pluralize(document.versions, "version")}. Backups and exports still have theirs.`,
    ...(flags.scrub ? [] : ["Their text may stay in the database's files until you run noclobber memory scrub."]),
  ];
  const advice = flags.prefix === undefined ? ": purge takes whole keys, or --prefix" : "";
  const unmatched = (document.unmatched ?? []).map((key) =>
    escapeControls(`Nothing matched ${quote(key)}${advice}. See noclobber memory list.`),
  );
  return { document, lines: [...(document.versions > 0 ? erased : []), ...unmatched] };
};

export const scrub: Subcommand = async (memory) => {
  await memory.scrub();
  return { document: { scrubbed: true }, lines: ["The store's files no longer have the text that was purged."] };
};

export const prune: Subcommand = async (memory) => {
  const document = await withProgress("pruning", (options) => memory.prune(options));
  return { document, lines: [`Dropped ${pluralize(document.ops, "op")} from history.`] };
};

export const reembed: Subcommand = async (memory, _, { drop }) => {
  const document = await withProgress("embedding", (options) => memory.reembed({ ...options, drop }));
  return {
    document,
    lines: [drop ? "The store has no vectors now." : `Embedded ${pluralize(document.embedded, "key")}.`],
  };
};

export const verify: Subcommand = async (memory) => {
  const document = await withProgress("verifying", (options) => memory.verify(options));
  const contents = `${pluralize(document.keys, "key")}, ${pluralize(document.ops, "op")} and ${pluralize(document.vectors, "vector")}`;
  const lines = document.ok
    ? [`The store is sound: ${contents}.`]
    : ["The store is damaged. Restore it from a backup.", ...document.problems.map(escapeControls)];
  return { document, lines, isBad: !document.ok };
};

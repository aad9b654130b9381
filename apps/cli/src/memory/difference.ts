// Changes to keys, as lines for a terminal.

import type { Json } from "@noclobber/memory";
import { differenceOf } from "@noclobber/memory/internal";
import { escapeControls } from "@noclobber/text";
import { colorBySign, colors } from "../terminal/output.js";

/** `old_value` is left out if the key was created, and `new_value` if it was deleted. */
export interface KeyChange {
  readonly key: string;
  readonly is_tool?: boolean;
  readonly old_value?: Json | undefined;
  readonly new_value?: Json | undefined;
}

const DIFFERENCE_LIMITS = { width: 300, lines: 100 };

/**
 * An empty value of the same shape, or undefined if the value has no parts. A created or deleted value is compared with
 * this, so that the difference has a line for each of its fields, items or lines.
 */
function emptyLike(value: Json | undefined): Json | undefined {
  if (typeof value === "string") return value.includes("\n") ? "" : undefined;
  if (Array.isArray(value)) return value.length > 0 ? [] : undefined;
  if (typeof value !== "object" || value === null || Object.keys(value).length === 0) return undefined;
  const fields = Object.entries(value).map(([name, field]) => [name, emptyLike(field)]);
  // A field that is undefined counts as absent in the difference. It is still listed, to keep the fields in their order.
  return Object.fromEntries(fields);
}

export function renderDifference({ old_value, new_value }: Omit<KeyChange, "key">, indent: number): string[] {
  const before = old_value === undefined ? emptyLike(new_value) : old_value;
  const after = new_value === undefined ? emptyLike(old_value) : new_value;
  return differenceOf(before, after, DIFFERENCE_LIMITS)
    .map(escapeControls)
    .map((line) => " ".repeat(indent) + (colorBySign(line) ?? colors.dim(line)));
}

/** A heading with the key and `notes`, and then the difference. */
export function renderChange(change: KeyChange, notes: readonly string[]): string[] {
  const name = escapeControls(change.is_tool ? `the tool ${change.key}` : change.key);
  const remark = notes.length === 0 ? "" : colors.dim(escapeControls(`  (${notes.join("; ")})`));
  return [`  ${colors.bold(name)}${remark}`, ...renderDifference(change, 4)];
}

/** The knowledge graph stores each relation under both of its ends. This drops the inbound copy if both changed. */
export function dropMirroredRelations<Change extends KeyChange>(changes: readonly Change[]): Change[] {
  const keys = new Set(changes.map(({ key }) => key));
  const toOutboundKey = (key: string): string =>
    key.replace(/graph\/inbound\/([^/]*)\/([^/]*)\//, "graph/relation/$2/$1/");
  return changes.filter(({ key }) => toOutboundKey(key) === key || !keys.has(toOutboundKey(key)));
}

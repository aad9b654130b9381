// Changes to keys, as lines for a terminal.

import type { Json } from "@noclobber/memory";
import { differenceOf } from "@noclobber/memory/internal";
import { escapeControls } from "@noclobber/text";
import { colors } from "../terminal/output.js";

/** A value is left out where the key is absent. */
export interface KeyChange {
  readonly key: string;
  readonly is_tool?: boolean;
  readonly old_value?: Json | undefined;
  readonly new_value?: Json | undefined;
}

const LIMITS = { width: 300, lines: 100 };

/** A value that is created or deleted is set against an empty one, so that it too has a line for each of its parts. */
function emptyLike(value: Json | undefined, other: Json | undefined): Json | undefined {
  if (value !== undefined) return value;
  if (typeof other === "string") return other.includes("\n") ? "" : undefined;
  if (Array.isArray(other)) return other.length > 0 ? [] : undefined;
  if (typeof other !== "object" || other === null || Object.keys(other).length === 0) return undefined;
  return Object.fromEntries(Object.entries(other).map(([name, field]) => [name, emptyLike(undefined, field)])) as Json;
}

export function differenceLines({ old_value, new_value }: Omit<KeyChange, "key">, indent: number): string[] {
  const lines = differenceOf(emptyLike(old_value, new_value), emptyLike(new_value, old_value), LIMITS);
  return lines.map((line) => {
    const paint = line.startsWith("+") ? colors.green : line.startsWith("-") ? colors.red : colors.dim;
    return " ".repeat(indent) + paint(escapeControls(line));
  });
}

/** A heading with the key and `notes`, and then the difference. */
export function changeLines(change: KeyChange, notes: readonly string[]): string[] {
  const name = escapeControls(change.is_tool ? `the tool ${change.key}` : change.key);
  const remark = notes.length === 0 ? "" : colors.dim(escapeControls(`  (${notes.join("; ")})`));
  return [`  ${colors.bold(name)}${remark}`, ...differenceLines(change, 4)];
}

/** The knowledge graph stores each relation under both of its ends. A reader needs it once. */
export function withoutMirrors<Change extends KeyChange>(changes: readonly Change[]): Change[] {
  const keys = new Set(changes.map(({ key }) => key));
  const outboundOf = (key: string): string =>
    key.replace(/graph\/inbound\/([^/]*)\/([^/]*)\//, "graph/relation/$2/$1/");
  return changes.filter(({ key }) => outboundOf(key) === key || !keys.has(outboundOf(key)));
}

// Lists the tools and arguments in the spans, and guesses their mapping. A guess is shown, but never applied.

import { isRecord } from "@noclobber/errors";
import { shellQuote } from "@noclobber/text";
import { compareCodeUnits } from "../order.js";
import type { Arguments } from "./arguments.js";
import type { MappingRule } from "./mapping.js";

/** A tool that the spans call. Nested arguments are dotted paths. */
export interface ToolSummary {
  readonly tool: string;
  readonly arguments: string[];
}

/** A tool may take an object whose field names are data, so the list of its arguments is bounded. */
const MAX_ARGUMENTS = 20;
const MAX_DEPTH = 3;
/** The name listed for an argument that was recorded without one. A mapping may give it any name. */
const UNNAMED_ARGUMENT = "input";

const READ_VERBS = /\b(?:read|get|view|open|load|fetch|cat|recall|retrieve)\b/;
const WRITE_VERBS = /\b(?:write|put|set|save|store|create|update|delete|remove|upsert|overwrite)\b/;
/** These tools change part of a value, so they read the rest of it themselves. */
const EDIT_VERBS = /\b(?:edit|append|patch|replace|insert|increment)\b/;
/** The likeliest names of a key come first. */
const KEY_NAMES = [/\b(?:file)?(?:path|key)s?$/, /\b(?:file|filename|uri|url)s?$/, /\bids?$/, /\bnames?$/];

/** "readFile" and "read_file" both give "read file". */
function splitIntoWords(name: string): string {
  return name
    .replace(/([a-z])([A-Z])/g, "$1 $2")
    .replace(/[^a-z\d]+/gi, " ")
    .toLowerCase();
}

function collectArgumentPaths(value: unknown, path: readonly string[], paths: Set<string>): void {
  if (paths.size >= MAX_ARGUMENTS) return;
  const sample = Array.isArray(value) ? value[0] : value;
  if (isRecord(sample) && path.length < MAX_DEPTH) {
    for (const [name, inner] of Object.entries(sample)) collectArgumentPaths(inner, [...path, name], paths);
  } else if (path.length > 0) {
    paths.add(path.join("."));
  } else if (sample !== undefined) {
    paths.add(Array.isArray(value) ? "0" : UNNAMED_ARGUMENT);
  }
}

/** Collects the names of each tool's arguments. */
export class ToolCatalogue {
  readonly #paths = new Map<string, Set<string>>();

  add(tool: string, callArguments: Arguments | undefined): void {
    const paths = this.#paths.get(tool) ?? new Set();
    this.#paths.set(tool, paths);
    if (callArguments !== undefined) collectArgumentPaths(callArguments.value, [], paths);
  }

  get tools(): ToolSummary[] {
    const tools = Array.from(this.#paths, ([tool, paths]) => ({ tool, arguments: [...paths] }));
    return tools.sort((a, b) => compareCodeUnits(a.tool, b.tool));
  }
}

/** The rules that a tool's name and arguments suggest. */
export function suggestRules({ tool, arguments: names }: ToolSummary): MappingRule[] {
  const likely = KEY_NAMES.flatMap((pattern) => names.filter((name) => pattern.test(splitIntoWords(name))));
  const argument = likely[0] ?? (names.length === 1 ? names[0] : undefined);
  if (argument === undefined) return [];
  const words = splitIntoWords(tool);
  const read: MappingRule = { kind: "read", tool, argument };
  const write: MappingRule = { kind: "write", tool, argument };
  if (EDIT_VERBS.test(words)) return [read, write];
  if (READ_VERBS.test(words)) return [read];
  // A write tool's only argument is more likely the content than the key.
  return WRITE_VERBS.test(words) && likely.length > 0 ? [write] : [];
}

/** Formats a rule as a flag that can be pasted into a shell. */
export function formatFlag({ kind, tool, argument }: MappingRule): string {
  return `--${kind} ${shellQuote(`${tool}:${argument}`)}`;
}

// The mapping that the user gives with --read and --write, and how it finds the keys in the arguments of a call.

import { isRecord } from "@noclobber/errors";
import { quote } from "@noclobber/text";
import { NoclobberError } from "../errors.js";
import type { Arguments } from "./arguments.js";
import type { Access, KeyProblem } from "./span.js";

/** Which tools read and write, each as `TOOL:ARGUMENT`. */
export interface MappingOptions {
  read?: readonly string[] | undefined;
  write?: readonly string[] | undefined;
}

/** One `--read` or `--write`. */
export interface MappingRule {
  readonly kind: "read" | "write";
  readonly tool: string;
  readonly argument: string;
}

function parseRule(kind: MappingRule["kind"], text: string): MappingRule {
  // A tool's name may hold a colon, as in "files:read".
  const colon = text.lastIndexOf(":");
  const tool = text.slice(0, Math.max(0, colon)).trim();
  const argument = text.slice(colon + 1).trim();
  if (tool !== "" && argument !== "") return { kind, tool, argument };
  const problem = `--${kind} takes TOOL:ARGUMENT, such as ${kind}_file:path, but it is ${quote(text)}.`;
  throw new NoclobberError("invalid_option", problem);
}

export function parseMapping({ read = [], write = [] }: MappingOptions): MappingRule[] {
  return [...read.map((text) => parseRule("read", text)), ...write.map((text) => parseRule("write", text))];
}

/** The keys at a dotted path. A list gives those of all its items, unless the path names an index. */
function keysAt(value: unknown, path: readonly string[]): string[] | undefined {
  const [step, ...remainingPath] = path;
  if (Array.isArray(value)) {
    if (step !== undefined && /^\d+$/.test(step)) return keysAt(value[Number(step)], remainingPath);
    const keys = value.map((item) => (Array.isArray(item) ? undefined : keysAt(item, path)));
    return keys.every((found) => found !== undefined) ? keys.flat() : undefined;
  }
  if (step === undefined) return typeof value === "string" || typeof value === "number" ? [String(value)] : undefined;
  if (!isRecord(value)) return undefined;
  // An argument's own name may hold dots.
  const name = path.join(".");
  return Object.hasOwn(value, name) ? keysAt(value[name], []) : keysAt(value[step], remainingPath);
}

/** The keys that one rule finds in a call. A rule such as `namespace+key` joins several arguments into one key. */
function keysByRule({ argument }: MappingRule, { value }: Arguments): string[] | undefined {
  const parts = argument.split("+").map((part) => part.split("."));
  if (parts.length === 1) return keysAt(value, typeof value === "object" ? (parts[0] as string[]) : []);
  const pieces = parts.map((path) => keysAt(value, path));
  return pieces.includes(undefined) ? undefined : [pieces.flat().join("/")];
}

/**
 * Finds the keys that a call touches, by its tool's rules. Arguments may be optional, so one matching rule is enough.
 */
export function findAccess(rules: readonly MappingRule[], callArguments: Arguments | undefined): Access | KeyProblem {
  if (callArguments === undefined) return "not_recorded";
  const found = rules.map((rule) => keysByRule(rule, callArguments));
  if (callArguments.isPartial && found.includes(undefined)) return "cut_off";
  if (found.every((keys) => keys === undefined)) return "missing";
  const keysFor = (kind: MappingRule["kind"]): string[] => [
    ...new Set(rules.flatMap((rule, index) => (rule.kind === kind ? (found[index] ?? []) : []))),
  ];
  return { reads: keysFor("read"), writes: keysFor("write") };
}

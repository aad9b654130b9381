import { quote } from "@noclobber/text";
import { NoclobberError } from "../errors.js";
import { isRecord } from "../input/fields.js";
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
  const [step, ...rest] = path;
  if (Array.isArray(value)) {
    if (step !== undefined && /^\d+$/.test(step)) return keysAt(value[Number(step)], rest);
    const keys = value.map((item) => (Array.isArray(item) ? undefined : keysAt(item, path)));
    return keys.every((found) => found !== undefined) ? keys.flat() : undefined;
  }
  if (step === undefined) return typeof value === "string" || typeof value === "number" ? [String(value)] : undefined;
  if (!isRecord(value)) return undefined;
  // An argument's own name may hold dots.
  const name = path.join(".");
  return Object.hasOwn(value, name) ? keysAt(value[name], []) : keysAt(value[step], rest);
}

function keysOf({ argument }: MappingRule, { value }: Arguments): string[] | undefined {
  const parts = argument.split("+").map((part) => part.split("."));
  if (parts.length === 1) return keysAt(value, typeof value === "object" ? (parts[0] as string[]) : []);
  const pieces = parts.map((path) => keysAt(value, path));
  return pieces.includes(undefined) ? undefined : [pieces.flat().join("/")];
}

/** The keys that a call touches, by its tool's rules. An argument may be optional, so one rule that applies is enough. */
export function accessOf(rules: readonly MappingRule[], given: Arguments | undefined): Access | KeyProblem {
  if (given === undefined) return "not_recorded";
  const found = rules.map((rule) => keysOf(rule, given));
  if (given.isPartial && found.includes(undefined)) return "cut_off";
  if (found.every((keys) => keys === undefined)) return "missing";
  const keysFor = (kind: MappingRule["kind"]): string[] => [
    ...new Set(rules.flatMap((rule, index) => (rule.kind === kind ? (found[index] ?? []) : []))),
  ];
  return { reads: keysFor("read"), writes: keysFor("write") };
}

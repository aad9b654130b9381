// Parses a tool call's recorded arguments, which may be JSON, a Python literal, or cut short.
import { isRecord } from "@noclobber/errors";
import { isAbsent } from "../input/fields.js";
import { quoteLongNumbers } from "../input/long-numbers.js";
import { MAX_NESTING } from "../limits.js";

/** A tool call's arguments. */
export interface Arguments {
  /** An object or a list. LangChain records a tool's only argument as a bare string, without its name. */
  readonly value: unknown;
  /** Whether the text was cut short or damaged, so that `value` holds only the arguments before that point. */
  readonly isPartial: boolean;
}

/** What OpenInference records in place of a hidden input. */
const REDACTED = "__REDACTED__";
const OPENS_STRUCTURE = /^\s*[{[]/;
const PYTHON_WORDS: Record<string, string> = { True: "true", False: "false", None: "null" };

function parseJson(text: string): unknown {
  try {
    return JSON.parse(quoteLongNumbers(text));
  } catch {
    return undefined;
  }
}

/** Reads an object that may have been recorded as JSON text. Anything else gives an empty object. */
export function parseObject(recorded: unknown): Record<string, unknown> {
  const value = typeof recorded === "string" ? parseJson(recorded) : recorded;
  return isRecord(value) ? value : {};
}

/** Whether a tool's result is an MCP error. Those are returned and not thrown, so their spans look successful. */
export function isErrorResult(result: unknown): boolean {
  if (typeof result === "string" && !result.includes("isError")) return false;
  return parseObject(result).isError === true;
}

/** The position of the quote that closes the string which opens at `start`, or -1. */
function findClosingQuote(text: string, start: number): number {
  for (let index = start + 1; index < text.length; index++) {
    if (text[index] === "\\") index++;
    else if (text[index] === text[start]) return index;
  }
  return -1;
}

/** Converts the contents of a JSON or Python string literal to a JSON string. */
function toJsonString(contents: string): string {
  const escapes: Record<string, string> = { '"': '\\"', "\\'": "'", "\\x": "\\u00" };
  return `"${contents.replace(/\\.|"/gs, (piece) => escapes[piece] ?? piece)}"`;
}

/**
 * Reads text that is not valid JSON: a Python dict as `str()` prints it, or arguments cut off by an attribute length
 * limit. Only members that are certainly whole are kept, so a key that was cut is never taken for a shorter one.
 */
function parseLeniently(text: string): Arguments {
  const token = /["'{}[\],]|[^"'{}[\],]+/y;
  let json = "";
  let openObjects = 0;
  let openLists = 0;
  // The JSON up to the last complete member, with its open objects closed.
  let completePrefix = "{}";
  for (let piece = token.exec(text)?.[0]; piece !== undefined; piece = token.exec(text)?.[0]) {
    if (piece === '"' || piece === "'") {
      const end = findClosingQuote(text, token.lastIndex - 1);
      if (end === -1) break;
      json += toJsonString(text.slice(token.lastIndex, end));
      token.lastIndex = end + 1;
      continue;
    }
    if (piece === "," && openLists === 0)
      completePrefix = json + "}".repeat(Math.max(0, Math.min(openObjects, MAX_NESTING)));
    if (piece === "{" || piece === "}") openObjects += piece === "{" ? 1 : -1;
    if (piece === "[" || piece === "]") openLists += piece === "[" ? 1 : -1;
    json += piece.replace(/\b(?:True|False|None)\b/g, (word) => PYTHON_WORDS[word] ?? word);
  }
  const value = parseJson(json);
  return value === undefined
    ? { value: parseJson(completePrefix) ?? {}, isPartial: true }
    : { value, isPartial: false };
}

/** Reads a call's recorded input. Undefined means that the arguments were not recorded. */
export function readArguments(input: unknown): Arguments | undefined {
  if (isAbsent(input) || input === "" || input === REDACTED) return undefined;
  if (typeof input !== "string") return { value: input, isPartial: false };
  if (OPENS_STRUCTURE.test(input)) {
    const value = parseJson(input);
    return value === undefined ? parseLeniently(input) : { value, isPartial: false };
  }
  if (!input.startsWith('"')) return { value: input, isPartial: false };
  // Langfuse's exports encode text as JSON once more.
  const decoded = parseJson(input);
  return decoded === undefined ? { value: {}, isPartial: true } : readArguments(decoded);
}

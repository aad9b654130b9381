// Expands the words of a command, as far as that is possible without running it.
import type { Word, WordPart } from "unbash";
import type { Argument } from "./arguments.js";

export interface ShellScope {
  /** The working folder, unless a `cd` went somewhere unknown. */
  cwd: string | undefined;
  readonly variables: Map<string, Argument>;
}

/** Lists the paths that match a glob or a brace pattern, relative to `cwd`. */
export type Glob = (pattern: string, cwd: string) => string[];

const PATTERN_PARTS = new Set(["Glob", "BraceExpansion", "ExtendedGlob"]);

/** The text of some parts of a word. `mapLiteral` is applied to each part that is not a pattern. */
export function expandParts(
  parts: readonly WordPart[],
  scope: ShellScope,
  mapLiteral = (text: string) => text,
): Argument {
  const texts = parts.map((part): Argument => {
    if (PATTERN_PARTS.has(part.type)) return /[$`]/.test(part.text) ? undefined : part.text;
    if (part.type === "DoubleQuoted") return expandParts(part.parts, scope, mapLiteral);
    const value = "value" in part ? part.value : expandVariable(part, scope);
    return value === undefined ? undefined : mapLiteral(value);
  });
  return texts.includes(undefined) ? undefined : texts.join("");
}

function expandVariable(part: WordPart, { cwd, variables }: ShellScope): Argument {
  const name = /^\$\{?(\w+)\}?$/.exec(part.text)?.[1];
  if (name === undefined) return undefined;
  return name === "PWD" ? cwd : variables.get(name);
}

function expandTilde(text: Argument, word: Word, scope: ShellScope): Argument {
  if (text === undefined || !/^~(\/|$)/.test(word.text)) return text;
  const home = scope.variables.get("HOME");
  return home === undefined ? undefined : home + text.slice(1);
}

/** A word as one string, with no pattern matching. */
export function valueOfWord(word: Word, scope: ShellScope): Argument {
  return expandTilde(word.parts ? expandParts(word.parts, scope) : word.value, word, scope);
}

/** The arguments that a word becomes. As in the shell, a pattern that matches nothing stays as it is. */
export function expandWord(word: Word, scope: ShellScope, glob: Glob | undefined): Argument[] {
  const value = valueOfWord(word, scope);
  if (value === undefined || !word.parts?.some(({ type }) => PATTERN_PARTS.has(type))) return [value];
  const escaped = expandParts(word.parts, scope, (text) => text.replace(/[\\*?[\]{}()!+@|]/g, "\\$&"));
  // To the shell, `**` is `*`. Following it through every folder would also take too long.
  const pattern = expandTilde(escaped, word, scope)?.replace(/(?<!\\)\*{2,}/g, "*");
  if (pattern === undefined || scope.cwd === undefined || glob === undefined) return [undefined];
  const matches = glob(pattern, scope.cwd);
  return matches.length > 0 ? matches : [value];
}

import { readFileSync } from "node:fs";
import { join } from "node:path";
import ignore from "ignore";
import { NoclobberError, systemCode } from "./errors.js";
import type { Excludes } from "./pass/survey.js";

const FILE = ".noclobberignore";

function patternsIn(root: string): string {
  try {
    const text = new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(join(root, FILE)));
    if (!text.includes("\0")) return text;
  } catch (error) {
    if (systemCode(error) === "ENOENT") return "";
    if (!(error instanceof TypeError)) throw error;
  }
  // To go on without its rules would upload what they keep back.
  throw new NoclobberError("invalid_option", `${join(root, FILE)} is not UTF-8 text. Save it as UTF-8.`);
}

/** Patterns as in `.gitignore`: those of the root's file, then those that were given. */
export function excludesOf(root: string, given: readonly string[]): Excludes {
  const patterns = [patternsIn(root), ...given].join("\n").replaceAll("\r", "\n").normalize("NFC");
  if (patterns.trim() === "") return () => null;
  const rules = ignore({ ignorecase: false, allowRelativePaths: true }).add(patterns);
  return (path) => {
    const { ignored, unignored } = rules.test(path);
    return ignored ? "exclude" : unignored ? "include" : null;
  };
}

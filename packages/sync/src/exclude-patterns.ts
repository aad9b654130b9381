import ignore from "ignore";
import type { Excludes } from "./pass/survey.js";

/** The file in the local root that lists what to leave out. */
export const IGNORE_FILE = ".noclobberignore";

/** Compiles patterns that are written as in `.gitignore`, one on each line. */
export function compileExcludes(text: string): Excludes {
  const patterns = text.replaceAll("\r", "\n").normalize("NFC");
  if (patterns.trim() === "") return () => null;
  const rules = ignore({ ignorecase: false, allowRelativePaths: true }).add(patterns);
  return (path) => {
    const { ignored, unignored } = rules.test(path);
    if (ignored) return "exclude";
    return unignored ? "include" : null;
  };
}

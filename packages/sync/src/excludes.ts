import { readFileSync } from "node:fs";
import { join } from "node:path";
import { NoclobberError, systemCode } from "./errors.js";
import { compileExcludes, IGNORE_FILE } from "./exclude-patterns.js";
import { ignoredByGit } from "./gitignore.js";
import { type Excludes, isUnsafe } from "./pass/survey.js";

function patternsIn(root: string): string {
  try {
    const text = new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(join(root, IGNORE_FILE)));
    if (!text.includes("\0")) return text;
  } catch (error) {
    if (systemCode(error) === "ENOENT") return "";
    if (!(error instanceof TypeError)) throw error;
  }
  // To go on without its rules would upload what they keep back.
  throw new NoclobberError("invalid_option", `${join(root, IGNORE_FILE)} is not UTF-8 text. Save it as UTF-8.`);
}

/** Our own patterns come first, so `!.env` lets in a file that git ignores. */
export function excludesWithGit(root: string, given: readonly string[]): Excludes {
  const own = excludesOf(root, given);
  const isIgnored = ignoredByGit(root);
  // A remote's name that leads out of the root must not send us looking for rules there.
  return (path) => own(path) ?? (!isUnsafe(path.replace(/\/$/, "")) && isIgnored(path) ? "exclude" : null);
}

/** Patterns as in `.gitignore`: those of the root's file, then those that were given. */
export function excludesOf(root: string, given: readonly string[]): Excludes {
  return compileExcludes([patternsIn(root), ...given].join("\n"));
}

// Finds the code blocks of a Markdown page. "Examples in the manual", in development.md, explains the directives.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "@noclobber-tooling/testing";

const BLOCK = /((?:^<!-- .* -->\n)*)^```(\w*).*\n([\s\S]*?)^```$/gm;
const DIRECTIVE = /^<!-- (run by|file|exit|until): (.*) -->$/;

function directivesIn(comments) {
  const entries = comments
    .split("\n")
    .filter((line) => line !== "")
    .map((line) => {
      const match = DIRECTIVE.exec(line);
      if (match === null) throw new Error(`Unknown directive: ${line}`);
      return match.slice(1);
    });
  return Object.fromEntries(entries);
}

/** A page's blocks, in order. A `text` or `json` block right after a command becomes that command's `output`. */
export function blocksOf(page) {
  const markdown = readFileSync(join(ROOT, page), "utf8");
  const blocks = [];
  let endOfLast = 0;
  for (const match of markdown.matchAll(BLOCK)) {
    const [whole, comments, language, code] = match;
    const last = blocks.at(-1);
    const followsCommand = last?.language === "sh" && markdown.slice(endOfLast, match.index).trim() === "";
    if (followsCommand && comments === "" && ["text", "json"].includes(language))
      Object.assign(last, { output: code, outputLanguage: language });
    else blocks.push({ language, code, ...directivesIn(comments) });
    endOfLast = match.index + whole.length;
  }
  return blocks;
}

// What the four readers share about tool calls.
import { resolve } from "node:path";
import { hasCode } from "@noclobber/errors";
import { type Fields, optionalText } from "../../clients/client.js";
import type { Call } from "../../events.js";

/** How the guard's notice of a merge starts. */
export const MERGE_NOTICE = "noclobber merged your write";

const WRITING_TOOL = /write|edit|patch|replace|insert|delete|move|create_?file/i;

/**
 * The call that a client's file reads from a tool's input. A tool that it does not know, such as an MCP server's,
 * counts as an edit of unknown effect if it looks like one. A call that lacks an argument is `damaged`.
 */
export function parseCallLeniently(
  parse: () => Call | undefined,
  tool: unknown,
  input: Fields,
  cwd: string,
): Call | "damaged" | undefined {
  try {
    return parse() ?? guessUnknownEdit(tool, input, cwd);
  } catch (error) {
    if (hasCode(error, "invalid_payload")) return "damaged";
    throw error;
  }
}

export function guessUnknownEdit(tool: unknown, input: Fields, cwd: string): Call | undefined {
  const path = optionalText(input.file_path ?? input.filePath ?? input.path ?? input.relative_path);
  if (path === undefined || !WRITING_TOOL.test(optionalText(tool) ?? "")) return undefined;
  return { kind: "change", changes: [{ kind: "edit", path: resolve(cwd, path), replacements: [] }] };
}

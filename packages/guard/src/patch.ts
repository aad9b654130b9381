// Reads the patches of the apply_patch tool, which Codex and opencode give to GPT models.
import { resolve } from "node:path";
import type { FileChange, Replacement } from "./events.js";

const HEADER = /^\s*\*\*\* (Add File|Update File|Delete File|Move to): (.+)$/;

interface Section {
  readonly action: string;
  readonly path: string;
  readonly body: string[];
  movedTo?: string;
}

/** The changes that a patch makes, in order. Text that is no patch makes none. */
export function parsePatch(patch: string, cwd: string): FileChange[] {
  const sections: Section[] = [];
  for (const line of patch.split(/\r?\n/)) {
    if (line.trimEnd() === "*** End Patch") break;
    const section = sections.at(-1);
    // Within an update, a line that starts with a space is context, whatever it looks like.
    const isContext = section?.action === "Update File" && line.startsWith(" ");
    const [, action, name] = (isContext ? null : HEADER.exec(line)) ?? [];
    if (action === undefined || name === undefined) section?.body.push(line);
    else if (action !== "Move to") sections.push({ action, path: resolve(cwd, name.trim()), body: [] });
    else if (section) section.movedTo = resolve(cwd, name.trim());
  }
  return sections.flatMap(sectionChanges);
}

function sectionChanges({ action, path, body, movedTo }: Section): FileChange[] {
  if (action === "Delete File") return [{ kind: "delete", path }];
  if (action === "Add File") {
    const lines = body.filter((line) => line.startsWith("+"));
    return [{ kind: "write", path, text: lines.map((line) => `${line.slice(1)}\n`).join("") }];
  }
  const edit: FileChange = { kind: "edit", path, replacements: parseHunks(body) };
  return movedTo === undefined || movedTo === path ? [edit] : [edit, { kind: "move", path, to: movedTo }];
}

function parseHunks(body: readonly string[]): Replacement[] {
  const hunks = [{ before: "", after: "" }];
  for (const line of body) {
    if (line.startsWith("@@")) hunks.push({ before: "", after: "" });
    const hunk = hunks.at(-1);
    if (!hunk || line.startsWith("@@") || line.startsWith("***")) continue;
    if (!line.startsWith("+")) hunk.before += `${line.slice(1)}\n`;
    if (!line.startsWith("-")) hunk.after += `${line.slice(1)}\n`;
  }
  return hunks.filter(({ before, after }) => before !== after);
}

/** The text after an edit, or `undefined` if a replacement does not match exactly. A client may still match it loosely. */
export function applyEdit(text: string, replacements: readonly Replacement[]): string | undefined {
  let result = text;
  for (const { before, after, everywhere } of replacements) {
    if (before === "") result += result === "" || result.endsWith("\n") ? after : `\n${after}`;
    else if (!result.includes(before)) return undefined;
    else result = everywhere ? result.replaceAll(before, () => after) : result.replace(before, () => after);
  }
  return result;
}

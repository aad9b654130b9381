// Works out what a file tool's call will leave in each file.
import { contentOfText, readContent, realPath, realPathOfEntry } from "../disk.js";
import type { FileChange } from "../events.js";
import { applyEdit } from "../patch.js";
import type { Content } from "../rule/content.js";

export interface PlannedFile {
  readonly path: string;
  readonly current: Content;
  /** What the file will hold. It is `undefined` if only the tool can tell, as when an edit does not match exactly. */
  next: Content | undefined;
  /** The net effect of the call. `replace` is a whole write, a delete, or a move onto this file. */
  action: "edit" | "replace" | "move_away";
  /** The texts that the call's edits replace. */
  readonly quoted: string[];
  movedFrom?: string;
}

/** The changes, with their paths made real. */
export function withRealPaths(changes: readonly FileChange[]): FileChange[] {
  return changes.map((change) => {
    if (change.kind === "move") return { ...change, path: realPathOfEntry(change.path), to: realPath(change.to) };
    return { ...change, path: change.kind === "delete" ? realPathOfEntry(change.path) : realPath(change.path) };
  });
}

export function touchedPaths(changes: readonly FileChange[]): string[] {
  return [...new Set(changes.flatMap((change) => (change.kind === "move" ? [change.path, change.to] : [change.path])))];
}

export function planFiles(changes: readonly FileChange[]): PlannedFile[] {
  const files = new Map<string, PlannedFile>();
  const planFor = (path: string): PlannedFile => {
    const known = files.get(path);
    if (known) return known;
    const current = readContent(path);
    const file: PlannedFile = { path, current, next: current, action: "edit", quoted: [] };
    files.set(path, file);
    return file;
  };
  for (const change of changes) {
    const file = planFor(change.path);
    if (change.kind === "edit") {
      const { replacements } = change;
      const base = file.next === null ? "" : file.next;
      const text = replacements.length > 0 && typeof base === "string" ? applyEdit(base, replacements) : undefined;
      file.next = text === undefined ? undefined : contentOfText(text);
      file.quoted.push(...replacements.map(({ before }) => before));
    } else if (change.kind === "move") {
      Object.assign(planFor(change.to), { next: file.next, action: "replace", movedFrom: file.path });
      file.next = null;
      file.action = "move_away";
    } else {
      file.next = change.kind === "write" ? contentOfText(change.text) : null;
      file.action = "replace";
    }
  }
  return [...files.values()];
}

// `noclobber guard restore`, which brings back work that a call destroyed.
import { isSystemError } from "@noclobber/errors";
import { mergeText } from "@noclobber/merge";
import { quote } from "@noclobber/text";
import { lstatIfExists, readContent, realPath, writeText } from "./disk.js";
import { NoclobberError, withFileError } from "./errors.js";
import { type Context, currentTimestamp, type GuardParts } from "./hooks/context.js";
import { acquireLeases, MAX_WAIT_MS, releaseLeases } from "./hooks/locking.js";
import { type Content, changedLines, countLines, isHashOnly, withoutSpace } from "./rule/content.js";
import { Records } from "./store/records.js";

/** What `restore` did. */
export interface RestoreResult {
  readonly path: string;
  /**
   * `merged`: the lost lines are back, beside all that was written since. `replaced`: the two did not merge, so the
   * file is as it was before the loss. `unchanged`: the lines were there already.
   */
  readonly outcome: "merged" | "replaced" | "unchanged";
  /** The id that brings back what the file held until now, if it existed and has changed. */
  readonly undo: string | null;
}

/** Brings lost work back into its file. What the file holds now is kept as a copy too. */
export async function restoreCopy(id: string, parts: GuardParts): Promise<RestoreResult> {
  try {
    return await restore(id, parts);
  } catch (error) {
    if (!isSystemError(error)) throw error;
    const advice = "An agent's sandbox does not allow that: run this command outside it, or ask the user to.";
    throw new NoclobberError("cannot_write", `Cannot write to the guard's store (${error.message}). ${advice}`, {
      cause: error,
    });
  }
}

async function restore(id: string, parts: GuardParts): Promise<RestoreResult> {
  parts.store.open();
  const records = new Records(parts.store);
  const copy = records.copy(id.toLowerCase());
  const text = records.loadContent(copy?.content);
  if (copy === undefined || typeof text !== "string")
    throw new NoclobberError(
      "unknown_copy",
      `There is no copy with the id ${quote(id)}. noclobber guard log lists them, and they are kept for 14 days.`,
    );

  const path = realPath(copy.path);
  const agent = { client: "restore", session: String(process.pid) };
  const context: Context = { ...parts, records, agent, callId: id, cwd: path };
  const conflict = await acquireLeases(context, [path], MAX_WAIT_MS);
  if (conflict) throw new NoclobberError("conflict", `An agent is writing ${path} right now. Try again.`);
  try {
    const current = withFileError("read", path, () => readContent(path));
    if (isHashOnly(current) || (current === null && lstatIfExists(path)))
      throw new NoclobberError(
        "conflict",
        `${path} is now binary, huge or no file, so no copy of it can be kept. Move it away, and restore again.`,
      );
    const { outcome, result } = planRestore(path, text, records.loadContent(copy.base) ?? null, current);
    if (outcome === "unchanged") return { path, outcome, undo: null };
    const before = records.saveContent(current);
    const undo = current === null ? null : records.addCopy({ path, content: before, base: null });
    withFileError("write", path, () => writeText(path, result));
    records.addChange(
      path,
      { ...currentTimestamp(context), agent, call: id, via: "tool", before, after: records.saveContent(result) },
      "restore",
    );
    return { path, outcome, undo };
  } finally {
    releaseLeases(context, [path]);
  }
}

function planRestore(
  path: string,
  copy: string,
  base: Content,
  current: string | null,
): { outcome: RestoreResult["outcome"]; result: string } {
  if (current === copy) return { outcome: "unchanged", result: copy };
  // With no text in common, a merge would only join two unrelated files.
  if (current === null || typeof base !== "string" || base.trim() === "") return { outcome: "replaced", result: copy };
  const { added, removed } = changedLines(base, copy);
  const wanted = countLines(copy);
  const present = countLines(current);
  const surplus = (line: string): number =>
    (present.get(withoutSpace(line)) ?? 0) - (wanted.get(withoutSpace(line)) ?? 0);
  const isAlreadyRestored =
    added.every(({ text }) => surplus(text) >= 0) && removed.every(({ text }) => surplus(text) <= 0);
  if (isAlreadyRestored) return { outcome: "unchanged", result: current };
  const merge = mergeText(base, current, copy, { path });
  return merge.clean ? { outcome: "merged", result: merge.text } : { outcome: "replaced", result: copy };
}

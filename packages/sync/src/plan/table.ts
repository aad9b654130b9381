// The decision table: what to do with a file, given what happened to it on each side.
import type { FileItem } from "./trees.js";

/** What happened to a file on one side since the base. Creating a file counts as an edit. */
type Change = "same" | "edit" | "delete";

export type Outcome = "nothing" | "upload" | "download" | "delete_local" | "delete_remote" | "forget" | "conflict";

/** The outcome for each pair of changes, written as `local/remote`. */
export type DecisionTable = Readonly<Record<`${Change}/${Change}`, Outcome>>;

export const DECISION_TABLE: DecisionTable = {
  "same/same": "nothing",
  "edit/same": "upload",
  "same/edit": "download",
  "delete/same": "delete_remote",
  "same/delete": "delete_local",
  "delete/delete": "forget",
  // In these three rows both sides changed, and no edit may be lost: an edit wins over a delete, and two edits are both
  // kept.
  "edit/delete": "upload",
  "delete/edit": "download",
  "edit/edit": "conflict",
};

function classifyChange(file: FileItem | undefined, base: FileItem | undefined): Change {
  if (file?.hash === base?.hash) return "same";
  return file === undefined ? "delete" : "edit";
}

/** Looks up the outcome for a path at which the two sides do not hold the same bytes. */
export function decide(
  table: DecisionTable,
  local: FileItem | undefined,
  remote: FileItem | undefined,
  base: FileItem | undefined,
): Outcome {
  return table[`${classifyChange(local, base)}/${classifyChange(remote, base)}`];
}

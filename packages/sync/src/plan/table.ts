import type { FileItem } from "./trees.js";

/** What happened to a file on one side since the base. To make one is an edit. */
type Change = "same" | "edit" | "delete";

export type Outcome = "nothing" | "upload" | "download" | "delete_local" | "delete_remote" | "forget" | "conflict";

/** By the local change, then the remote one. */
export type Table = Readonly<Record<`${Change}/${Change}`, Outcome>>;

export const TABLE: Table = {
  "same/same": "nothing",
  "edit/same": "upload",
  "same/edit": "download",
  "delete/same": "delete_remote",
  "same/delete": "delete_local",
  "delete/delete": "forget",
  // These three save bytes.
  "edit/delete": "upload",
  "delete/edit": "download",
  "edit/edit": "conflict",
};

function changeOf(file: FileItem | undefined, base: FileItem | undefined): Change {
  if (file?.hash === base?.hash) return "same";
  return file === undefined ? "delete" : "edit";
}

/** For a path whose sides do not hold the same bytes. */
export function decide(
  table: Table,
  local: FileItem | undefined,
  remote: FileItem | undefined,
  base: FileItem | undefined,
): Outcome {
  return table[`${changeOf(local, base)}/${changeOf(remote, base)}`];
}

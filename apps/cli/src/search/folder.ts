// A folder's index, which is kept inside that folder.
import { existsSync, mkdirSync, opendirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import {
  type EpochIndex,
  type FolderOptions,
  folderSource,
  type IndexOptions,
  openIndex,
} from "@noclobber/epoch-index";
import { fileError } from "../errors.js";

const STATE_FOLDER = ".noclobber";

/** A mistyped folder is an error here, and is never created. */
export function openFolderIndex(
  folder: string,
  options: IndexOptions = {},
  folderOptions: FolderOptions = {},
): EpochIndex {
  try {
    opendirSync(folder).closeSync();
  } catch (error) {
    throw fileError(error, "read", folder);
  }
  return openIndex(join(folder, STATE_FOLDER, "index.db"), { ...options, source: folderSource(folder, folderOptions) });
}

/** The index holds a copy of every file, ignored ones too if asked, and must not be committed by accident. */
export function hideFromGit(folder: string): void {
  const file = join(folder, STATE_FOLDER, ".gitignore");
  try {
    mkdirSync(join(folder, STATE_FOLDER), { recursive: true });
    if (!existsSync(file)) writeFileSync(file, "*\n");
  } catch (error) {
    throw fileError(error, "write", file);
  }
}

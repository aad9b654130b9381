// The folder of notes that sync is measured on.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { sized } from "../size.js";

export const FILES = sized(2000, 20_000);
const FILES_PER_FOLDER = 100;
/** Sync tools distrust the timestamps of a file that has just changed. After this wait, all of them trust those again. */
export const SETTLE_MS = 2500;

export function notePath(file: number): string {
  return `d${Math.floor(file / FILES_PER_FOLDER)}/note-${file}.md`;
}

export function writeNotes(folder: string, files: number): void {
  for (let file = 0; file < files; file++) {
    if (file % FILES_PER_FOLDER === 0) mkdirSync(join(folder, notePath(file), ".."), { recursive: true });
    writeFileSync(join(folder, notePath(file)), `note ${file}\n`.repeat(20 + (file % 200)));
  }
}

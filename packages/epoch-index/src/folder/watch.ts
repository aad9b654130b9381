import { type FSWatcher, watch } from "node:fs";
import { join } from "node:path";
import { isMissingFile } from "@noclobber/files";
import { NEVER_READ } from "./walk.js";

/** A save or a checkout causes many events. An update starts this long after the first, so that it serves them all. */
const DEBOUNCE_MS = 50;

export interface FolderWatchOptions {
  /** Calls `visit` for each folder, before it reads it, so that nothing made in a new folder is missed. */
  eachFolder(visit: (path: string) => void): void;
  isIndexFile(path: string): boolean;
  onChange(): void;
  onError(error: unknown): void;
}

/** Watches each folder by itself. Node's recursive watch would also follow ignored ones, file by file on Linux. */
export function watchFolders({ eachFolder, isIndexFile, onChange, onError }: FolderWatchOptions): () => void {
  let watchers: FSWatcher[] = [];
  let timer: NodeJS.Timeout | undefined;

  function onEvent(folder: string, name: string | null): void {
    if (name !== null && (NEVER_READ.has(name) || isIndexFile(join(folder, name)))) return;
    timer ??= setTimeout(() => {
      timer = undefined;
      rewatchAll();
      onChange();
    }, DEBOUNCE_MS);
  }

  /** A folder may have been replaced by another of its name, so every watch is made anew before the old ones close. */
  function rewatchAll(): void {
    const old = watchers;
    const errors: unknown[] = [];
    watchers = [];
    const add = (folder: string): void => {
      try {
        watchers.push(watch(folder, (_event, name) => onEvent(folder, name)).on("error", () => onEvent(folder, null)));
      } catch (error) {
        if (!isMissingFile(error)) errors.push(error);
      }
    };
    try {
      eachFolder(add);
    } catch {
      // The update that follows meets the same error, and reports it.
    }
    for (const watcher of old) watcher.close();
    if (errors.length > 0) onError(errors[0]);
  }

  rewatchAll();
  return () => {
    clearTimeout(timer);
    for (const watcher of watchers) watcher.close();
  };
}

import { type FSWatcher, watch } from "node:fs";
import { join } from "node:path";
import { isGone, NEVER_READ } from "./walk.js";

/** A save or a checkout is many events, which one update can serve. */
const SETTLE_MS = 50;

export interface Watching {
  /** Calls `visit` for each folder, before it reads it, so that nothing made in a new folder is missed. */
  eachFolder(visit: (path: string) => void): void;
  isOurs(path: string): boolean;
  onChange(): void;
  onError(error: unknown): void;
}

/** Watches each folder by itself. Node's recursive watch would also follow ignored ones, file by file on Linux. */
export function watchFolders({ eachFolder, isOurs, onChange, onError }: Watching): () => void {
  let watchers: FSWatcher[] = [];
  let timer: NodeJS.Timeout | undefined;

  function hear(folder: string, name: string | null): void {
    if (name !== null && (NEVER_READ.has(name) || isOurs(join(folder, name)))) return;
    timer ??= setTimeout(() => {
      timer = undefined;
      renew();
      onChange();
    }, SETTLE_MS);
  }

  /** A folder may have been replaced by another of its name, so every watch is made anew before the old ones close. */
  function renew(): void {
    const old = watchers;
    const errors: unknown[] = [];
    watchers = [];
    const add = (folder: string): void => {
      try {
        watchers.push(watch(folder, (_event, name) => hear(folder, name)).on("error", () => hear(folder, null)));
      } catch (error) {
        if (!isGone(error)) errors.push(error);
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

  renew();
  return () => {
    clearTimeout(timer);
    for (const watcher of watchers) watcher.close();
  };
}

// Changes that the user asks for in the local folder, between passes: to restore a version, or to settle a conflict.

import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { toUserError } from "./errors.js";
import { normalizeName } from "./paths.js";
import { FolderSide, STATE_FOLDER } from "./sides/folder/folder.js";
import { State } from "./state.js";
import type { TextStore } from "./text/store.js";

/** A watcher's pass may hold the folder's lock, so a manual change waits this long for it. */
const LOCK_WAIT_MS = 10_000;

/** Calls `use` on the text store of each remote that the folder syncs with. A damaged state is skipped. */
export function withEachTextStore<T>(root: string, use: (texts: TextStore) => T): T[] {
  const folder = join(root, STATE_FOLDER);
  const files = existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith(".db")) : [];
  return files.flatMap((name) => {
    const state = new State(join(folder, name));
    try {
      const texts = state.pairing() && state.texts();
      return texts === null ? [] : [use(texts)];
    } catch (error) {
      if (toUserError(error).code === "state_corrupt") return [];
      throw error;
    } finally {
      state.close();
    }
  });
}

/**
 * Runs `change` under the folder's lock, as a pass does. A file that it passes to `markAsIntended` is not taken for a
 * stale edit, however old its text.
 */
export async function changeManually<T>(
  root: string,
  change: (side: FolderSide, markAsIntended: (name: string) => void) => Promise<T>,
): Promise<T> {
  // A state of a newer release is refused before anything changes.
  withEachTextStore(root, () => {});
  const side = new FolderSide(root);
  const unlock = await side.begin({ lockTimeoutMs: LOCK_WAIT_MS, keepDays: Infinity, signal: undefined });
  try {
    const result = await change(side, (name) =>
      withEachTextStore(root, (texts) => texts.setHistory(normalizeName(name), "local", null)),
    );
    await side.flush();
    return result;
  } finally {
    unlock();
  }
}

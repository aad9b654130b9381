// Files and folders, as text for the model.

import type { Json } from "@noclobber/memory";
import { pluralize } from "@noclobber/text";

/** A folder's view goes this many levels down. */
const LISTING_DEPTH = 2;
const MAX_ENTRIES = 1000;

/** A file's text. A value that another writer stored as JSON is shown as indented JSON. */
export function fileText(value: Json): string {
  return typeof value === "string" ? value : JSON.stringify(value, null, 2);
}

/** Puts its number before each line, counting from `first`. */
export function numberLines(lines: readonly string[], first: number): string {
  return lines.map((line, index) => `${String(first + index).padStart(6)}\t${line}`).join("\n");
}

function formatSize(bytes: number): string {
  if (bytes < 1024) return `${bytes}B`;
  if (bytes < 1024 ** 2) return `${(bytes / 1024).toFixed(1)}K`;
  return `${(bytes / 1024 ** 2).toFixed(1)}M`;
}

/**
 * Lists a folder with the size of each entry. `sizes` has the bytes of every file under it, in the order of their
 * paths.
 */
export function formatFolder(folder: string, sizes: ReadonlyMap<string, number>): string {
  const entries = new Map([[folder, 0]]);
  for (const [key, bytes] of sizes) {
    const names = key.slice(folder.length + 1).split("/");
    const paths = names.slice(0, LISTING_DEPTH).map((_, index) => {
      const path = [folder, ...names.slice(0, index + 1)].join("/");
      return index + 1 < names.length ? `${path}/` : path;
    });
    for (const path of [folder, ...paths]) entries.set(path, (entries.get(path) ?? 0) + bytes);
  }
  const lines = [...entries].slice(0, MAX_ENTRIES).map(([path, bytes]) => `${formatSize(bytes)}\t${path}`);
  const more = entries.size > MAX_ENTRIES ? [`And ${pluralize(entries.size - MAX_ENTRIES, "more path")}.`] : [];
  return [`Files and folders in ${folder}, ${LISTING_DEPTH} levels deep:`, ...lines, ...more].join("\n");
}

// Leaves unchanged files out of a round, so that its cost follows what has changed. A file is unchanged if both sides
// list it just as the base has it. The plan is the same without those files, as long as the round keeps the ones on
// which the outcome for another path depends.

import { SQLITE_SIDECAR } from "../databases.js";
import type { ManifestDiff } from "../manifest.js";
import { normalizeName } from "../paths.js";
import { foldCase, withoutConflictMark } from "../plan/names.js";
import { addAncestors, parentOf, SIDES, type SideName } from "../plan/trees.js";
import type { Capabilities, Entry, Scan } from "../side.js";
import type { BaseItem, BaseReader } from "../state.js";

export interface Narrowed {
  readonly listings: Record<SideName, Entry[]>;
  readonly base: Map<string, BaseItem>;
}

/** A side's scan, and how it differs from the base. */
export type ComparedScan = Scan & ManifestDiff;

/** The paths that may have changed on a side, apart from the folders that the base has. */
function possiblyChangedPaths(
  { onlyInBase, onlyOnSide, others }: ComparedScan,
  folders: ReadonlySet<string>,
): string[] {
  const unknown = others.filter(({ kind, name }) => kind !== "folder" || !folders.has(name));
  return [...onlyInBase, ...[...onlyOnSide.keys(), ...unknown.map(({ name }) => name)].map(normalizeName)];
}

function caseClashesWith(paths: readonly string[], files: readonly string[]): string[] {
  const folded = new Set<string>();
  for (const path of paths) addAncestors(folded, `${foldCase(path)}/`);
  return files.filter((file) => folded.has(foldCase(file)));
}

function oneFilePerFolder(files: readonly string[]): string[] {
  return [...new Map(files.map((file) => [parentOf(file), file])).values()];
}

function buildListing(
  side: SideName,
  { onlyInBase, onlyOnSide, others, fileAt }: ComparedScan,
  base: Narrowed["base"],
): Entry[] {
  const files = [...onlyOnSide].map(([name, metadata]) => fileAt(name, metadata));
  for (const [path, item] of base) {
    if (item.kind === "file" && !onlyInBase.has(path))
      // The side's record equals the base's, so the base has a token for it.
      files.push(fileAt(path, { token: item[side] as string, size: item.size, mode: item.modes?.[side] }));
  }
  // Sorted by name, so that a folder comes before its contents and a report lists its actions in order.
  return [...others, ...files].sort((left, right) => (left.name < right.name ? -1 : Number(left.name > right.name)));
}

/** Returns the listings and the base, cut down to the paths that matter. Those in `wanted` are kept in any case. */
export function narrow(
  reader: BaseReader,
  sides: Record<SideName, ComparedScan>,
  capabilities: Record<SideName, Capabilities>,
  folders: readonly string[],
  wanted: readonly string[],
): Narrowed {
  const knownFolders = new Set(folders);
  const changedPaths = SIDES.flatMap((side) => possiblyChangedPaths(sides[side], knownFolders));
  const missing = SIDES.flatMap((side) =>
    [...sides[side].onlyInBase].filter((path) => !sides[side].onlyOnSide.has(path)),
  );
  const related = [...changedPaths, ...wanted];
  const kept = new Set([
    ...folders,
    ...related,
    // A conflict copy gets the permissions of its file, and a SQLite sidecar marks its database as in use.
    ...related.map(withoutConflictMark),
    ...related.map((path) => path.replace(SQLITE_SIDECAR, "")),
    // A deleted file may live on under another name.
    ...(missing.length === 0 ? [] : reader.pathsWithSameContent(missing)),
  ]);
  const keep = (paths: readonly string[]): void => {
    for (const path of paths) kept.add(path);
  };
  if (SIDES.some((side) => capabilities[side].ignoresCase)) keep(caseClashesWith(changedPaths, reader.files()));
  // On a side with no folders, only its files show that a folder is there.
  if (SIDES.some((side) => !capabilities[side].hasFolders))
    keep(oneFilePerFolder(reader.files().filter((file) => !kept.has(file))));

  kept.delete("");
  const base = reader.items([...kept]);
  return {
    base,
    listings: { local: buildListing("local", sides.local, base), remote: buildListing("remote", sides.remote, base) },
  };
}

// A listing can leave things out: nginx hides names with a leading dot, and a network drive or an object store can lag.
// So what a listing lacks is asked for by name, before it is taken for deleted.

import { forEachConcurrently } from "../concurrency.js";
import { isRemoteDown } from "../errors.js";
import { shouldEnter } from "../exclude-patterns.js";
import { normalizeName } from "../paths.js";
import { foldCase, withoutConflictMark } from "../plan/names.js";
import { baseName, otherSide, parentOf, type SideName } from "../plan/trees.js";
import { type Entry, METADATA_FOLDER } from "../side.js";
import type { PassSetup } from "./setup.js";
import type { WorkPool } from "./work-pool.js";

type Listings = Record<SideName, readonly Entry[]>;

function groupByDepth(paths: Iterable<string>): string[][] {
  const levels: string[][] = [];
  for (const path of paths) {
    const depth = path.split("/").length;
    levels[depth] ??= [];
    levels[depth].push(path);
  }
  return levels.filter(Boolean);
}

/**
 * Finds what one side has and its listing left out. A name whose look-up fails is returned as unreadable, and so is
 * left alone.
 */
export async function findUnlisted(
  { sides, capabilities, base, excludes }: PassSetup,
  sideName: SideName,
  listings: Listings,
  pool: WorkPool,
): Promise<Entry[]> {
  const side = sides[sideName];
  const { hasFolders, ignoresCase } = capabilities[sideName];
  const enters = (folder: string): boolean => shouldEnter(excludes, folder);
  const keyOf = (path: string): string => (ignoresCase ? foldCase(normalizeName(path)) : normalizeName(path));
  const listed = new Map(listings[sideName].map((entry) => [keyOf(entry.name), entry]));

  const expected = new Set([...base.keys()].filter((path) => !listed.has(keyOf(path))));
  // Another client may have put a hidden file at the name of one that is new here.
  for (const entry of side.hidesDotNames ? listings[otherSide(sideName)] : []) {
    if (!baseName(entry.name).startsWith(".") || baseName(entry.name) === METADATA_FOLDER) continue;
    // After a conflict, the copy is all that is left here to say that the other version exists.
    expected.add(normalizeName(entry.name)).add(withoutConflictMark(normalizeName(entry.name)));
  }
  if (expected.size === 0 || side.lookUp === undefined) return [];
  const otherSpellings = new Map(listings[otherSide(sideName)].map((entry) => [normalizeName(entry.name), entry.name]));

  /** The names under which the side could hold a path. There are none if its folder is gone, or is not looked into. */
  function spellingsOf(path: string): Set<string> {
    const spellings = [otherSpellings.get(path) ?? path, path, path.normalize("NFD")];
    if (listed.has(keyOf(path)) || excludes(path) === "exclude") return new Set();
    if (!hasFolders) return new Set(base.get(path)?.kind === "file" ? spellings : []);
    if (parentOf(path) === "") return new Set(spellings);
    const parent = listed.get(keyOf(parentOf(path)));
    if (parent?.kind !== "folder" || !enters(parent.name)) return new Set();
    return new Set(spellings.map((spelling) => `${parent.name}/${baseName(spelling)}`));
  }

  async function lookUp(path: string): Promise<Entry[]> {
    try {
      for (const spelling of spellingsOf(path)) {
        const entries = await pool.retry(async () => side.lookUp?.(spelling, enters));
        if (entries?.length) return entries;
      }
      return [];
    } catch (error) {
      if (isRemoteDown(error)) throw error;
      return [{ kind: "other", name: path, reason: "unreadable", error }];
    }
  }

  const found: Entry[] = [];
  // From the top down, since a folder that is found brings its own listing.
  for (const level of groupByDepth(expected)) {
    await forEachConcurrently(level, side.concurrency, async (path) => {
      for (const entry of await lookUp(path)) {
        if (listed.has(keyOf(entry.name))) continue;
        listed.set(keyOf(entry.name), entry);
        found.push(entry);
      }
    });
  }
  return found;
}

import { lstatSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { scratchFolder, write } from "@noclobber-tooling/testing";
import { runPass } from "../engine.js";
import { folder, openSync } from "../index.js";
import { createMemoryEngine, MemorySide } from "../sides/memory.js";

export { write };

/** A folder's files and empty folders, as `write` takes them. */
export function treeOf(root, prefix = "") {
  const names = readdirSync(join(root, prefix)).filter((name) => name !== ".noclobber");
  if (names.length === 0 && prefix !== "") return { [prefix]: "" };
  const itemsOf = (name) => {
    const stats = lstatSync(join(root, name));
    if (stats.isDirectory()) return Object.entries(treeOf(root, `${name}/`));
    return stats.isFile() ? [[name, readFileSync(join(root, name), "utf8")]] : [];
  };
  return Object.fromEntries(names.flatMap((name) => itemsOf(prefix + name)));
}

/** Two real folders that have been synced, with `files` in them. */
export async function synced(files, options = {}) {
  const local = write(scratchFolder(), files);
  const remote = scratchFolder();
  const sync = await openSync({ local, remote: folder(remote), ...options });
  await sync.once();
  return { local, remote, sync, trees: () => [treeOf(local), treeOf(remote)] };
}

/** Two sides in memory that have been synced. Their options make them behave like any kind of side. */
export async function inMemory(files, localKind = {}, remoteKind = {}) {
  const local = new MemorySide("local", localKind);
  const remote = new MemorySide("remote", remoteKind);
  for (const file of Object.entries(files)) local.save(...file);
  const engine = createMemoryEngine(local, remote);
  const once = (options) => runPass(engine, options);
  const first = await once();
  return {
    local,
    remote,
    engine,
    once,
    first,
    trees: () => [local, remote].map((side) => Object.fromEntries(side.texts())),
  };
}

/** Drops the tables that format 3 added to the state. */
export const DROP_TEXT_TABLES = "DROP TABLE ancestors; DROP TABLE histories; DROP TABLE conflicts;";

/** What `trees()` gives when both sides hold the same tree. */
export const twice = (tree) => [tree, tree];
/** Matches the report of a pass that had nothing to do. */
export const QUIET = { actions: [], errors: [], conflicts: [] };
export const numbered = (count) =>
  Object.fromEntries(Array.from({ length: count }, (_, number) => [`f${number}`, `text ${number}`]));

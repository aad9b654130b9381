import { basename, resolve } from "node:path";
import { type EpochIndex, type FanPage, type Page, type SearchOptions, searchMany } from "@noclobber/epoch-index";
import { isNoclobberError, NoclobberError } from "@noclobber/errors";
import { EXIT, type ExitCode } from "../errors.js";
import { printJson, printLines, printWarning } from "../terminal/output.js";
import type { SearchFlags } from "./flags.js";
import { openFolderIndex } from "./folder.js";
import { withProgress } from "./index-actions.js";
import { renderFooter, renderHit, scanWarning } from "./text.js";

/** A search waits only this long for another writer, and then answers from what is indexed. */
const UPDATE_WAIT_MS = 1000;

/** Maps each project's name to its folder. The name is the folder's own, or its whole path if two folders share a name. */
function nameProjects(folders: readonly string[]): Map<string, string> {
  const foldersByPath = new Map<string, string>();
  for (const folder of folders) {
    const path = resolve(folder);
    if (foldersByPath.has(path))
      throw new NoclobberError("bad_usage", `The folder ${folder} is given twice. Give it once.`);
    foldersByPath.set(path, folder);
  }
  const names = [...foldersByPath.keys()].map((path) => basename(path));
  const projects = new Map<string, string>();
  for (const [path, folder] of foldersByPath) {
    const name = basename(path);
    const isUnique = name !== "" && names.indexOf(name) === names.lastIndexOf(name);
    projects.set(isUnique ? name : path, folder);
  }
  return projects;
}

/** Updates an index, and returns null, or the reason why it could not. The search tells whether it can still answer. */
async function tryUpdate(index: EpochIndex): Promise<string | null> {
  try {
    await withProgress((onProgress) => index.update({ onProgress }));
    return null;
  } catch (error) {
    if (isNoclobberError(error)) return error.message;
    throw error;
  }
}

async function searchIndexes(
  indexes: ReadonlyMap<string, EpochIndex>,
  query: string,
  options: SearchOptions,
): Promise<Page & Partial<FanPage>> {
  const [first] = indexes.values();
  if (first !== undefined && indexes.size === 1) return first.search(query, options);
  return searchMany(Object.fromEntries(indexes), query, options);
}

export async function runSearch(query: string, flags: SearchFlags): Promise<ExitCode> {
  const { in: folders = ["."], update, json, allLines, ...searchFlags } = flags;
  const options: SearchOptions = { ...searchFlags, lines: allLines ? "all" : "count" };
  const projects = nameProjects(folders);
  const indexes = new Map(
    [...projects].map(([project, folder]) => [
      project,
      openFolderIndex(folder, { project, lockTimeout: UPDATE_WAIT_MS }),
    ]),
  );
  try {
    const updateFailures = new Map<string, string | null>();
    if (update && options.cursor === undefined) {
      for (const [project, index] of indexes) updateFailures.set(project, await tryUpdate(index));
    }
    const page = await searchIndexes(indexes, query, options);

    for (const [project, folder] of projects) {
      const { reason, indexed_at } = page.indexes?.find((state) => state.project === project) ?? page;
      const failure = updateFailures.get(project);
      if (reason === null && failure)
        printWarning(`Changes to ${folder} since ${indexed_at} are not searched. ${failure}`);
      if (reason !== null && !json) printWarning(scanWarning(folder, reason));
    }
    if (json) {
      printJson(page);
    } else {
      if (page.hits.length > 0)
        printLines(page.hits.flatMap((hit) => renderHit(hit, projects.get(hit.project) ?? hit.project)));
      process.stderr.write(renderFooter(page, query, options).join(""));
    }
    return EXIT.good;
  } finally {
    for (const index of indexes.values()) index.close();
  }
}

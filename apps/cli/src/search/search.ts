import { basename, resolve } from "node:path";
import { type EpochIndex, type FanPage, type Page, type SearchOptions, searchMany } from "@noclobber/epoch-index";
import { isNoclobberError, NoclobberError } from "@noclobber/errors";
import { EXIT, type ExitCode } from "../errors.js";
import { printJson, printLines, printWarning } from "../terminal/output.js";
import type { SearchFlags } from "./flags.js";
import { indexOf } from "./folder.js";
import { withProgress } from "./maintain.js";
import { renderFooter, renderHit, scanWarning } from "./text.js";

/** A search waits only this long for another writer, and then answers from what is indexed. */
const UPDATE_WAIT_MS = 1000;

/** Each folder by its own name, or by its path if two share a name. */
function projectsOf(folders: readonly string[]): Map<string, string> {
  const paths = folders.map((folder) => resolve(folder));
  const twice = folders.find((_, place) => paths.indexOf(paths[place] as string) < place);
  if (twice !== undefined) throw new NoclobberError("bad_usage", `The folder ${twice} is given twice. Give it once.`);
  const names = paths.map((path) => basename(path));
  const isOwn = (name: string): boolean => name !== "" && names.indexOf(name) === names.lastIndexOf(name);
  return new Map(names.map((name, place) => [isOwn(name) ? name : (paths[place] as string), folders[place] as string]));
}

/** Returns why it could not, if so. The search then says whether the index can answer at all. */
async function catchUp(index: EpochIndex): Promise<string | null> {
  try {
    await withProgress((onProgress) => index.update({ onProgress }));
    return null;
  } catch (error) {
    if (isNoclobberError(error)) return error.message;
    throw error;
  }
}

export async function search(query: string, flags: SearchFlags): Promise<ExitCode> {
  const { in: folders = ["."], update, json, allLines, ...rest } = flags;
  const options: SearchOptions = { ...rest, lines: allLines ? "all" : "count" };
  const projects = projectsOf(folders);
  const indexes = new Map(
    [...projects].map(([project, folder]) => [project, indexOf(folder, { project, lockTimeout: UPDATE_WAIT_MS })]),
  );
  try {
    const failures: (string | null)[] = [];
    if (update && options.cursor === undefined)
      for (const index of indexes.values()) failures.push(await catchUp(index));
    const [only] = indexes.size === 1 ? indexes.values() : [];
    const page: Page & Partial<FanPage> = await (only?.search(query, options) ??
      searchMany(Object.fromEntries(indexes), query, options));

    for (const [place, [project, folder]] of [...projects].entries()) {
      const { reason, indexed_at } = page.indexes?.find((state) => state.project === project) ?? page;
      if (reason === null && failures[place])
        printWarning(`Changes to ${folder} since ${indexed_at} are not searched. ${failures[place]}`);
      if (reason !== null && !json) printWarning(scanWarning(folder, reason));
    }
    if (json) {
      printJson(page);
    } else {
      if (page.hits.length > 0)
        printLines(page.hits.flatMap((hit) => renderHit(hit, projects.get(hit.project) as string)));
      process.stderr.write(renderFooter(page, query, options).join(""));
    }
    return EXIT.good;
  } finally {
    for (const index of indexes.values()) index.close();
  }
}

import { isAbsolute, posix, relative, resolve, sep } from "node:path";
import { invalidOption } from "@noclobber/errors";
import { normalizeName } from "./paths.js";

/**
 * Selects the items that have a path at or under the one that a user gave. That path is first taken as relative to the
 * synced folder. If nothing matches, it is taken as relative to the working folder, which is how a shell completes it.
 */
export function selectByPath<Item>(
  items: readonly Item[],
  root: string,
  userPath: string,
  pathsOf: (item: Item) => readonly string[],
): Item[] {
  if (typeof userPath !== "string") throw invalidOption("path", "text", userPath);
  function itemsUnder(path: string): Item[] {
    const prefix = normalizeName(posix.join("/", path.split(sep).join("/"), "/"));
    return items.filter((item) => pathsOf(item).some((itemPath) => normalizeName(`/${itemPath}/`).startsWith(prefix)));
  }
  const found = itemsUnder(userPath);
  const fromRoot = relative(root, resolve(userPath));
  const isInRoot = !isAbsolute(fromRoot) && fromRoot.split(sep)[0] !== "..";
  return found.length === 0 && isInRoot ? itemsUnder(fromRoot) : found;
}

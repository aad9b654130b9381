// The memory tool's files are keys: the file "/memories/notes/ann.md" is stored under that very key. A folder is a
// prefix of keys.
import { posix } from "node:path";
import { NoclobberError } from "@noclobber/memory/internal";
import { quote } from "@noclobber/text";

export const ROOT = "/memories";

/** Normalizes a path into its key, which has no slash at the end. Throws if the path is outside the root. */
export function pathToKey(path: string): string {
  const key = posix.normalize(path).replace(/\/$/, "");
  if (key === ROOT || key.startsWith(`${ROOT}/`)) return key;
  throw new NoclobberError("invalid_key", `The path ${quote(path)} is not inside ${ROOT}.`);
}

/** The folders between the root and a path, outermost first. */
export function parentFolders(key: string): string[] {
  const names = key
    .slice(ROOT.length + 1)
    .split("/")
    .slice(0, -1);
  return names.map((_, index) => [ROOT, ...names.slice(0, index + 1)].join("/"));
}

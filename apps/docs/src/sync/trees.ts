// Carries the real planner's steps out on trees of text. A file's contents serve as its hash.
import { type Action, type Item, plan } from "@noclobber/sync/plan";

export type Files = Map<string, string>;
export type Trees = Record<"base" | "local" | "remote", Files>;

const MAX_FILES = 200;
/** A conflict takes two rounds: one to rename, and one to copy. */
const MAX_ROUNDS = 10;

/** Lines of `path: contents`. */
export function filesIn(text: string, name: string): Files {
  const files: Files = new Map();
  for (const [index, line] of text.split(/\r?\n/).entries()) {
    if (line.trim() === "") continue;
    const [path = "", contents = ""] = line.split(/:(.*)/s).map((part) => part.trim());
    const refuse = (problem: string): never => {
      throw new Error(`${name}, line ${index + 1}: ${problem}`);
    };
    if (path.split("/").some((part) => ["", ".", ".."].includes(part)))
      refuse("write a path, such as notes/todo.md, then a colon and its contents.");
    if ([...files.keys()].some((other) => `${other}/`.startsWith(`${path}/`) || path.startsWith(`${other}/`)))
      refuse("that path is taken by another file or folder.");
    if (files.set(path, contents).size > MAX_FILES) refuse(`this page takes up to ${MAX_FILES} files.`);
  }
  return files;
}

function treeOf(files: Files): Map<string, Item> {
  return new Map(Array.from(files, ([path, hash]) => [path, { kind: "file", hash }]));
}

function perform(action: Action, trees: Trees): void {
  if (!("side" in action)) return;
  const [own, other] = action.side === "local" ? [trees.local, trees.remote] : [trees.remote, trees.local];
  if (action.type === "copy") own.set(action.path, other.get(action.path) as string);
  if ("to" in action) own.set(action.to, own.get(action.path) as string);
  if ("to" in action || action.type === "delete") own.delete(action.path);
}

/** Changes `trees`, and returns the steps that concern files. */
export function synchronize(trees: Trees): Action[] {
  const steps: Action[] = [];
  const traits = { local: { hasFolders: false }, remote: { hasFolders: false } };
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const { actions, partial } = plan({
      base: treeOf(trees.base),
      local: treeOf(trees.local),
      remote: treeOf(trees.remote),
      traits,
    });
    for (const action of actions) {
      perform(action, trees);
      // The base holds what the two sides agree on.
      for (const path of [action.path, ...("to" in action ? [action.to] : [])]) {
        const contents = trees.local.get(path);
        if (contents !== undefined && contents === trees.remote.get(path)) trees.base.set(path, contents);
        else trees.base.delete(path);
      }
    }
    steps.push(...actions.filter(({ type }) => ["copy", "delete", "move", "conflict"].includes(type)));
    if (!partial) break;
  }
  return steps;
}

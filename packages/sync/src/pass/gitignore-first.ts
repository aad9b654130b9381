// With `gitignore`, a `.gitignore` that is on its way here decides what else may be synced, so it has to arrive first.
import { type Action, addAncestors, isWithin, type Plan, parentOf, targetPath } from "../plan/trees.js";

const GITIGNORE = /(^|\/)\.gitignore$/;

function deliversGitignore(action: Action): boolean {
  const isArrival = (action.type === "copy" || action.type === "move") && action.side === "local";
  return (isArrival || action.type === "merge") && GITIGNORE.test(targetPath(action));
}

/**
 * Postpones to the next round every action that an arriving `.gitignore` could cover. A conflict over one also goes
 * first.
 */
export function withGitignoreFirst(plan: Plan): Plan {
  const isGitignoreConflict = ({ type, path }: Action): boolean => type === "conflict" && GITIGNORE.test(path);
  const gitignoreActions = new Set(
    plan.actions.filter((action) => deliversGitignore(action) || isGitignoreConflict(action)),
  );
  if (gitignoreActions.size === 0) return plan;
  const coveredFolders = new Set([...gitignoreActions].map((action) => parentOf(targetPath(action))));
  const neededFolders = new Set<string>();
  for (const action of gitignoreActions) addAncestors(neededFolders, targetPath(action));

  function mayGoNow(action: Action): boolean {
    if (gitignoreActions.has(action) || action.type === "forget" || action.type === "record") return true;
    if (action.type === "make_folder" && neededFolders.has(action.path)) return true;
    // A delete may be the second half of a rename that has to wait.
    if (action.type === "delete" || action.type === "remove_folder") return false;
    return !coveredFolders.has("") && !isWithin(coveredFolders, targetPath(action));
  }
  return { ...plan, actions: plan.actions.filter(mayGoNow), partial: true };
}

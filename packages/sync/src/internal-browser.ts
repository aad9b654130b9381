// The rules that the manual's playground needs besides the planner. Nothing here may import a module of Node.
// Unstable: any release may change it.
export { compileExcludes, IGNORE_FILE } from "./exclude-patterns.js";
export { checkMassDelete } from "./pass/safety-stops.js";
export { buildTree } from "./pass/tree.js";
export { refuseLongName } from "./plan/names.js";
export { addAncestors } from "./plan/trees.js";
export type { Entry } from "./side.js";

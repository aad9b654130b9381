export { plan } from "./plan/plan.js";
export type { Action, Item, Plan, SideName, Situation, Skip, Traits, Tree } from "./plan/trees.js";

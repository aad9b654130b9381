// For the CLI. Unstable: any release may change it.
export { defineMcp } from "./command.js";

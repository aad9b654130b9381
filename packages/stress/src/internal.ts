// What the CLI needs, and users do not. Unstable: any release may change it.
export { dieWithParent } from "./child/orphan.js";
export { withTempFolder } from "./child/scratch.js";
export { startProcess } from "./child/start.js";

// For this project's own suites. Unstable: any release may change it.
export { hashOf } from "./bytes.js";
export { type Engine, runPass } from "./engine.js";
export { NoclobberError } from "./errors.js";
export { RULES, type Rules } from "./plan/plan.js";
export type { FileEntry, Side } from "./side.js";
export { DISK, type Disk } from "./sides/folder/disk.js";
export { FolderSide } from "./sides/folder/folder.js";
export { engineInMemory, MemorySide } from "./sides/memory.js";
export { engineOf } from "./sync.js";

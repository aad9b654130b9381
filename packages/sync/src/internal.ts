// For this project's own suites and command. Unstable: any release may change it.
export { hashOf } from "./bytes.js";
export { type Engine, runPass, TEXT_RULES } from "./engine.js";
export { NoclobberError } from "./errors.js";
export { RULES, type Rules } from "./plan/plan.js";
export type { FileEntry, Side } from "./side.js";
export { DISK, type Disk } from "./sides/folder/disk.js";
export { FolderSide } from "./sides/folder/folder.js";
export { createMemoryEngine, MemorySide } from "./sides/memory.js";
export { serveFolder } from "./sides/ssh/server.js";
export { createEngine } from "./sync.js";

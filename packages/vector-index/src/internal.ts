// For this project's own suites. Unstable: any release may change it.
export { Attachment, createShared, type Seams, type Shared } from "./attachment.js";
export type { Guard } from "./boundary.js";
export { CACHE_LINE_BYTES } from "./heap.js";
export { findGraphFaults } from "./invariants.js";
export { graphModule } from "./module.js";
export { resolveSettings } from "./settings.js";
export { indexOn } from "./vector-index.js";
export { instantiate, PUBLISHED } from "./wasm.js";
export { watchedModule, watching } from "./watched.js";

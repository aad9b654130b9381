// For this project's own suites and benchmarks. Unstable: any release may change it.
export type { Seams } from "./epoch-index.js";
export { openWithSeams } from "./open.js";
export { NO_EPOCH, verify } from "./paging/position.js";
export { Catalog, type Head, stampOf } from "./store/catalog.js";
export { LOCK_ORDER, type Locks } from "./store/locks.js";

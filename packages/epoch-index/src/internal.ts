// For this project's own packages, suites and benchmarks. Unstable: any release may change it.
export type { Seams } from "./epoch-index.js";
export { openWithSeams } from "./open.js";
export { NO_EPOCH, verify } from "./paging/position.js";
export { matchOf } from "./query/hit.js";
export { parseQuery, type Query } from "./query/query.js";
export { fold, spaceWords } from "./query/words.js";
export { type Described, normalized } from "./source.js";
export { Catalog, type Head, stampOf } from "./store/catalog.js";
export type { Generation } from "./store/generation.js";
export { LOCK_ORDER, type Locks } from "./store/locks.js";
export { countCandidates, matchesIn } from "./store/lookup.js";

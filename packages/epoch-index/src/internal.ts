// For this project's own packages, suites and benchmarks. Unstable: any release may change it.
export type { Seams } from "./epoch-index.js";
export { openWithSeams } from "./open.js";
export { NO_EPOCH, verifyPosition } from "./paging/position.js";
export { matchDocument } from "./query/hit.js";
export { parseQuery, type Query } from "./query/query.js";
export { foldCase, spaceWords } from "./query/words.js";
export { type CheckedEntry, normalizeText } from "./source.js";
export { Catalog, epochStamp, type Head } from "./store/catalog.js";
export type { Generation } from "./store/generation.js";
export { LOCK_ORDER, type Locks } from "./store/locks.js";
export { countCandidates, findMatches } from "./store/lookup.js";

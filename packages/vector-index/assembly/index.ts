// The HNSW graph, compiled to WASM. It takes no locks: `src/boundary.ts` does that. `src/wasm.ts` declares these
// exports for TypeScript, and `layout.ts` explains the terms and the memory.
export { beginWatchedCall } from "./access";
export { idOf, isNode, levelOf, useSide } from "./addresses";
export { scaleOfNode } from "./compact";
export {
  copyToInput,
  entryNode,
  has,
  inLinksOf,
  lastSlot,
  linkCount,
  linkOf,
  nextDuplicate,
  nextInRing,
  nodeOfId,
  restoreDuplicate,
  restoreEntry,
  restoreLink,
  restoreNode,
  restoreRing,
  size,
} from "./contents";
export { exactDistance } from "./distance";
export { link, plan, stage } from "./insert";
export { isDirty, settle } from "./journal";
export { configure, HEAP_START, maxSlots } from "./layout";
export { remove } from "./remove";
export { hits, input, placeScratch } from "./scratch";
export { search, setTargetToInput, walkToInput } from "./search";
export { normalizeInput, peakOfInput } from "./vectors";
export { beamNode, touched } from "./walk";

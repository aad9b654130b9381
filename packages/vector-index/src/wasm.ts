/**
 * The core is one thread's instance of the WASM module, and these are the exports of `assembly/index.ts`. A boolean
 * comes back as 0 or 1, and an address above 2 GiB comes back negative.
 */
export interface Core {
  readonly HEAP_START: WebAssembly.Global;
  readonly maxSlots: WebAssembly.Global;
  readonly input: WebAssembly.Global;
  readonly hits: WebAssembly.Global;
  configure(
    dimensions: number,
    isDot: boolean,
    isCompact: boolean,
    m: number,
    efConstruction: number,
    seed: number,
    maxBytes: number,
  ): void;
  placeScratch(address: number): number;
  beginWatchedCall(): void;
  useSide(side: Side): void;

  peakOfInput(): number;
  normalizeInput(peak: number): void;
  search(k: number, ef: number): number;
  walkToInput(k: number, ef: number): number;
  beamNode(index: number): number;
  setTargetToInput(): void;
  exactDistance(node: number): number;

  stage(id: number, index: number): number;
  plan(index: number): void;
  link(index: number): void;
  remove(id: number): number;
  isDirty(): number;
  settle(to: Side, everySlot: boolean): void;

  size(): number;
  has(id: number): number;
  nodeOfId(id: number): number;
  scaleOfNode(node: number): number;
  lastSlot(): number;
  entryNode(): number;
  isNode(slot: number): number;
  idOf(slot: number): number;
  levelOf(node: number): number;
  nextDuplicate(slot: number): number;
  nextInRing(node: number): number;
  inLinksOf(node: number): number;
  linkCount(node: number, level: number): number;
  linkOf(node: number, level: number, index: number): number;
  copyToInput(node: number): void;

  restoreNode(id: number, level: number): void;
  restoreDuplicate(id: number, node: number): void;
  restoreLink(node: number, level: number, to: number): void;
  restoreRing(node: number, next: number): void;
  restoreEntry(node: number): void;
}

/** What `assembly/host.ts` declares. */
export type Host = {
  allocate(bytes: number): number;
  reportAccess?(part: number, line: number, isWrite: number): void;
  reportOutOfBounds?(part: number, offset: number, bytes: number): void;
};

/** Readers see the published side. The writer works on the draft. */
export type Side = typeof PUBLISHED | typeof DRAFT;
export const PUBLISHED = 0;
export const DRAFT = 1;

/** Makes a core for one thread. */
export type Instantiate = (module: WebAssembly.Module, memory: WebAssembly.Memory, host: Host) => Core;

export const instantiate: Instantiate = (module, memory, host) => {
  const instance: { exports: object } = new WebAssembly.Instance(module, { env: { memory }, host });
  // TypeScript cannot see into the module, so `Core` has to be kept in step with it.
  return instance.exports as Core;
};

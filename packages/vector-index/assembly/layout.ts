// The sizes and addresses of everything in the memory. Globals belong to an instance, and so to one thread.
//
// - A slot holds one id. Slots are numbered from 1, and their memory is allocated in chunks.
// - A node is a slot that is linked into the graph. A duplicate is a slot whose vector equals a node's. It shares that
//   node, and has no links of its own.
// - A code is a node's vector quantized to one byte a dimension. A search compares codes, and uses the floats only
//   where the codes are too coarse. A compact index stores no floats.
// - A record holds what changes about a slot, including its links at level 0. Its tower holds those of higher levels.
// - A root holds what changes about the whole graph, such as its entry node.
// - Whatever changes is kept twice, on two sides: readers see the published side, and the writer works on the draft.
//   Codes and floats do not change while their slot is in use, so they are kept once.

/** Nothing that two threads may use at once shares a cache line, which is also the race detector's cell. */
export const LINE: u32 = 64;
/** No slot. */
export const NONE: u32 = 0;
export const PUBLISHED: u32 = 0;
export const DRAFT: u32 = 1;

export const MAX_BEAM: u32 = 4096;
export const MAX_BATCH: u32 = 128;
export const MAX_LEVEL: u32 = 15;
export const MAX_LINKS: u32 = 256;
/** A walk that visits more nodes than this clears its whole visited set, not just the words on its trail. */
export const MAX_TRAIL: u32 = 16384;
const MAX_CHUNK_BYTES: u32 = 1 << 20;
const MAX_CHUNKS: u32 = 8192;

/**
 * The kinds of array. The watched build checks each access against its array's size. Keep the order of `PARTS`, in
 * `src/watched.ts`.
 */
export enum Part {
  Root,
  WriterState,
  Chunks,
  Batch,
  Code,
  Vector,
  Record,
  List,
  Query,
  Visited,
  Trail,
  NewNeighbours,
  Pool,
  Hits,
}

/** The byte offsets of the fields of a side's root. */
export enum Root {
  Entry = 0,
  /** The highest slot that was ever handed out. */
  UsedSlots = 4,
  Size = 8,
  Chunks = 12,
  /** The two ends of the queue of removed slots, which wait to be used again. */
  OldestRemoved = 16,
  NewestRemoved = 20,
  /** The last slot that the sweep has checked, and how many passes it has finished. See `remove.ts`. */
  SweepCursor = 24,
  SweepPass = 28,
  /** The node that was linked last, if it is still there. */
  NewestNode = 32,
}

/** The byte offsets of the writer's own fields. They belong to neither side, so a rollback does not undo them. */
export enum WriterState {
  /** The highest slot that has memory. */
  AllocatedSlots = 0,
  Chunks = 4,
  /** The head of the list of records that the draft has changed. */
  FirstDirty = 8,
}

/** The byte offsets within a code. The vector is about `Scale` times the signed `Bytes`. */
export enum Code {
  Scale = 0,
  SumOfSquares = 4,
  /** The squared distance between the code and the vector. */
  Error = 8,
  /** The address of the slot's tower, with the slot's level in its low bits, which alignment leaves free. */
  Tower = 12,
  Bytes = 16,
}

/**
 * The byte offsets of a record's fields. A ring takes two words: the next slot, and the previous one. A hash table
 * takes two as well: the head of the bucket that this record holds, and the next slot in this slot's own bucket.
 */
export enum Field {
  Id = 0,
  State = 8,
  /** A ring through all nodes. It is never pruned, so every node stays reachable. */
  NodeRing = 12,
  /** A ring through a node and its duplicates. */
  DuplicateRing = 20,
  /** The hash tables that find a slot by its id, and a node by its vector. */
  ById = 28,
  ByContent = 36,
  ContentHash = 44,
  /** How many nodes link here at level 0. */
  InLinks = 48,
  NextDirty = 52,
  /** The node's links at level 0. */
  List = 56,
}

export enum State {
  Removed,
  /** Staged, and not yet linked. */
  Pending,
  Node,
  Duplicate,
}

// Fixed addresses. The memory below `ROOTS` belongs to `CONTROL`, in `src/heap.ts`.
export const ROOTS: u32 = 4096;
export const WRITER_STATE: u32 = ROOTS + 2 * LINE;
export const BATCH: u32 = WRITER_STATE + LINE;
export const CHUNK_TABLES: u32 = BATCH + 4 * MAX_BATCH;
export const CHUNK_TABLE_BYTES: u32 = 4 * MAX_CHUNKS;
export const HEAP_START: u32 = CHUNK_TABLES + 2 * CHUNK_TABLE_BYTES;

/** The dimensions, rounded up to 16 with zeros. */
export let paddedDimensions: u32 = 0;
export let isDot = false;
/** Whether slots have codes alone, and no floats. */
export let isCompact = false;
export let m: u32 = 0;
export let efConstruction: u32 = 0;
export let seed: u32 = 0;

export let codeBytes: u32 = 0;
export let recordBytes: u32 = 0;
export let upperListBytes: u32 = 0;
/** A chunk holds `2 ** chunkShift` slots: first their codes, then their records on each side, then their floats. */
export let chunkShift: u32 = 0;
export let chunkBytes: u32 = 0;
export let maxSlots: u32 = 0;

export function roundUpToLines(bytes: u32): u32 {
  return (bytes + LINE - 1) & ~(LINE - 1);
}

export function configure(
  dimensions: u32,
  dot: bool,
  compact: bool,
  links: u32,
  ef: u32,
  levelSeed: u32,
  maxBytes: f64,
): void {
  paddedDimensions = (dimensions + 15) & ~15;
  isDot = dot;
  isCompact = compact;
  m = links;
  efConstruction = ef;
  seed = levelSeed;
  codeBytes = roundUpToLines(Code.Bytes + paddedDimensions);
  recordBytes = roundUpToLines(Field.List + 4 + 8 * m);
  upperListBytes = roundUpToLines(4 + 4 * m);

  const slotBytes = codeBytes + 2 * recordBytes + (isCompact ? 0 : 4 * paddedDimensions);
  chunkShift = 31 - clz(u32(MAX_CHUNK_BYTES / slotBytes));
  chunkBytes = slotBytes << chunkShift;
  // On average, a slot has 1 / (m - 1) upper lists on each side. 4 MiB, and 3% of the rest, are left for the threads'
  // scratch.
  const towerBytes = f64(2 * upperListBytes) / f64(m - 1);
  const slots = u32(((maxBytes - f64(4 << 20)) * 0.97) / (f64(slotBytes) + towerBytes));
  maxSlots = ((slots >> chunkShift) << chunkShift) - 1;
}

export function sizeOfPart(part: Part): u32 {
  switch (part) {
    case Part.Root:
    case Part.WriterState:
      return LINE;
    case Part.Chunks:
      return CHUNK_TABLE_BYTES;
    case Part.Batch:
      return 4 * MAX_BATCH;
    case Part.Code:
      return Code.Bytes + paddedDimensions;
    case Part.Vector:
      return 4 * paddedDimensions;
    case Part.Record:
      return Field.List;
    case Part.Query:
      return 2 * paddedDimensions;
    case Part.Visited:
      return roundUpToLines(maxSlots / 8 + 1);
    case Part.Trail:
      return 4 * MAX_TRAIL;
    case Part.NewNeighbours:
      return 4 * (MAX_LINKS + 8);
    case Part.Pool:
      return 8 * (MAX_BEAM + 1);
    case Part.Hits:
      return 16 * MAX_BEAM;
    default:
      // A list holds its own capacity.
      return 0;
  }
}

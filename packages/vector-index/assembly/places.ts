// Where a slot's parts are, on the side that this thread is working on.
import { checkBounds, read, write } from "./access";
import {
  CHUNK_TABLE_BYTES,
  CHUNK_TABLES,
  Code,
  chunkShift,
  codeBytes,
  Field,
  LEDGER,
  Ledger,
  LINE,
  Part,
  PUBLISHED,
  ROOTS,
  Root,
  recordBytes,
  State,
  upperListBytes,
  width,
} from "./layout";

export let side: u32 = PUBLISHED;

export function useSide(chosen: u32): void {
  side = chosen;
}

export function rootOn(which: u32): u32 {
  return ROOTS + which * LINE;
}

export function root(field: Root): u32 {
  return read<u32>(Part.Root, rootOn(side), field);
}

export function setRoot(field: Root, value: u32): void {
  write<u32>(Part.Root, rootOn(side), field, value);
}

export function ledger(field: Ledger): u32 {
  return read<u32>(Part.Ledger, LEDGER, field);
}

export function setLedger(field: Ledger, value: u32): void {
  write<u32>(Part.Ledger, LEDGER, field, value);
}

export function chunkTableOn(which: u32): u32 {
  return CHUNK_TABLES + which * CHUNK_TABLE_BYTES;
}

/** The slot's element of the array that starts `before` bytes a slot into its chunk. */
function elementOf(slot: u32, before: u32, stride: u32): u32 {
  const chunk = u32(read<u32>(Part.Chunks, chunkTableOn(side), 4 * (slot >> chunkShift)));
  // Slot 0 is none, and a chunk that this side does not have is at address 0.
  checkBounds(Part.Chunks, slot - 1, 1, chunk === 0 ? 0 : slot);
  return chunk + (before << chunkShift) + (slot & ((1 << chunkShift) - 1)) * stride;
}

export function codeOf(slot: u32): u32 {
  return inline.always(elementOf(slot, 0, codeBytes));
}

export function recordOn(which: u32, slot: u32): u32 {
  return inline.always(elementOf(slot, codeBytes + which * recordBytes, recordBytes));
}

export function recordOf(slot: u32): u32 {
  return inline.always(recordOn(side, slot));
}

export function vectorOf(slot: u32): u32 {
  return elementOf(slot, codeBytes + 2 * recordBytes, 4 * width);
}

export function fieldOf(slot: u32, field: u32): u32 {
  return read<u32>(Part.Record, recordOf(slot), field);
}

export function idOf(slot: u32): f64 {
  return read<f64>(Part.Record, recordOf(slot), Field.Id);
}

export function isNode(slot: u32): bool {
  return fieldOf(slot, Field.State) === State.Node;
}

/** A slot keeps its level for ever, so a link at any level leads to a slot that has a list there. */
export function levelOf(slot: u32): u32 {
  return read<u32>(Part.Code, codeOf(slot), Code.Tower) % u32(LINE);
}

export function towerOn(which: u32, slot: u32): u32 {
  const level = levelOf(slot);
  return read<u32>(Part.Code, codeOf(slot), Code.Tower) - level + which * level * upperListBytes;
}

export function listOf(slot: u32, level: u32): u32 {
  if (level === 0) return recordOf(slot) + Field.List;
  checkBounds(Part.List, level - 1, 1, levelOf(slot));
  return towerOn(side, slot) + (level - 1) * upperListBytes;
}

/** Whether links to removed nodes may be left, for the sweep to find. */
export function hasRemoved(): bool {
  return root(Root.OldestRemoved) !== 0;
}

// Computes the addresses of a slot's parts, and reads their fields, on the side that this thread is working on.
import { checkBounds, read, write } from "./access";
import {
  CHUNK_TABLE_BYTES,
  CHUNK_TABLES,
  Code,
  chunkShift,
  codeBytes,
  Field,
  LINE,
  Part,
  PUBLISHED,
  paddedDimensions,
  ROOTS,
  Root,
  recordBytes,
  State,
  upperListBytes,
  WRITER_STATE,
  WriterState,
} from "./layout";

export let side: u32 = PUBLISHED;

export function useSide(chosenSide: u32): void {
  side = chosenSide;
}

export function rootOn(chosenSide: u32): u32 {
  return ROOTS + chosenSide * LINE;
}

export function rootField(field: Root): u32 {
  return read<u32>(Part.Root, rootOn(side), field);
}

export function setRootField(field: Root, value: u32): void {
  write<u32>(Part.Root, rootOn(side), field, value);
}

export function writerState(field: WriterState): u32 {
  return read<u32>(Part.WriterState, WRITER_STATE, field);
}

export function setWriterState(field: WriterState, value: u32): void {
  write<u32>(Part.WriterState, WRITER_STATE, field, value);
}

export function chunkTableOn(chosenSide: u32): u32 {
  return CHUNK_TABLES + chosenSide * CHUNK_TABLE_BYTES;
}

/**
 * The address of a slot's element in one of its chunk's arrays. `precedingBytes` is the size, per slot, of the arrays
 * that come before that one.
 */
function elementOf(slot: u32, precedingBytes: u32, stride: u32): u32 {
  const chunk = u32(read<u32>(Part.Chunks, chunkTableOn(side), 4 * (slot >> chunkShift)));
  // In the watched build, this catches slot 0, and a slot in a chunk that this side does not have, whose address is 0.
  checkBounds(Part.Chunks, slot - 1, 1, chunk === 0 ? 0 : slot);
  return chunk + (precedingBytes << chunkShift) + (slot & ((1 << chunkShift) - 1)) * stride;
}

export function codeOf(slot: u32): u32 {
  return inline.always(elementOf(slot, 0, codeBytes));
}

export function recordOn(chosenSide: u32, slot: u32): u32 {
  return inline.always(elementOf(slot, codeBytes + chosenSide * recordBytes, recordBytes));
}

export function recordOf(slot: u32): u32 {
  return inline.always(recordOn(side, slot));
}

export function vectorOf(slot: u32): u32 {
  return elementOf(slot, codeBytes + 2 * recordBytes, 4 * paddedDimensions);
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

export function towerOn(chosenSide: u32, slot: u32): u32 {
  const level = levelOf(slot);
  return read<u32>(Part.Code, codeOf(slot), Code.Tower) - level + chosenSide * level * upperListBytes;
}

export function listOf(slot: u32, level: u32): u32 {
  if (level === 0) return recordOf(slot) + Field.List;
  checkBounds(Part.List, level - 1, 1, levelOf(slot));
  return towerOn(side, slot) + (level - 1) * upperListBytes;
}

/** Whether links to removed nodes may be left, for the sweep to find. */
export function hasRemoved(): bool {
  return rootField(Root.OldestRemoved) !== 0;
}

// Hands out slots, and takes them back. Memory is added in chunks, and nothing ever moves.
import { read, write } from "./access";
import {
  chunkTableOn,
  codeOf,
  fieldOf,
  rootField,
  rootOn,
  setRootField,
  setWriterState,
  writerState,
} from "./addresses";
import { allocate } from "./host";
import { setField } from "./journal";
import {
  Code,
  chunkBytes,
  chunkShift,
  DRAFT,
  Field,
  MAX_LEVEL,
  m,
  maxSlots,
  NONE,
  Part,
  PUBLISHED,
  Root,
  State,
  seed,
  upperListBytes,
  WriterState,
} from "./layout";
import { growTable } from "./tables";
import { mix64 } from "./vectors";

// A removed slot is in no hash table, so the queue of removed slots reuses two of the tables' fields.
const NEXT_REMOVED: u32 = Field.ById + 4;
const REMOVED_IN_PASS: u32 = Field.ContentHash;

/** Each level is reached with a chance of 1 in `m`. The result depends only on the seed and the slot. */
function randomLevel(slot: u32): u32 {
  let level: u32 = 0;
  for (let random = mix64(mix64(seed) + slot); random % m === 0 && level < MAX_LEVEL; random /= m) level++;
  return level;
}

/** Gives the next slot its memory, and its level, which never changes. */
export function allocateSlot(level: u32): void {
  const slot = writerState(WriterState.AllocatedSlots) + 1;
  const chunk = slot >> chunkShift;
  if (chunk === writerState(WriterState.Chunks)) {
    write<u32>(Part.Chunks, chunkTableOn(DRAFT), 4 * chunk, u32(allocate(chunkBytes)));
    setWriterState(WriterState.Chunks, chunk + 1);
  }
  const tower = level === 0 ? 0 : u32(allocate(2 * level * upperListBytes));
  write<u32>(Part.Code, codeOf(slot), Code.Tower, tower + level);
  setWriterState(WriterState.AllocatedSlots, slot);
}

/** A slot is out of every reader's reach once a whole pass of the sweep, begun after its removal, is published. */
function isReusable(slot: u32): bool {
  return i32(read<u32>(Part.Root, rootOn(PUBLISHED), Root.SweepPass) - fieldOf(slot, REMOVED_IN_PASS)) >= 2;
}

/** Returns a slot, or none if all are taken. If it throws for want of memory, the draft is as it was. */
export function takeSlot(): u32 {
  const oldest = rootField(Root.OldestRemoved);
  if (oldest !== NONE && isReusable(oldest)) {
    setRootField(Root.OldestRemoved, fieldOf(oldest, NEXT_REMOVED));
    return oldest;
  }
  const slot = rootField(Root.UsedSlots) + 1;
  if (slot > maxSlots) return NONE;
  if (slot > writerState(WriterState.AllocatedSlots)) allocateSlot(randomLevel(slot));
  setRootField(Root.UsedSlots, slot);
  growTable(Field.ById);
  growTable(Field.ByContent);
  return slot;
}

export function releaseSlot(slot: u32): void {
  setField(slot, Field.State, State.Removed);
  setField(slot, NEXT_REMOVED, NONE);
  setField(slot, REMOVED_IN_PASS, rootField(Root.SweepPass));
  if (rootField(Root.OldestRemoved) === NONE) setRootField(Root.OldestRemoved, slot);
  else setField(rootField(Root.NewestRemoved), NEXT_REMOVED, slot);
  setRootField(Root.NewestRemoved, slot);
}

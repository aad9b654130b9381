// Which records the draft has changed, and the copying that publishes or discards them. All of it runs on the draft side.
import { copyLines, read, write } from "./access";
import {
  chunkTableOn,
  levelOf,
  recordOf,
  recordOn,
  rootOn,
  setRootField,
  setWriterState,
  towerOn,
  writerState,
} from "./addresses";
import { DRAFT, Field, LINE, NONE, Part, PUBLISHED, Root, recordBytes, upperListBytes, WriterState } from "./layout";

/** Call before changing a slot's record or any of its lists. Returns the record. */
export function markDirty(slot: u32): u32 {
  const record = recordOf(slot);
  if (read<u32>(Part.Record, record, Field.NextDirty) === 0) {
    // The field holds the next dirty slot plus one, so that only a clean record holds 0.
    write<u32>(Part.Record, record, Field.NextDirty, writerState(WriterState.FirstDirty) + 1);
    setWriterState(WriterState.FirstDirty, slot);
  }
  return record;
}

export function setField(slot: u32, field: u32, value: u32): void {
  write<u32>(Part.Record, markDirty(slot), field, value);
}

function copySlot(slot: u32, to: u32): void {
  const from = DRAFT - to;
  write<u32>(Part.Record, recordOf(slot), Field.NextDirty, 0);
  copyLines(Part.Record, recordOn(to, slot), recordOn(from, slot), recordBytes);
  copyLines(Part.List, towerOn(to, slot), towerOn(from, slot), levelOf(slot) * upperListBytes);
}

function publishChunks(): void {
  const count = writerState(WriterState.Chunks);
  for (let chunk = read<u32>(Part.Root, rootOn(PUBLISHED), Root.Chunks); chunk < count; chunk++) {
    write<u32>(Part.Chunks, chunkTableOn(PUBLISHED), 4 * chunk, read<u32>(Part.Chunks, chunkTableOn(DRAFT), 4 * chunk));
  }
  setRootField(Root.Chunks, count);
}

/**
 * Makes the side `to` equal to the other, which publishes the draft or discards it.
 *
 * After a writer has died, its list of dirty records cannot be trusted, and `everySlot` copies them all. That gives the
 * same result however far the dead writer's own copy got.
 */
export function settle(to: u32, everySlot: bool): void {
  if (to === PUBLISHED) publishChunks();
  if (everySlot) {
    for (let slot = writerState(WriterState.AllocatedSlots); slot !== NONE; slot--) copySlot(slot, to);
  } else {
    for (let slot = writerState(WriterState.FirstDirty); slot !== NONE; ) {
      const next = read<u32>(Part.Record, recordOf(slot), Field.NextDirty) - 1;
      copySlot(slot, to);
      slot = next;
    }
  }
  setWriterState(WriterState.FirstDirty, NONE);
  copyLines(Part.Root, rootOn(to), rootOn(DRAFT - to), LINE);
}

export function isDirty(): bool {
  return writerState(WriterState.FirstDirty) !== NONE;
}

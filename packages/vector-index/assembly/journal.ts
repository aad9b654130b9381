// Which records the draft has changed, and the copying that publishes or discards them. All of it runs on the draft side.
import { copyLines, read, write } from "./access";
import { DRAFT, Field, Ledger, LINE, NONE, Part, PUBLISHED, Root, recordBytes, upperListBytes } from "./layout";
import { chunkTableOn, ledger, levelOf, recordOf, recordOn, rootOn, setLedger, setRoot, towerOn } from "./places";

/** Call before changing a slot's record or any of its lists. Returns the record. */
export function edit(slot: u32): u32 {
  const record = recordOf(slot);
  if (read<u32>(Part.Record, record, Field.NextDirty) === 0) {
    // One more than the next slot, so that only a clean record holds 0.
    write<u32>(Part.Record, record, Field.NextDirty, ledger(Ledger.FirstDirty) + 1);
    setLedger(Ledger.FirstDirty, slot);
  }
  return record;
}

export function setField(slot: u32, field: u32, value: u32): void {
  write<u32>(Part.Record, edit(slot), field, value);
}

function copySlot(slot: u32, to: u32): void {
  const from = DRAFT - to;
  write<u32>(Part.Record, recordOf(slot), Field.NextDirty, 0);
  copyLines(Part.Record, recordOn(to, slot), recordOn(from, slot), recordBytes);
  copyLines(Part.List, towerOn(to, slot), towerOn(from, slot), levelOf(slot) * upperListBytes);
}

function publishChunks(): void {
  const count = ledger(Ledger.Chunks);
  for (let chunk = read<u32>(Part.Root, rootOn(PUBLISHED), Root.Chunks); chunk < count; chunk++) {
    write<u32>(Part.Chunks, chunkTableOn(PUBLISHED), 4 * chunk, read<u32>(Part.Chunks, chunkTableOn(DRAFT), 4 * chunk));
  }
  setRoot(Root.Chunks, count);
}

/**
 * Makes the side `to` equal to the other. After a writer died, its list of dirty records cannot be trusted, and
 * `everySlot` copies them all. That gives the same result however far the dead writer's own copy got.
 */
export function settle(to: u32, everySlot: bool): void {
  if (to === PUBLISHED) publishChunks();
  if (everySlot) {
    for (let slot = ledger(Ledger.Made); slot !== NONE; slot--) copySlot(slot, to);
  } else {
    for (let slot = ledger(Ledger.FirstDirty); slot !== NONE; ) {
      const next = read<u32>(Part.Record, recordOf(slot), Field.NextDirty) - 1;
      copySlot(slot, to);
      slot = next;
    }
  }
  setLedger(Ledger.FirstDirty, NONE);
  copyLines(Part.Root, rootOn(to), rootOn(DRAFT - to), LINE);
}

export function isDirty(): bool {
  return ledger(Ledger.FirstDirty) !== NONE;
}

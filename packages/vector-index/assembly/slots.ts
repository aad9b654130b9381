// Hands out slots, and takes them back. Memory is added in chunks, and nothing ever moves.
import { read, write } from "./access";
import { allocate } from "./host";
import { setField } from "./journal";
import {
  Code,
  chunkBytes,
  chunkShift,
  DRAFT,
  Field,
  Ledger,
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
} from "./layout";
import { chunkTableOn, codeOf, fieldOf, ledger, root, rootOn, setLedger, setRoot } from "./places";
import { growTable } from "./tables";
import { mix } from "./vectors";

// A removed slot is in no table, so its queue borrows their fields.
const NEXT_REMOVED: u32 = Field.ById + 4;
const REMOVED_IN_PASS: u32 = Field.ContentHash;

function randomLevel(slot: u32): u32 {
  let level: u32 = 0;
  for (let dice = mix(mix(seed) + slot); dice % m === 0 && level < MAX_LEVEL; dice /= m) level++;
  return level;
}

/** Gives the next slot its memory, and its level for good. */
export function makeSlot(level: u32): void {
  const slot = ledger(Ledger.Made) + 1;
  const chunk = slot >> chunkShift;
  if (chunk === ledger(Ledger.Chunks)) {
    write<u32>(Part.Chunks, chunkTableOn(DRAFT), 4 * chunk, u32(allocate(chunkBytes)));
    setLedger(Ledger.Chunks, chunk + 1);
  }
  const tower = level === 0 ? 0 : u32(allocate(2 * level * upperListBytes));
  write<u32>(Part.Code, codeOf(slot), Code.Tower, tower + level);
  setLedger(Ledger.Made, slot);
}

/** A slot is out of every reader's reach once a whole pass of the sweep, begun after its removal, is published. */
function isReusable(slot: u32): bool {
  return i32(read<u32>(Part.Root, rootOn(PUBLISHED), Root.SweepPass) - fieldOf(slot, REMOVED_IN_PASS)) >= 2;
}

/** Returns a slot, or none if all are taken. If it throws for want of memory, the draft is as it was. */
export function takeSlot(): u32 {
  const oldest = root(Root.OldestRemoved);
  if (oldest !== NONE && isReusable(oldest)) {
    setRoot(Root.OldestRemoved, fieldOf(oldest, NEXT_REMOVED));
    return oldest;
  }
  const slot = root(Root.Used) + 1;
  if (slot > maxSlots) return NONE;
  if (slot > ledger(Ledger.Made)) makeSlot(randomLevel(slot));
  setRoot(Root.Used, slot);
  growTable(Field.ById);
  growTable(Field.ByContent);
  return slot;
}

export function releaseSlot(slot: u32): void {
  setField(slot, Field.State, State.Removed);
  setField(slot, NEXT_REMOVED, NONE);
  setField(slot, REMOVED_IN_PASS, root(Root.SweepPass));
  if (root(Root.OldestRemoved) === NONE) setRoot(Root.OldestRemoved, slot);
  else setField(root(Root.NewestRemoved), NEXT_REMOVED, slot);
  setRoot(Root.NewestRemoved, slot);
}

// A node's links at one level: a 16-bit count, a 16-bit capacity, then slots.
import { read, write } from "./access";
import { Part } from "./layout";

export function initList(list: u32, capacity: u32): void {
  write<u32>(Part.List, list, 0, capacity << 16);
}

export function listLength(list: u32): u32 {
  return read<u16>(Part.List, list, 0);
}

export function setListLength(list: u32, count: u32): void {
  write<u16>(Part.List, list, 0, u16(count));
}

export function listCapacity(list: u32): u32 {
  return read<u16>(Part.List, list, 2);
}

export function linkAt(list: u32, index: u32): u32 {
  return read<u32>(Part.List, list, 4 + 4 * index);
}

export function appendLink(list: u32, slot: u32): void {
  const count = listLength(list);
  write<u32>(Part.List, list, 4 + 4 * count, slot);
  setListLength(list, count + 1);
}

export function hasLink(list: u32, slot: u32): bool {
  for (let index: u32 = 0, count = listLength(list); index < count; index++) {
    if (linkAt(list, index) === slot) return true;
  }
  return false;
}

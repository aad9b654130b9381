// Every load and store of the graph. In the watched build each is checked against its array, and reported.
// `asconfig.json` sets WATCHED. At 0, all that is left of this file is the loads and stores.
import { allocate, reportAccess, reportOutOfBounds } from "./host";
import { LINE, Part, sizeOfPart } from "./layout";

const RECENT_ENTRIES: u32 = 4096;

/**
 * The address of a cache of the lines that the current call has reported. No lock changes hands within a call, so a
 * second report of a line would add nothing.
 */
let reportedLines: u32 = 0;
let callNumber: u32 = 0;

export function beginWatchedCall(): void {
  if (!WATCHED) return;
  if (reportedLines === 0) reportedLines = allocate(8 * RECENT_ENTRIES);
  callNumber++;
}

export function checkBounds(part: Part, offset: u32, size: u32, bytes: u32): void {
  if (WATCHED && u64(offset) + u64(size) > u64(bytes)) reportOutOfBounds(part, offset, bytes);
}

function watchLine(part: Part, address: u32, isWrite: bool): void {
  const key = 2 * (address / LINE) + u32(isWrite);
  const entry = reportedLines + 8 * (key % RECENT_ENTRIES);
  const mark = (u64(callNumber) << 32) | u64(key);
  if (load<u64>(entry) === mark) return;
  store<u64>(entry, mark);
  reportAccess(part, address / LINE, isWrite);
}

function watch(part: Part, array: u32, offset: u32, size: u32, isWrite: bool): void {
  const bytes = part === Part.List ? 4 + 4 * u32(load<u16>(array, 2)) : inline.always(sizeOfPart(part));
  inline.always(checkBounds(part, offset, size, bytes));
  inline.always(watchLine(part, array + offset, isWrite));
  if (((array + offset) % LINE) + size > LINE) watchLine(part, array + offset + size - 1, isWrite);
}

export function read<T>(part: Part, array: u32, offset: u32): T {
  if (WATCHED) inline.always(watch(part, array, offset, sizeof<T>(), false));
  return load<T>(array + offset);
}

export function write<T>(part: Part, array: u32, offset: u32, value: T): void {
  if (WATCHED) watch(part, array, offset, sizeof<T>(), true);
  store<T>(array + offset, value);
}

/** Eight bytes of a code, as 16-bit lanes. */
export function readWidened(code: u32, offset: u32): v128 {
  if (WATCHED) inline.always(watch(Part.Code, code, offset, 8, false));
  return v128.load8x8_s(code + offset);
}

/** Copies whole lines between the two sides of a root, a record or a tower. */
export function copyLines(part: Part, to: u32, from: u32, bytes: u32): void {
  for (let offset: u32 = 0; offset < bytes; offset += 16) {
    if (WATCHED && offset % LINE === 0) {
      reportAccess(part, u32((from + offset) / LINE), false);
      reportAccess(part, u32((to + offset) / LINE), true);
    }
    v128.store(to + offset, v128.load(from + offset));
  }
}

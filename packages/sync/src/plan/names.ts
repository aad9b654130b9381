// Names of conflict copies, and names that a side cannot hold.

const MAX_NAME_BYTES = 255;
const CONFLICT_MARK = / \(conflict(?: \d+)?\)(?=(\.[^./]*)?$)/;
const WINDOWS_DEVICE = /^(con|prn|aux|nul|com[0-9¹²³]|lpt[0-9¹²³]) *(\.|$)/i;
const encoder = new TextEncoder();

export function byteLength(text: string): number {
  return encoder.encode(text).length;
}

/** Gives the same text for all the paths that a file system which ignores case takes for one. */
export function foldCase(path: string): string {
  return path.toLowerCase().toUpperCase();
}

export function isConflictCopy(path: string): boolean {
  return path.includes(" (conflict") && CONFLICT_MARK.test(path);
}

export function withoutConflictMark(path: string): string {
  return path.replace(CONFLICT_MARK, "");
}

/**
 * The first free name for a conflict copy: `a (conflict).txt`, then `a (conflict 2).txt`, and so on. A long name is cut
 * to fit.
 */
export function conflictName(path: string, isTaken: (path: string) => boolean): string {
  const [, folder = "", name = "", extension = ""] =
    /^(.*\/)?(.+?)(\.[^.]{1,20})?$/su.exec(withoutConflictMark(path) || path) ?? [];
  for (let number = 1; ; number++) {
    const ending = ` (conflict${number === 1 ? "" : ` ${number}`})${extension}`;
    const stem = [...name];
    while (byteLength(stem.join("") + ending) > MAX_NAME_BYTES) stem.pop();
    const copy = folder + stem.join("") + ending;
    if (!isTaken(copy)) return copy;
  }
}

/** The reason to skip a path that has a name longer than file systems take, or null. */
export function refuseLongName(path: string): string | null {
  // A UTF-16 unit takes at most three bytes in UTF-8, so a short name need not be encoded.
  const isLong = (name: string): boolean => 3 * name.length > MAX_NAME_BYTES && byteLength(name) > MAX_NAME_BYTES;
  return path.split("/").some(isLong) ? "name_too_long" : null;
}

/** The reason to skip a path that Windows cannot hold, or null. */
export function refuseWindowsName(path: string): string | null {
  const isReserved = (name: string): boolean => /[<>:"\\|?*]|[^ -\uffff]|[. ]$/.test(name) || WINDOWS_DEVICE.test(name);
  return path.split("/").some(isReserved) ? "name_reserved" : null;
}

// A name is a path as one side spells it. A path is its normal form, which is the same on both sides.
import { METADATA_FOLDER } from "./side.js";

const NOT_ASCII = /[^\0-\x7f]/;
/** An empty segment, `.`, `..` or a NUL would lead out of the root, or could not be told from another path. */
const UNSAFE = /(^|\/)\.{0,2}(\/|$)|\0/;
const IN_METADATA_FOLDER = new RegExp(`(^|/)\\${METADATA_FOLDER}(/|$)`, "i");
const GIT_FOLDER = /(^|\/)\.git$/;

export function isAscii(name: string): boolean {
  return !NOT_ASCII.test(name);
}

/** Turns a name into a path. macOS may store an accent apart from its letter, so paths are in Unicode's NFC. */
export function normalizeName(name: string): string {
  return isAscii(name) ? name : name.normalize("NFC");
}

export function isUnsafePath(path: string): boolean {
  return UNSAFE.test(path);
}

/** Whether a path is a `.noclobber` folder at any depth, or lies inside one. */
export function isMetadataPath(path: string): boolean {
  return IN_METADATA_FOLDER.test(path);
}

export function isGitFolder(path: string): boolean {
  return GIT_FOLDER.test(path);
}

// A file name for each note. It works on any system, can stand in a [[link]], and is the same in every export.
import { createHash } from "node:crypto";

/** What Windows or Obsidian forbids, and what could hide or reorder part of a name. */
const UNSAFE_CHARACTERS = /[\\/:*?"<>|#^[\]`$%\p{C}\p{Zl}\p{Zp}]+/gu;
const WINDOWS_DEVICE = /^(?=(con|prn|aux|nul|com\d|lpt\d) *(\.|$))/i;
/** At four bytes each, with a hash and an extension, these fit in the 255 bytes of a file name. */
const MAX_CHARACTERS = 56;
const MAX_UNCUT_BYTES = 4 * MAX_CHARACTERS;

function sanitize(name: string): string {
  const cleaned = name.normalize("NFC").replace(UNSAFE_CHARACTERS, "-");
  const cut = Buffer.byteLength(cleaned) <= MAX_UNCUT_BYTES ? cleaned : [...cleaned].slice(0, MAX_CHARACTERS).join("");
  return cut.replace(/^[\s.-]+|[\s.]+$/g, "").replace(WINDOWS_DEVICE, "_");
}

/** Names that differ only in letter case are one file on macOS and Windows. */
export function foldCase(name: string): string {
  return name.normalize("NFKC").toUpperCase().toLowerCase();
}

/** Gives each name a file name, less its extension. A name that had to change, or that clashes with an earlier one, gets a hash. */
export function assignFileNames(names: Iterable<string>): Map<string, string> {
  const fileNames = new Map<string, string>();
  const taken = new Set<string>();
  for (const name of new Set(names)) {
    const safe = sanitize(name);
    const hash = createHash("sha256").update(JSON.stringify(name)).digest("hex").slice(0, 8);
    // Obsidian would take the ".md" of [[plan.md]] for the file's extension.
    const isUsable = safe === name && name !== "" && !/\.md$/i.test(name);
    let fileName = isUsable && !taken.has(foldCase(name)) ? name : `${safe} ${hash}`.trimStart();
    while (taken.has(foldCase(fileName))) fileName += "_";
    taken.add(foldCase(fileName));
    fileNames.set(name, fileName);
  }
  return fileNames;
}

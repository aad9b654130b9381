// Brings a folder of notes up to date. A note ends in a checksum, so a file that a person wrote or edited is never touched.
import { createHash, randomUUID } from "node:crypto";
import { lstatSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { foldCase } from "./names.js";

const NOTE_VERSION = 1;
/** The last line of a note, with the version of its format and the checksum of the text above it. */
const FOOTER = /\n\n<!-- noclobber note (\d+) ([\da-f]+) -->\s*$/;

export interface FolderReport {
  written: string[];
  unchanged: number;
  removed: string[];
  /** Files that are not as an export left them, and were left alone. */
  skipped: string[];
}

function checksum(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 12);
}

function withFooter(text: string): string {
  return `${text}\n\n<!-- noclobber note ${NOTE_VERSION} ${checksum(text)} -->\n`;
}

/** Returns the text of a note that is as an export left it. Any other file is an "edited" note, or "foreign" if it is no note. */
function readNote(path: string): { text: string } | "edited" | "foreign" {
  if (!lstatSync(path).isFile()) return "foreign";
  // Git and editors may change the line ends, or add a byte order mark.
  const content = new TextDecoder().decode(readFileSync(path)).replaceAll("\r\n", "\n");
  const footer = FOOTER.exec(content);
  if (footer === null) return content.includes("<!-- noclobber note ") ? "edited" : "foreign";
  const text = content.slice(0, footer.index);
  return Number(footer[1]) === NOTE_VERSION && footer[2] === checksum(text) ? { text } : "edited";
}

/** `notes` has each note's text under its file name. The paths in the report start with `pathPrefix`. */
export function updateFolder(
  folder: string,
  notes: ReadonlyMap<string, string>,
  { mode, pathPrefix, report }: { mode: number; pathPrefix: string; report: FolderReport },
): void {
  if (notes.size > 0) mkdirSync(folder, { recursive: true, mode });
  else if (!lstatSync(folder, { throwIfNoEntry: false })?.isDirectory()) return;
  const toWrite = new Map(notes);
  // These files must not be overwritten, under any spelling that the file system may take for the same name.
  const protectedNames = new Set<string>();
  for (const name of readdirSync(folder).filter((entry) => /\.md$/i.test(entry))) {
    const existing = readNote(join(folder, name));
    if (typeof existing === "string") {
      protectedNames.add(foldCase(name));
      if (existing === "edited") report.skipped.push(pathPrefix + name);
    } else if (existing.text === notes.get(name)) {
      toWrite.delete(name);
      report.unchanged++;
    } else if (!notes.has(name)) {
      rmSync(join(folder, name));
      report.removed.push(pathPrefix + name);
    }
  }
  const skipped = new Set(report.skipped);
  for (const [name, text] of toWrite) {
    if (protectedNames.has(foldCase(name))) {
      if (!skipped.has(pathPrefix + name)) report.skipped.push(pathPrefix + name);
      continue;
    }
    const temporaryFile = join(folder, `.${randomUUID()}.part`);
    try {
      writeFileSync(temporaryFile, withFooter(text), { flag: "wx", mode: mode & 0o666 });
      renameSync(temporaryFile, join(folder, name));
    } finally {
      rmSync(temporaryFile, { force: true });
    }
    report.written.push(pathPrefix + name);
  }
}

import { closeSync, fstatSync, futimesSync, openSync } from "node:fs";
import type { Bytes, FileEntry } from "../../side.js";
import type { Disk } from "./disk.js";
import type { TokenFields } from "./token.js";

/**
 * Writes a draft: a temporary file that is later published under its real name. It gets the entry's mode and
 * modification time.
 */
export async function writeDraft(
  path: string,
  bytes: Bytes,
  { mode, mtimeMs }: FileEntry,
  disk: Disk,
): Promise<TokenFields> {
  const open = (): number => openSync(path, "wx", mode === undefined ? 0o666 : mode | 0o400);
  // The first chunk is held back, so a small file is opened, written and closed in one go. A thousand can then be under
  // way with none open.
  const chunks: Uint8Array[] = [];
  let file: number | undefined;
  try {
    for await (const chunk of bytes) {
      chunks.push(chunk);
      const isFirstChunk = file === undefined && chunks.length === 1;
      if (isFirstChunk) continue;
      file ??= open();
      for (const pending of chunks.splice(0)) disk.append(file, pending);
    }
    file ??= open();
    for (const pending of chunks) disk.append(file, pending);
    if (mtimeMs !== undefined) futimesSync(file, new Date(), new Date(mtimeMs));
    return fstatSync(file);
  } finally {
    if (file !== undefined) closeSync(file);
  }
}

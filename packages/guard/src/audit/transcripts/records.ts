// Streams the records of JSON Lines files, plain or compressed.
import { closeSync, type Dirent, openSync, readdirSync, readSync, statSync } from "node:fs";
import { join } from "node:path";
import { unlessMissing } from "@noclobber/files";
import { Decompress } from "fzstd";
import { asFields, type Fields } from "../../clients/client.js";
import type { Transcript, TranscriptSearch } from "../steps.js";

/** A longer line is counted as damaged, and is not held in memory. */
export const MAX_RECORD_BYTES = 64 * 2 ** 20;
/** Sessions that overlap in time are read side by side, and share this much buffer. */
const SHARED_BUFFER_BYTES = 8 * 2 ** 20;
const MIN_CHUNK_BYTES = 4 * 2 ** 10;
const MAX_CHUNK_BYTES = 256 * 2 ** 10;
const NEWLINE = 10;

let filesBeingRead = 0;

/** The file is closed between chunks, since more sessions can overlap than a process may have open files. */
function readChunk(path: string, position: number, size: number): Buffer {
  const chunk = Buffer.allocUnsafe(size);
  const descriptor = openSync(path, "r");
  try {
    return chunk.subarray(0, readSync(descriptor, chunk, 0, size, position));
  } finally {
    closeSync(descriptor);
  }
}

function* readChunks(path: string, onBytes: (bytes: number) => void): Generator<Buffer> {
  // A compressed chunk grows many times over.
  const largest = path.endsWith(".zst") ? MIN_CHUNK_BYTES : MAX_CHUNK_BYTES;
  filesBeingRead++;
  try {
    for (let position = 0; ; ) {
      // Chunks start small, since only the first lines of another folder's transcript are read.
      const share = Math.min(largest, position, Math.floor(SHARED_BUFFER_BYTES / filesBeingRead));
      const chunk = readChunk(path, position, Math.max(MIN_CHUNK_BYTES, share));
      if (chunk.length === 0) return;
      position += chunk.length;
      onBytes(chunk.length);
      yield chunk;
    }
  } finally {
    filesBeingRead--;
  }
}

function* decompress(chunks: Iterable<Buffer>): Generator<Buffer> {
  const output: Buffer[] = [];
  const decompressor = new Decompress((data) => output.push(Buffer.from(data)));
  for (const chunk of chunks) {
    decompressor.push(chunk);
    yield* output.splice(0);
  }
  decompressor.push(new Uint8Array(0), true);
  yield* output;
}

/** The fields of a JSON text, or `undefined` if it is damaged. */
export function parseRecord(text: string): Fields | undefined {
  try {
    return asFields(JSON.parse(text));
  } catch {
    return undefined;
  }
}

/** Yields each record, and `undefined` for each line that is cut or damaged. */
export function* readRecords(path: string, onBytes: (bytes: number) => void = () => {}): Generator<Fields | undefined> {
  const chunks = readChunks(path, onBytes);
  let pieces: Buffer[] = [];
  let length = 0;
  const endLine = (last: Buffer): string | undefined => {
    const isTooLong = length + last.length > MAX_RECORD_BYTES;
    const line = isTooLong ? undefined : (length === 0 ? last : Buffer.concat([...pieces, last])).toString();
    pieces = [];
    length = 0;
    // Trimming also takes off a byte order mark.
    return line?.trim();
  };
  for (const chunk of path.endsWith(".zst") ? decompress(chunks) : chunks) {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end !== -1; end = chunk.indexOf(NEWLINE, start)) {
      const line = endLine(chunk.subarray(start, end));
      start = end + 1;
      if (line !== "") yield line === undefined ? undefined : parseRecord(line);
    }
    length += chunk.length - start;
    if (length <= MAX_RECORD_BYTES) pieces.push(chunk.subarray(start));
  }
  const line = endLine(Buffer.alloc(0));
  if (line !== "") yield line === undefined ? undefined : parseRecord(line);
}

export function listEntries(folder: string, search: TranscriptSearch): Dirent[] {
  try {
    return unlessMissing(() => readdirSync(folder, { withFileTypes: true })) ?? [];
  } catch (error) {
    search.skip(folder, error);
    return [];
  }
}

/** The deepest transcripts, those of Claude Code's workflows, are five folders down. The limit also ends a loop of links. */
const MAX_DEPTH = 6;

type TranscriptHead = Pick<Transcript, "client" | "cwd" | "startedAt" | "steps">;

/** The wanted transcripts among the files under a folder. `readHead` tells what a file is from its first records. */
export function findTranscriptFiles(
  folder: string,
  names: RegExp,
  search: TranscriptSearch,
  readHead: (path: string) => TranscriptHead | undefined,
  depth = 0,
): Transcript[] {
  return listEntries(folder, search).flatMap((entry): Transcript[] => {
    const path = join(folder, entry.name);
    if (!names.test(entry.name))
      return entry.isFile() || depth === MAX_DEPTH ? [] : findTranscriptFiles(path, names, search, readHead, depth + 1);
    try {
      const stats = statSync(path);
      if (!stats.isFile() || stats.size === 0 || stats.mtimeMs < search.writtenSince) return [];
      const head = readHead(path);
      if (head === undefined || !search.isWanted(head.cwd)) return [];
      return [{ ...head, path, bytes: stats.size, createdAt: stats.birthtimeMs }];
    } catch (error) {
      search.skip(path, error);
      return [];
    }
  });
}

export function parseTime(timestamp: unknown): number | undefined {
  const time = typeof timestamp === "string" ? Date.parse(timestamp) : Number.NaN;
  return Number.isNaN(time) ? undefined : time;
}

/** A value as a list of objects. Anything else is an empty one. */
export function asFieldsList(value: unknown): Fields[] {
  return Array.isArray(value) ? value.map(asFields) : [];
}

/** The text of a message's content, which is a string or a list of parts. */
export function textOfContent(content: unknown): string {
  if (typeof content === "string") return content;
  return asFieldsList(content)
    .flatMap(({ text }) => (typeof text === "string" ? [text] : []))
    .join("\n");
}

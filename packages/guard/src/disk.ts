// Reads the files that agents work on.
import { isUtf8 } from "node:buffer";
import { createHash } from "node:crypto";
import {
  closeSync,
  lstatSync,
  mkdirSync,
  openSync,
  readFileSync,
  readlinkSync,
  readSync,
  realpathSync,
  type Stats,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join, resolve, sep } from "node:path";
import { unlessMissing } from "@noclobber/files";
import type { Content } from "./rule/content.js";

/** A larger file is known by its hash alone, and no copy of it is kept. */
const MAX_TEXT_BYTES = 4 * 2 ** 20;
/** Hashing more than this would hold the agent up, so a larger file is hashed by its size and evenly spread samples. */
export const MAX_HASHED_BYTES = 32 * 2 ** 20;
const SAMPLE_COUNT = 256;
const SAMPLE_BYTES = 16 * 2 ** 10;
/** Some file systems round times to two seconds, so a file this fresh can change again and keep its times. */
export const TIMESTAMP_GRANULARITY_MS = 2000;

export function digest(data: string | Uint8Array): string {
  return createHash("sha256").update(data).digest("hex").slice(0, 32);
}

/** The path with every symbolic link followed. The file, and its folders, need not exist. */
export function realPath(path: string): string {
  const real = unlessMissing(() => realpathSync.native(path));
  if (real !== undefined) return real;
  if (dirname(path) === path) return path;
  const entry = realPathOfEntry(path);
  return lstatIfExists(entry)?.isSymbolicLink() ? realPath(resolve(dirname(entry), readlinkSync(entry))) : entry;
}

/** Like `realPath`, but a link at the end is not followed: `rm` and `mv` act on the link itself. */
export function realPathOfEntry(path: string): string {
  return join(realPath(dirname(path)), basename(path));
}

export function lstatIfExists(path: string): Stats | undefined {
  return unlessMissing(() => lstatSync(path, { throwIfNoEntry: false }));
}

export function isWithin(folder: string, path: string): boolean {
  return path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep);
}

/**
 * A string that changes when the file does, so that the file need not be read. It is `undefined` for a file that
 * changed too recently for its times to be trusted.
 */
export function statSignature(stats: Stats | undefined): string | undefined {
  if (!stats?.isFile()) return "none";
  if (Date.now() - stats.ctimeMs < TIMESTAMP_GRANULARITY_MS) return undefined;
  return `${stats.size} ${stats.mtimeMs} ${stats.ctimeMs} ${stats.ino}`;
}

export function contentOfBytes(bytes: Buffer): Content {
  const isText = bytes.length <= MAX_TEXT_BYTES && !bytes.includes(0) && isUtf8(bytes);
  return isText ? bytes.toString() : { hash: digest(bytes) };
}

/** What a file will hold once this text is written to it. */
export function contentOfText(text: string): Content {
  return contentOfBytes(Buffer.from(text));
}

/** What is at a real path. A folder, a link, a pipe or a device counts as no file. */
export function readContent(path: string): Content {
  const stats = lstatIfExists(path);
  if (!stats?.isFile()) return null;
  const read = (): Content =>
    stats.size > MAX_HASHED_BYTES ? { hash: sampledHash(path, stats.size) } : contentOfBytes(readFileSync(path));
  return unlessMissing(read) ?? null;
}

function sampledHash(path: string, size: number): string {
  const samples = Buffer.alloc(SAMPLE_COUNT * SAMPLE_BYTES);
  const descriptor = openSync(path, "r");
  try {
    for (let index = 0; index < SAMPLE_COUNT; index++) {
      const position = Math.floor(((size - SAMPLE_BYTES) * index) / (SAMPLE_COUNT - 1));
      readSync(descriptor, samples, index * SAMPLE_BYTES, SAMPLE_BYTES, position);
    }
  } finally {
    closeSync(descriptor);
  }
  return digest(`${size} ${digest(samples)}`);
}

/** Writes in place, as editors do, which keeps the file's permissions and links. */
export function writeText(path: string, text: string): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

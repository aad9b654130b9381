// Reads a folder's files, and makes sure that the bytes are those of the version that was listed.

import { createHash } from "node:crypto";
import { closeSync, constants, existsSync, fstatSync, lstatSync, openSync, read, readSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { failedWith } from "@noclobber/errors";
import { isMissingFile } from "@noclobber/files";
import { hashOf } from "../../bytes.js";
import { isOpenDatabase } from "../../databases.js";
import { changedError } from "../../errors.js";
import type { FileEntry, HashedFile } from "../../side.js";
import { decodeToken, encodeToken } from "./token.js";

const CHUNK_BYTES = 2 ** 18;
/**
 * A link or a pipe may have taken the file's place. These flags keep an open from following the one or blocking on the
 * other.
 */
const READ_FLAGS = constants.O_RDONLY | (constants.O_NOFOLLOW ?? 0) | (constants.O_NONBLOCK ?? 0);
const readAt = promisify(read);

/**
 * Descriptors that cannot be closed yet, with their paths. Each file was opened as a SQLite database while it was being
 * read, and to close any descriptor of it would drop this process's locks on it.
 */
const deferredCloses = new Map<number, string>();

function closeOnceSafe(descriptor: number, path: string): void {
  deferredCloses.set(descriptor, path);
  for (const [deferred, deferredPath] of deferredCloses) {
    if (isOpenDatabase(deferredPath, existsSync)) continue;
    deferredCloses.delete(deferred);
    closeSync(deferred);
  }
}

function openForReading(path: string, name: string): number {
  // A program has opened the database since the listing. The next round will see that, and skip it.
  if (isOpenDatabase(path, existsSync)) throw changedError(name);
  try {
    return openSync(path, READ_FLAGS);
  } catch (error) {
    throw isMissingFile(error) || failedWith(error, "ELOOP") ? changedError(name) : error;
  }
}

async function* readChunks(descriptor: number, size: number): AsyncGenerator<Uint8Array> {
  for (let offset = 0; offset < size; ) {
    const { buffer, bytesRead } = await readAt(
      descriptor,
      Buffer.allocUnsafe(CHUNK_BYTES),
      0,
      Math.min(CHUNK_BYTES, size - offset),
      offset,
    );
    if (bytesRead === 0) return;
    offset += bytesRead;
    yield buffer.subarray(0, bytesRead);
  }
}

function expectListed(path: string, name: string, token: string): void {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (stats === undefined || encodeToken(stats) !== token) throw changedError(name);
}

/** Yields the bytes of the version that was listed, or throws `changed`. */
export async function* readFile(root: string, { name, size, token, isSettled }: FileEntry): AsyncGenerator<Uint8Array> {
  const path = join(root, name);
  // An empty file may be a lock that this process holds, which closing it would drop.
  if (size === 0) return expectListed(path, name, token);
  const descriptor = openForReading(path, name);
  const isAsListed = (): boolean => encodeToken(fstatSync(descriptor)) === token;
  let whole: Buffer | undefined;
  try {
    if (!isAsListed()) throw changedError(name);
    if (size <= CHUNK_BYTES) {
      whole = Buffer.allocUnsafe(size);
      if (readSync(descriptor, whole) !== size) throw changedError(name);
    } else {
      const hash = createHash("sha256");
      for await (const chunk of readChunks(descriptor, size)) {
        if (!isSettled) hash.update(chunk);
        yield chunk;
      }
      // The times of so new a file cannot show a save during the read, but a second read can.
      if (!isSettled && hash.digest("hex") !== (await hashOf(readChunks(descriptor, size)))) throw changedError(name);
    }
    if (!isAsListed()) throw changedError(name);
  } finally {
    // A small file is read in one go, so nothing in this thread can have opened it meanwhile.
    if (size <= CHUNK_BYTES) closeSync(descriptor);
    else closeOnceSafe(descriptor, path);
  }
  if (deferredCloses.has(descriptor)) throw changedError(name);
  // A small file is yielded after it is closed, so that many can be under way with none open.
  if (whole !== undefined) yield whole;
}

/**
 * Whether a file that was just moved aside is still the version that was hashed. The move changed its ctime, so its
 * token cannot tell. A large, settled file is not hashed again, since its name would stay empty meanwhile: a save would
 * have given it another mtime or inode.
 */
export function hasExpectedContent(path: string, { size, mtimeMs, token, isSettled, hash }: HashedFile): boolean {
  const stats = lstatSync(path);
  if (!stats.isFile() || stats.size !== size) return false;
  if (size === 0) return true;
  if (isSettled && size > CHUNK_BYTES && stats.mtimeMs === mtimeMs && stats.ino === decodeToken(token).ino) return true;
  const actual = createHash("sha256");
  const chunk = Buffer.allocUnsafe(Math.min(size + 1, CHUNK_BYTES));
  const descriptor = openSync(path, READ_FLAGS);
  try {
    for (let count = readSync(descriptor, chunk); count > 0; count = readSync(descriptor, chunk))
      actual.update(chunk.subarray(0, count));
  } finally {
    closeSync(descriptor);
  }
  return actual.digest("hex") === hash;
}

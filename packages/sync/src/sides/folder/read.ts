import { createHash } from "node:crypto";
import { closeSync, constants, fstatSync, openSync, read, readSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { hashOf } from "../../bytes.js";
import { changed, systemCode } from "../../errors.js";
import type { FileEntry } from "../../side.js";
import { isGone, tokenOf } from "./list.js";

const CHUNK_BYTES = 2 ** 18;
/** A link or a pipe may have taken the file's place. */
const FLAGS = constants.O_RDONLY | (constants.O_NOFOLLOW ?? 0) | (constants.O_NONBLOCK ?? 0);
const readAt = promisify(read);

function open(path: string, name: string): number {
  try {
    return openSync(path, FLAGS);
  } catch (error) {
    throw isGone(error) || systemCode(error) === "ELOOP" ? changed(name) : error;
  }
}

async function* chunksOf(file: number, size: number): AsyncGenerator<Uint8Array> {
  for (let at = 0; at < size; ) {
    const { buffer, bytesRead } = await readAt(
      file,
      Buffer.allocUnsafe(CHUNK_BYTES),
      0,
      Math.min(CHUNK_BYTES, size - at),
      at,
    );
    if (bytesRead === 0) return;
    at += bytesRead;
    yield buffer.subarray(0, bytesRead);
  }
}

/** The bytes of the version that was listed, or else `changed`. `root` holds the file under its name. */
export async function* readFile(root: string, { name, size, token, isSettled }: FileEntry): AsyncGenerator<Uint8Array> {
  const file = open(join(root, name), name);
  const isAsListed = (): boolean => tokenOf(fstatSync(file)) === token;
  let whole: Buffer | undefined;
  try {
    if (!isAsListed()) throw changed(name);
    if (size <= CHUNK_BYTES) {
      whole = Buffer.allocUnsafe(size);
      if (readSync(file, whole) !== size) throw changed(name);
    } else {
      const hash = createHash("sha256");
      for await (const chunk of chunksOf(file, size)) {
        if (!isSettled) hash.update(chunk);
        yield chunk;
      }
      // Its times cannot show a save during the read, but a second read can.
      if (!isSettled && hash.digest("hex") !== (await hashOf(chunksOf(file, size)))) throw changed(name);
    }
    if (!isAsListed()) throw changed(name);
  } finally {
    closeSync(file);
  }
  // After the close, so that many small files can be under way with none open.
  if (whole !== undefined) yield whole;
}

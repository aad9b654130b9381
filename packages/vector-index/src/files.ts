// A serialized index as a file.
import { randomUUID } from "node:crypto";
import { createReadStream } from "node:fs";
import { open, rename, rm, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { buffer } from "node:stream/consumers";
import { errorMessage, invalidOption } from "@noclobber/errors";
import { NoclobberError } from "./errors.js";

export function checkPath(path: string): void {
  if (typeof path !== "string" || path === "") throw invalidOption("The path", "some text", path);
}

function cannotAccess(verb: string, path: string, cause: unknown): NoclobberError {
  return new NoclobberError("cannot_access", `Cannot ${verb} ${path}: ${errorMessage(cause)}.`, { cause });
}

async function flushFolder(folder: string): Promise<void> {
  // Windows cannot open a folder.
  if (process.platform === "win32") return;
  const handle = await open(folder);
  await handle.sync().finally(() => handle.close());
}

/** After a crash, the path holds either the old file or the whole new one. */
export async function replaceFile(path: string, bytes: Uint8Array): Promise<void> {
  const temporaryPath = `${path}.${randomUUID()}.tmp`;
  try {
    await writeFile(temporaryPath, bytes, { flush: true, mode: 0o600 });
    await rename(temporaryPath, path);
    await flushFolder(dirname(path));
  } catch (error) {
    await rm(temporaryPath, { force: true }).catch(() => {});
    throw cannotAccess("write", path, error);
  }
}

/** It streams, because `readFile` stops at 2 GiB. */
export function readWholeFile(path: string): Promise<Buffer> {
  return buffer(createReadStream(path, { highWaterMark: 2 ** 22 })).catch((error) => {
    throw cannotAccess("read", path, error);
  });
}

// The file handling of imports, exports and backups: creating a file atomically, and reading JSON Lines.
import { randomUUID } from "node:crypto";
import { createReadStream, existsSync } from "node:fs";
import { link, open, rm } from "node:fs/promises";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { errorMessage, failedWith, isRecord } from "@noclobber/errors";
import { fileError, invalidValue, NoclobberError } from "../errors.js";
import { createWithPermissionsOf } from "../permissions.js";
import { MAX_VALUE_BYTES, parseExactly } from "../values.js";
import { badLine } from "./records.js";

/** A path, or the bytes or text of a file. */
export type Source = string | AsyncIterable<Uint8Array | string>;

/** Room for a value, its delta and its text, with escapes. */
const MAX_LINE_CHARS = 16 * MAX_VALUE_BYTES;

function fileExistsError(path: string): NoclobberError {
  return new NoclobberError("file_exists", `${path} already exists, and is not overwritten. Choose another name.`);
}

/**
 * Creates a new file atomically. `fill` writes a temporary file, which gets its name only when it is whole and on disk.
 * With a path for `original`, the new file has no wider permissions than that one. With null, only its owner may use
 * it.
 */
export async function createFile(
  path: string,
  fill: (temporary: string) => Promise<unknown>,
  original?: string | null,
): Promise<void> {
  if (typeof path !== "string" || path === "") throw invalidValue("invalid_option", "The file", "a path", path);
  if (existsSync(path)) throw fileExistsError(path);
  const temporary = `${path}.${randomUUID()}.part`;
  try {
    if (original === undefined) await (await open(temporary, "wx")).close();
    else await createWithPermissionsOf(original, temporary);
    await fill(temporary);
    const handle = await open(temporary, "r+");
    await handle.sync().finally(() => handle.close());
    await link(temporary, path);
  } catch (error) {
    throw failedWith(error, "EEXIST") ? fileExistsError(path) : fileError(error, path);
  } finally {
    await rm(temporary, { force: true }).catch(() => {});
  }
}

async function* decodeChunks(source: Source): AsyncGenerator<string> {
  const decoder = new TextDecoder("utf-8", { fatal: true });
  let lineLength = 0;
  try {
    for await (const chunk of typeof source === "string" ? createReadStream(source) : source) {
      const text = decoder.decode(typeof chunk === "string" ? Buffer.from(chunk) : chunk, { stream: true });
      lineLength = /[\r\n]/.test(text) ? 0 : lineLength + text.length;
      if (lineLength > MAX_LINE_CHARS)
        throw new NoclobberError("too_large", `Nothing was imported: a line is over ${MAX_LINE_CHARS} characters.`);
      // JSON has these raw in its strings, and from Node 24 on, readline takes them for the ends of lines.
      yield text.replaceAll("\u2028", "\\u2028").replaceAll("\u2029", "\\u2029");
    }
    decoder.decode();
  } catch (error) {
    if (failedWith(error, "ERR_ENCODING_INVALID_ENCODED_DATA"))
      throw new NoclobberError("invalid_import", "Nothing was imported: the file is not UTF-8. Save it as UTF-8.");
    throw fileError(error, typeof source === "string" ? source : "the input");
  }
}

/** One object of a JSON Lines file, and the number of its line, from 1. */
export interface Line {
  readonly record: Record<string, unknown>;
  readonly number: number;
}

/** The objects of a JSON Lines file. */
export async function* readJsonLines(source: Source): AsyncGenerator<Line> {
  if (typeof source !== "string" && typeof source?.[Symbol.asyncIterator] !== "function")
    throw invalidValue("invalid_option", "What is imported", "a path or a stream", source);
  const input = Readable.from(decodeChunks(source));
  let number = 0;
  try {
    for await (const line of createInterface({ input, crlfDelay: Infinity })) {
      number++;
      if (line.trim() === "") continue;
      let record: unknown;
      try {
        record = parseExactly(line);
      } catch (error) {
        throw badLine(number, `it is not JSON (${errorMessage(error)}). Each line must be one whole object, in UTF-8.`);
      }
      if (!isRecord(record)) throw badLine(number, "it is not an object.");
      yield { record, number };
    }
  } finally {
    input.destroy();
  }
}

// `memory put`, `delete`, `append` and `increment`.
import { errorMessage, invalidValue, NoclobberError } from "@noclobber/errors";
import type { Receipt } from "@noclobber/memory";
import { MAX_VALUE_BYTES, parseExactly } from "@noclobber/memory/internal";
import { escapeControls, pluralize, quote } from "@noclobber/text";
import { expectedVersion, type MemoryFlags } from "./flags.js";
import type { Output, Subcommand } from "./subcommand.js";
import { noSuchKeyError } from "./text.js";

/** The whitespace in JSON is not stored, so the input may be longer than the largest value. */
const MAX_INPUT_BYTES = 4 * MAX_VALUE_BYTES;
/** Text that starts like an object, an array or a string, or that is a whole number. */
const LOOKS_LIKE_JSON = /^\s*([[{"]|-?[1-9]\d*\s*$)/;

async function readStandardInput(): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of process.stdin) {
    size += chunk.length;
    if (size > MAX_INPUT_BYTES)
      throw new NoclobberError("too_large", `A value can have ${pluralize(MAX_VALUE_BYTES, "byte")}.`);
    chunks.push(chunk);
  }
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(Buffer.concat(chunks));
  } catch {
    throw new NoclobberError("invalid_value", "The input is not UTF-8. Save it as UTF-8.");
  }
}

/** Parses a value as JSON, or else takes it as text. What was plainly meant as JSON is never taken for text. */
async function parseValue(argument: string, { string }: MemoryFlags): Promise<unknown> {
  const text = argument === "-" ? await readStandardInput() : argument;
  if (string) return text;
  try {
    return parseExactly(text);
  } catch (error) {
    if (!LOOKS_LIKE_JSON.test(text)) return text;
    throw new NoclobberError(
      "invalid_value",
      `The value is not valid JSON: ${errorMessage(error)}. Mend it, or add --string.`,
    );
  }
}

function reportWrite(key: string, receipt: Receipt, verb = "is at"): Output {
  const line = receipt.repeated
    ? `Nothing was written: ${receipt.op} has already used this idempotency key.`
    : `${quote(key)} ${verb} version ${receipt.version} (${receipt.op}).`;
  return { document: receipt, lines: [escapeControls(line)] };
}

export const put: Subcommand<[key: string, value: string]> = async (memory, [key, argument], flags) => {
  const { idempotencyKey, ttl } = flags;
  const value = await parseValue(argument, flags);
  return reportWrite(key, await memory.put(key, value, { ifVersion: expectedVersion(flags), idempotencyKey, ttl }));
};

export const deleteKey: Subcommand<[key: string]> = async (memory, [key], flags) => {
  const { ifVersion, idempotencyKey } = flags;
  const isConditional = ifVersion !== undefined || idempotencyKey !== undefined;
  if (!isConditional && (await memory.entry(key)) === undefined) throw noSuchKeyError(key);
  const receipt = await memory.delete(key, { ifVersion: expectedVersion(flags), idempotencyKey });
  return reportWrite(key, receipt, "was deleted in");
};

export const append: Subcommand<[key: string, value: string]> = async (memory, [key, argument], flags) => {
  const value = await parseValue(argument, flags);
  return reportWrite(key, await memory.append(key, value, { idempotencyKey: flags.idempotencyKey }));
};

export const increment: Subcommand<[key: string, by?: string]> = async (memory, [key, argument = "1"], flags) => {
  const by = await parseValue(argument, {});
  if (typeof by !== "number") throw invalidValue("invalid_value", "An increment", "a finite number", by);
  return reportWrite(key, await memory.increment(key, by, { idempotencyKey: flags.idempotencyKey }));
};

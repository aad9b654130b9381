import { NoclobberError } from "@noclobber/errors";
import type { Receipt } from "@noclobber/memory";
import { MAX_VALUE_BYTES, parseExactly } from "@noclobber/memory/internal";
import { escapeControls, pluralize, quote } from "@noclobber/text";
import type { Action, Answer, Flags } from "./answer.js";
import { noSuchKey } from "./text.js";

async function standardInput(): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of process.stdin) {
    size += chunk.length;
    // JSON's own spaces are not stored, so there is room for some.
    if (size > 4 * MAX_VALUE_BYTES)
      throw new NoclobberError("too_large", `A value can have ${pluralize(MAX_VALUE_BYTES, "byte")}.`);
    chunks.push(chunk);
  }
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(Buffer.concat(chunks));
  } catch {
    throw new NoclobberError("invalid_value", "The input is not UTF-8. Save it as UTF-8.");
  }
}

/** JSON, or else text. What was plainly meant as JSON is never taken for text. */
async function valueIn(argument: string, { string }: Flags): Promise<unknown> {
  const text = argument === "-" ? await standardInput() : argument;
  if (string) return text;
  try {
    return parseExactly(text);
  } catch (error) {
    if (!/^\s*([[{"]|-?[1-9]\d*\s*$)/.test(text)) return text;
    throw new NoclobberError(
      "invalid_value",
      `The value is not valid JSON: ${(error as Error).message}. Mend it, or add --string.`,
    );
  }
}

function written(key: string, receipt: Receipt, verb = "is at"): Answer {
  const line = receipt.repeated
    ? `Nothing was written: ${receipt.op} has already used this idempotency key.`
    : `${quote(key)} ${verb} version ${receipt.version} (${receipt.op}).`;
  return { record: receipt, lines: [escapeControls(line)] };
}

function conditions({ ifVersion, idempotencyKey }: Flags): {
  ifVersion: number | null | undefined;
  idempotencyKey: string | undefined;
} {
  return { ifVersion: ifVersion === "none" ? null : ifVersion, idempotencyKey };
}

export const put: Action = async (memory, [key, value], flags) =>
  written(key, await memory.put(key, await valueIn(value, flags), { ...conditions(flags), ttl: flags.ttl }));

export const remove: Action = async (memory, [key], flags) => {
  const isConditional = flags.ifVersion !== undefined || flags.idempotencyKey !== undefined;
  if (!isConditional && (await memory.entry(key)) === undefined) throw noSuchKey(key);
  return written(key, await memory.delete(key, conditions(flags)), "was deleted in");
};

export const append: Action = async (memory, [key, value], flags) =>
  written(key, await memory.append(key, await valueIn(value, flags), { idempotencyKey: flags.idempotencyKey }));

export const increment: Action = async (memory, [key, by = "1"], { idempotencyKey }) =>
  written(key, await memory.increment(key, (await valueIn(by, {})) as number, { idempotencyKey }));

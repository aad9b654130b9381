// `memory_commit`: several changes, all or none, held to what the session has read or to explicit versions.

import { hasCode } from "@noclobber/errors";
import type { ConflictError, StaleRead } from "@noclobber/memory";
import { hashOf, keepingExpiry, NoclobberError, type Write } from "@noclobber/memory/internal";
import { quote } from "@noclobber/text";
import { z } from "zod";
import { type Answer, fitsAlone, fitting, limitBeside, type ReplyLimit, startThatFits } from "../reply.js";
import { type Caller, tool, unrooted } from "../tool.js";
import { edited } from "./edit.js";
import { KEY, VERSION } from "./schemas.js";

const CHANGE = z.strictObject({
  key: KEY,
  op: z
    .enum(["put", "delete", "append", "increment", "edit"])
    .optional()
    .describe("Default put. append (to a list), increment and edit need no read"),
  value: z.unknown().optional(),
  old_text: z.string().min(1).optional().describe("For edit: the exact text that value replaces"),
  version: VERSION.optional().describe("Optional, as read; null for a new key"),
  ttl: z.number().int().min(1).optional().describe("For put: milliseconds until the key expires"),
});
export type Change = z.infer<typeof CHANGE>;

const REPEATED_NOTICE = "These changes were committed earlier under this idempotency key, so nothing was written now.";

/** From here on, JSON writers give a number an exponent, and it no longer looks like an exact count or id. */
const FIRST_WITH_EXPONENT = 1e21;
/** A double keeps every decimal number that has this many digits. */
const EXACT_DIGITS = 15;

/**
 * By the time that it gets here, a long integer has been rounded, often by the client's own JSON parser. Nothing shows
 * whether 1e18 was 1000000000000000001, so every integer that rounding could have made is refused.
 */
function mayBeRounded(number: number): boolean {
  const size = Math.abs(number);
  if (size <= Number.MAX_SAFE_INTEGER) return false;
  return size < FIRST_WITH_EXPONENT || Number(size.toPrecision(EXACT_DIGITS)) !== size;
}

export function checkExact(key: string, value: unknown): void {
  for (const pending = [value]; pending.length > 0; ) {
    const part = pending.pop();
    if (typeof part === "object" && part !== null) for (const member of Object.values(part)) pending.push(member);
    if (typeof part === "number" && mayBeRounded(part))
      throw new NoclobberError(
        "invalid_value",
        `Nothing was written. The value of ${quote(key)} has a number near ${part}, which is too long to be kept exactly. Write it as a string.`,
      );
  }
}

function checkChange({ key, op = "put", value, old_text, ttl }: Change, { reserved }: Caller): void {
  if (reserved !== undefined && key.startsWith(`${reserved.folder}/`))
    throw new NoclobberError("invalid_key", `${quote(key)} ${reserved.refusal}`);
  if (op !== "delete") checkExact(key, value);
  if (ttl !== undefined && op !== "put")
    throw new NoclobberError("invalid_option", `Nothing was written. Only a put can give ${quote(key)} a ttl.`);
  // With old_text and no op, a put would replace the whole value with what was meant for a part of it.
  if ((op === "edit") !== (old_text !== undefined) || (op === "edit" && typeof value !== "string")) {
    throw new NoclobberError(
      "invalid_option",
      `Nothing was written. To edit ${quote(key)}, give all of "op": "edit", old_text, and the new text as value.`,
    );
  }
}

/** An edit reads its key for the model, so a put beside it would replace a value that the model has not seen. */
function checkEditsStandAlone(changes: readonly Change[]): void {
  const editedKeys = new Set(changes.filter(({ op }) => op === "edit").map(({ key }) => key));
  const other = changes.find(({ key, op }) => op !== "edit" && editedKeys.has(key));
  if (other === undefined) return;
  throw new NoclobberError(
    "invalid_option",
    `Nothing was written. One commit cannot both edit ${quote(other.key)} and change it in another way.`,
  );
}

function writesOf(key: string, { op = "put", value, version, ttl }: Change): Write[] {
  if (op === "put") return [{ kind: op, key, value, options: { ifVersion: version, ttl } }];
  if (op === "delete") return [{ kind: op, key, options: { ifVersion: version } }];
  const expected: Write[] = version === undefined ? [] : [{ kind: "expect", key, options: { ifVersion: version } }];
  if (op === "edit") return expected;
  return [
    ...expected,
    op === "append" ? { kind: op, key, value } : { kind: op, key, by: (value === undefined ? 1 : value) as number },
  ];
}

/** Stages the changes in the present step. Edits come last, so that a stale version is reported before a missing text is. */
async function stage(changes: readonly Change[], reads: readonly Write[], { session, root }: Caller): Promise<void> {
  await session.write([...changes.flatMap((change) => writesOf(root + change.key, change)), ...reads]);
  for (const { key, op, old_text = "", value } of changes) {
    if (op !== "edit") continue;
    const item = await session.itemToChange(root + key);
    await session.put(root + key, edited(key, item?.value, old_text, value as string), keepingExpiry(item));
  }
}

/** The changes that fit in the reply. The explanation shows the start of the values of those that do not. */
function listedChanges(changes: StaleRead[], limit: ReplyLimit): StaleRead[] {
  const listed = fitting(changes, limit);
  const [first] = listed;
  if (first === undefined || fitsAlone(first, limit)) return listed;
  // A program needs the new value to try again, whatever its size. A model can read it in parts.
  const { old_value: _, ...withoutOld } = first;
  return limit.isForModel && !fitsAlone(withoutOld, limit) ? [] : [withoutOld];
}

/** The session's sentences name keys as they are stored. */
function withoutRoot(sentences: string, { root }: Caller): string {
  return sentences.replaceAll(JSON.stringify(root).slice(0, -1), '"');
}

function conflictAnswer({ conflict: whole, message }: ConflictError, caller: Caller): Answer {
  const { limit } = caller;
  const sentences = withoutRoot(whole.explanation, caller);
  const start = startThatFits(sentences, { ...limit, bytes: Math.max(2000, limit.bytes / 4) });
  const explanation = start === sentences ? sentences : `${start}…`;
  const advice = whole.changes.some(({ via }) => via === "version")
    ? "Work your change into the new values, and commit with their versions."
    : message.slice(message.lastIndexOf(whole.explanation) + whole.explanation.length).trim();
  const notice = `Nothing was written. ${explanation}\n${advice}`;
  const all = whole.changes.map((change) => ({ ...change, key: unrooted(caller, change.key) }));
  const changes = listedChanges(all, limitBeside(limit, [explanation, notice]));
  const conflict = { changes, truncated: whole.truncated || changes.length < all.length, explanation };
  return {
    structured: { committed: false, conflict },
    notices: [notice],
    message: `Nothing was written. ${sentences}\n${advice}`,
    isError: true,
  };
}

function mismatchAnswer(idempotencyKey: string): Answer {
  const message = `Nothing was written: the idempotency key ${quote(idempotencyKey)} was already used for other changes, perhaps by another agent. Commit again with a new key.`;
  const error = { code: "idempotency_mismatch", message };
  return { structured: { committed: false, error }, notices: [message], message, isError: true };
}

export const memory_commit = tool({
  title: "Commit changes",
  description:
    "Change keys, all or none. Read a key before you put or delete it. If another agent changed it since, you get the difference and nothing is written.",
  kind: "changes",
  input: z.strictObject({
    changes: z.array(CHANGE).min(1),
    reads: z
      .array(z.strictObject({ key: KEY, version: VERSION }))
      .optional()
      .describe("Other keys that must be unchanged"),
    idempotency_key: z.string().min(1).optional().describe("Unique; makes a retry safe"),
  }),
  output: z.object({
    committed: z.boolean(),
    version: z.number().optional(),
    op: z.string().optional(),
    repeated: z.boolean().optional(),
    conflict: z.unknown().optional(),
    error: z.object({ code: z.string(), message: z.string() }).optional(),
  }),
  async run({ changes, reads = [], idempotency_key }, caller) {
    const { session, known, root, signal } = caller;
    for (const change of changes) checkChange(change, caller);
    checkEditsStandAlone(changes);
    // As for the library's own writes, a replay is known by what it writes, whatever versions it read this time.
    const request = changes.map(({ key, op = "put", value, old_text, ttl }) => ({ key, op, value, old_text, ttl }));
    // The prefix is that of the keys which the MCP server has stored.
    const once = idempotency_key && { idempotencyKey: `mcp:${root}:${idempotency_key}`, requestHash: hashOf(request) };
    const expected = reads.map(
      ({ key, version }): Write => ({ kind: "expect", key: root + key, options: { ifVersion: version } }),
    );
    try {
      const { receipt } = await session.commitStep(() => stage(changes, expected, caller), { signal, known, ...once });
      // The changes have landed, so a failure to look for notices must not make them seem to have failed.
      const stale = await session.notices().catch(() => []);
      const notices = [
        ...(receipt?.repeated ? [REPEATED_NOTICE] : []),
        ...stale.map((notice) => withoutRoot(notice, caller)),
      ];
      return { structured: { committed: true, ...receipt }, notices };
    } catch (error) {
      if (hasCode(error, "idempotency_mismatch")) return mismatchAnswer(idempotency_key ?? "");
      if (!hasCode(error, "conflict")) throw error;
      session.markShown(error);
      return conflictAnswer(error as ConflictError, caller);
    }
  },
});

// `memory_commit` makes several changes, all or none. They are checked against what the session has read, or against
// the versions that the caller gives.

import { hasCode } from "@noclobber/errors";
import type { ConflictError, StaleRead } from "@noclobber/memory";
import { canonicalHash, NoclobberError, optionsKeepingExpiry, type Write } from "@noclobber/memory/internal";
import { quote } from "@noclobber/text";
import { z } from "zod";
import { fitsAlone, type ReplyLimit, remainingLimit, type ToolReply, takeWhileFits, truncateToFit } from "../reply.js";
import { type CallContext, defineTool, stripRoot } from "../tool.js";
import { replaceText } from "./edit.js";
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

/** A conflict's explanation gets a quarter of the reply, but at least this much. */
const MIN_EXPLANATION_BYTES = 2000;
const REPEATED_NOTICE = "These changes were committed earlier under this idempotency key, so nothing was written now.";

/** From this magnitude on, JSON writers give a number an exponent, so it does not look like an exact count or id. */
const MIN_EXPONENT_NOTATION = 1e21;
/** A double keeps every decimal number that has this many digits. */
const EXACT_DIGITS = 15;

/**
 * By the time that it gets here, a long integer has been rounded, often by the client's own JSON parser. Nothing shows
 * whether 1e18 was 1000000000000000001, so every integer that rounding could have made is refused.
 */
function mayBeRounded(number: number): boolean {
  const magnitude = Math.abs(number);
  if (magnitude <= Number.MAX_SAFE_INTEGER) return false;
  return magnitude < MIN_EXPONENT_NOTATION || Number(magnitude.toPrecision(EXACT_DIGITS)) !== magnitude;
}

function checkNumbersAreExact(key: string, value: unknown): void {
  const pending = [value];
  while (pending.length > 0) {
    const part = pending.pop();
    if (typeof part === "object" && part !== null) {
      for (const member of Object.values(part)) pending.push(member);
    } else if (typeof part === "number" && mayBeRounded(part)) {
      throw new NoclobberError(
        "invalid_value",
        `Nothing was written. The value of ${quote(key)} has a number near ${part}, which is too long to be kept exactly. Write it as a string.`,
      );
    }
  }
}

function checkChange({ key, op = "put", value, old_text, ttl }: Change, { reserved }: CallContext): void {
  if (reserved !== undefined && key.startsWith(`${reserved.folder}/`))
    throw new NoclobberError("invalid_key", `${quote(key)} ${reserved.refusal}`);
  if (op !== "delete") checkNumbersAreExact(key, value);
  if (ttl !== undefined && op !== "put")
    throw new NoclobberError("invalid_option", `Nothing was written. Only a put can give ${quote(key)} a ttl.`);
  // With old_text and no op, a put would replace the whole value with what was meant for a part of it.
  const isWellFormed = op === "edit" ? old_text !== undefined && typeof value === "string" : old_text === undefined;
  if (!isWellFormed) {
    throw new NoclobberError(
      "invalid_option",
      `Nothing was written. To edit ${quote(key)}, give all of "op": "edit", old_text, and the new text as value.`,
    );
  }
}

/**
 * An edit reads its key on the model's behalf. A put of that key in the same commit would pass as informed by that
 * read, and replace a value that the model has not seen.
 */
function checkEditsStandAlone(changes: readonly Change[]): void {
  const editedKeys = new Set(changes.filter(({ op }) => op === "edit").map(({ key }) => key));
  const clashing = changes.find(({ key, op }) => op !== "edit" && editedKeys.has(key));
  if (clashing === undefined) return;
  throw new NoclobberError(
    "invalid_option",
    `Nothing was written. One commit cannot both edit ${quote(clashing.key)} and change it in another way.`,
  );
}

/**
 * The session's writes for one change. An edit gives only the check of its version, since `stageChanges` applies it.
 */
function toWrites(key: string, { op = "put", value, version, ttl }: Change): Write[] {
  if (op === "put") return [{ kind: op, key, value, options: { ifVersion: version, ttl } }];
  if (op === "delete") return [{ kind: op, key, options: { ifVersion: version } }];
  const versionChecks: Write[] =
    version === undefined ? [] : [{ kind: "expect", key, options: { ifVersion: version } }];
  if (op === "edit") return versionChecks;
  if (op === "append") return [...versionChecks, { kind: op, key, value }];
  // The session refuses an amount that is not a number.
  return [...versionChecks, { kind: op, key, by: (value === undefined ? 1 : value) as number }];
}

/** Stages the changes in the present step. Edits come last, so that a stale version is reported before a missing text is. */
async function stageChanges(
  changes: readonly Change[],
  reads: readonly Write[],
  { session, root }: CallContext,
): Promise<void> {
  await session.write([...changes.flatMap((change) => toWrites(root + change.key, change)), ...reads]);
  for (const { key, op, old_text = "", value } of changes) {
    if (op !== "edit") continue;
    const item = await session.itemToChange(root + key);
    await session.put(root + key, replaceText(key, item?.value, old_text, value as string), optionsKeepingExpiry(item));
  }
}

/** The changes that fit in the reply. The explanation shows the start of the values of those that do not. */
function changesThatFit(changes: StaleRead[], limit: ReplyLimit): StaleRead[] {
  const listed = takeWhileFits(changes, limit);
  const [first] = listed;
  if (first === undefined || fitsAlone(first, limit)) return listed;
  // A program needs the new value to try again, whatever its size. A model can read it in parts.
  const { old_value: _, ...withoutOld } = first;
  return limit.isForModel && !fitsAlone(withoutOld, limit) ? [] : [withoutOld];
}

/** Removes the root from the quoted keys in a message of the session, which names keys as they are stored. */
function stripRootFromMessage(message: string, { root }: CallContext): string {
  const quoteAndRoot = JSON.stringify(root).slice(0, -1);
  return message.replaceAll(quoteAndRoot, '"');
}

function conflictReply({ conflict: fullConflict, message }: ConflictError, context: CallContext): ToolReply {
  const { limit } = context;
  const fullText = stripRootFromMessage(fullConflict.explanation, context);
  const shortened = truncateToFit(fullText, { ...limit, bytes: Math.max(MIN_EXPLANATION_BYTES, limit.bytes / 4) });
  const explanation = shortened === fullText ? fullText : `${shortened}…`;
  // Unless an explicit version was stale, the advice is what follows the explanation in the error's own message.
  const advice = fullConflict.changes.some(({ via }) => via === "version")
    ? "Work your change into the new values, and commit with their versions."
    : message.slice(message.lastIndexOf(fullConflict.explanation) + fullConflict.explanation.length).trim();
  const notice = `Nothing was written. ${explanation}\n${advice}`;
  const allChanges = fullConflict.changes.map((change) => ({ ...change, key: stripRoot(context, change.key) }));
  const changes = changesThatFit(allChanges, remainingLimit(limit, [explanation, notice]));
  const conflict = { changes, truncated: fullConflict.truncated || changes.length < allChanges.length, explanation };
  return {
    structured: { committed: false, conflict },
    notices: [notice],
    message: `Nothing was written. ${fullText}\n${advice}`,
    isError: true,
  };
}

function mismatchReply(idempotencyKey: string): ToolReply {
  const message = `Nothing was written: the idempotency key ${quote(idempotencyKey)} was already used for other changes, perhaps by another agent. Commit again with a new key.`;
  const error = { code: "idempotency_mismatch", message };
  return { structured: { committed: false, error }, notices: [message], message, isError: true };
}

export const memory_commit = defineTool({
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
  async run({ changes, reads = [], idempotency_key }, context) {
    const { session, readSetAtArrival, root, signal } = context;
    for (const change of changes) checkChange(change, context);
    checkEditsStandAlone(changes);
    // A repeated call is recognized by what it writes, and not by the versions that it read, as for the library's own
    // writes.
    const request = changes.map(({ key, op = "put", value, old_text, ttl }) => ({ key, op, value, old_text, ttl }));
    // Stores already hold idempotency keys that start with "mcp:", so every framework uses that prefix.
    const idempotency = idempotency_key && {
      idempotencyKey: `mcp:${root}:${idempotency_key}`,
      requestHash: canonicalHash(request),
    };
    const versionChecks = reads.map(
      ({ key, version }): Write => ({ kind: "expect", key: root + key, options: { ifVersion: version } }),
    );
    try {
      const { receipt } = await session.commitStep(() => stageChanges(changes, versionChecks, context), {
        signal,
        known: readSetAtArrival,
        ...idempotency,
      });
      // The changes have landed, so a failure to look for notices must not make them seem to have failed.
      const staleNotices = await session.notices().catch(() => []);
      const notices = [
        ...(receipt?.repeated ? [REPEATED_NOTICE] : []),
        ...staleNotices.map((notice) => stripRootFromMessage(notice, context)),
      ];
      return { structured: { committed: true, ...receipt }, notices };
    } catch (error) {
      if (hasCode(error, "idempotency_mismatch")) return mismatchReply(idempotency_key ?? "");
      if (!hasCode(error, "conflict")) throw error;
      session.markShown(error);
      return conflictReply(error as ConflictError, context);
    }
  },
});

// A commit under an idempotency key is made only once. The request's hash is stored beside the key, where it is known,
// so that the use of one key for two different writes is an error.
import { createHash } from "node:crypto";
import { isRecord } from "@noclobber/errors";
import { NoclobberError } from "../errors.js";
import type { Op } from "./op.js";
import { isAddition } from "./operators.js";
import { opId } from "./version.js";
import type { WriteSet } from "./write-set.js";

/** Only hashes are stored, since the key may be long, or hold text that is to be purged. */
export type Idempotency = Pick<Op, "idempotency_key" | "request_hash">;

/** The op that was committed under a key. */
export type EarlierCommit = Pick<Op, "seq" | "kind" | "result"> & Idempotency;

function withSortedFields(_: string, value: unknown): unknown {
  if (!isRecord(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** A hash of a JSON value, whatever the order of its objects' fields. It is a stored format. */
export function canonicalHash(value: unknown): string {
  return createHash("sha256").update(JSON.stringify(value, withSortedFields)).digest("base64url");
}

/** The hash of a direct write. Its agent, `ifVersion` and `ttl` are left out: a retry may work them out anew. */
export function hashOfEdits({ edits }: WriteSet): string {
  return canonicalHash(
    edits.map(([key, edit]) =>
      isAddition(edit)
        ? [key, edit.kind, JSON.parse(edit.delta)]
        : [key, edit.kind, JSON.parse(edit.content.value ?? "null"), edit.content.text],
    ),
  );
}

/** The hashes to store. `request` identifies what is asked. Without it, any second commit under the key is a repeat. */
export function idempotencyHashes(key: string | undefined, request?: string): Idempotency {
  if (key === undefined) return { idempotency_key: null, request_hash: null };
  return {
    idempotency_key: canonicalHash(key),
    request_hash: request === undefined ? null : canonicalHash([key, request]),
  };
}

export function checkSameRequest(earlier: EarlierCommit, { request_hash }: Idempotency): void {
  if (earlier.request_hash === null || request_hash === null || earlier.request_hash === request_hash) return;
  throw new NoclobberError(
    "idempotency_mismatch",
    `Nothing was written: ${opId(earlier.seq)} already used this idempotency key for a different write. All agents share these keys, so give each write one of its own.`,
  );
}

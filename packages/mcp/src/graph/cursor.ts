// The cursor of a paged read of the graph. It holds a position, and a checksum that ties it to the arguments of its
// call.
import { NoclobberError } from "@noclobber/memory/internal";
import { type Entity, sha256 } from "./layout.js";

/** The last entity (`e`) or relation (`r`) that was sent whole. */
export interface Position {
  readonly kind: "e" | "r";
  readonly ordinal: number;
  /** If the next entity was sent in part: how many of its observations, and their digest. */
  readonly sent?: { readonly count: number; readonly digest: string } | undefined;
}

const DIGEST_CHARS = 8;

function shortDigest(value: unknown): string {
  return sha256(JSON.stringify(value)).slice(0, DIGEST_CHARS);
}

/** Describes an entity's first `count` observations, so that the next page can tell whether they have changed. */
export function markSentObservations({ name, observations }: Entity, count: number): NonNullable<Position["sent"]> {
  return { count, digest: shortDigest([name, observations.slice(0, count)]) };
}

/**
 * How many of an entity's observations the client already has. If those have changed, it is 0, so the entity is sent
 * from its start.
 */
export function countSentObservations(entity: Entity, { sent }: Position): number {
  return sent !== undefined && markSentObservations(entity, sent.count).digest === sent.digest ? sent.count : 0;
}

/** `callArguments` are the call's arguments other than its limit and cursor. */
export function encodeCursor({ kind, ordinal, sent }: Position, callArguments: unknown): string {
  const cursor = `${kind}${ordinal}.${shortDigest([kind, ordinal, callArguments])}`;
  return sent === undefined ? cursor : `${cursor}.${sent.count}.${sent.digest}`;
}

export function decodeCursor(cursor: string | undefined, callArguments: unknown): Position {
  if (!cursor) return { kind: "e", ordinal: 0 };
  const [, kind, ordinal, count, digest] = /^([er])(\d+)\.[\w-]+(?:\.(\d+)\.([\w-]+))?$/.exec(cursor) ?? [];
  const position: Position = {
    kind: kind === "r" ? "r" : "e",
    ordinal: Number(ordinal),
    sent: digest === undefined ? undefined : { count: Number(count), digest },
  };
  if (kind !== undefined && cursor === encodeCursor(position, callArguments)) return position;
  throw new NoclobberError(
    "invalid_cursor",
    "The cursor is malformed, or is from a call with other arguments. Start again, with none.",
  );
}

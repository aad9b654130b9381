// A cursor names its snapshot, so the pages of one listing or search fit together whatever is written meanwhile.
import { shortDigest } from "../digest.js";
import { NoclobberError } from "../errors.js";
import { isStorable } from "../keys.js";
import { type Head, type Snapshot, snapshotOf } from "../model/head.js";

/** Where the next page starts: after a key, after an ordinal, or after a number of hits that have this digest. */
export type Position = string | number | [offset: number, digest: string];

export interface Cursor {
  readonly seq: number;
  readonly position: Position;
  /** The snapshot's time. It is left out where no key can expire. */
  readonly time?: number | undefined;
}

const CURSOR_DIGEST_CHARS = 12;

export function cursorDigest(value: unknown): string {
  return shortDigest(value, CURSOR_DIGEST_CHARS);
}

export function invalidCursor(reason: string): NoclobberError {
  return new NoclobberError("invalid_cursor", `${reason} Start again, with no cursor.`);
}

/**
 * Makes a cursor. `identity` is everything that decides which pages there are, and the cursor is valid for no other.
 */
export function encodeCursor(identity: unknown, head: Head, { seq, time }: Snapshot, position: Position): string {
  const parts = head.next_expiry === null && head.swept <= seq ? [seq, position] : [seq, position, time];
  const body = Buffer.from(JSON.stringify(parts)).toString("base64url");
  return `m1.${body}.${cursorDigest([identity, body])}`;
}

function isPosition(position: unknown): position is Position {
  if (Array.isArray(position)) return Number.isSafeInteger(position[0]) && typeof position[1] === "string";
  return Number.isSafeInteger(position) || (isStorable(position) && position !== "");
}

/**
 * Parses a cursor's body, or gives null. Anyone can compute the checksum, so the fields are checked too: a position
 * that is not a key could point among another scope's keys in the text index.
 */
function parseCursorBody(body: string): Cursor | null {
  try {
    const [seq, position, time] = JSON.parse(Buffer.from(body, "base64url").toString());
    const isValid = Number.isSafeInteger(seq) && isPosition(position) && (time === undefined || Number.isFinite(time));
    return isValid ? { seq, position, time } : null;
  } catch {
    return null;
  }
}

export function decodeCursor(identity: unknown, text: string | null | undefined): Cursor | null {
  if (text === null || text === undefined) return null;
  const [version, body = "", checksum] = String(text).split(".");
  const cursor = version === "m1" && checksum === cursorDigest([identity, body]) ? parseCursorBody(body) : null;
  if (cursor === null) throw invalidCursor("The cursor is malformed, or is from another listing or search.");
  return cursor;
}

/** The snapshot of a page outside a transaction. */
export function snapshotForPage(cursor: Cursor | null, head: Head): Snapshot {
  if (cursor === null) return snapshotOf(head);
  if (cursor.seq >= Math.max(head.floor, head.purged) && cursor.seq <= head.seq)
    return { seq: cursor.seq, time: cursor.time ?? head.now };
  throw invalidCursor("The store no longer has the snapshot that the cursor is from.");
}

// Encodes positions as cursors. There is one format for a search of one index, and one for `searchMany`, which starts
// with `fan:`. Users hold on to cursors, so both formats are fixed. Shorter forms with no resume point are read too.
import { NoclobberError } from "../errors.js";
import type { Query } from "../query/query.js";
import { NO_EPOCH, type Position, START, shortHash } from "./position.js";

/** Encodes and decodes the cursors of one search. There is a position for each of its indexes. */
export interface CursorCodec {
  encode(positions: readonly Position[]): string;
  decode(cursor: string): Position[];
}

const OFFSET = String.raw`(0|[1-9]\d{0,14})`;
const HASH_DIGITS = 8;
const HEX8 = "([0-9a-f]{8})";
/** Where to resume: `k` and the last key in base64url, `d` and the digest of a ranking, or `s` for the start. */
const RESUME_POINT = String.raw`(k[\w-]+|d[0-9a-f]{16}|s)`;
const SINGLE_CURSOR = new RegExp(String.raw`^${OFFSET}(?:@${HEX8}(?:\.${HEX8}\.${RESUME_POINT}\.${HEX8})?)?$`);
const FAN_CURSOR = new RegExp(`^fan:(?:v2:${HEX8}|v3:${HEX8}:([^:]+)):([^:]+)$`);
const FAN_EPOCH = new RegExp(String.raw`^${HEX8}\.${RESUME_POINT}\.${HEX8}$`);
const FAN_OFFSET = new RegExp(`^([^=]*)=${OFFSET}$`);

export function malformedCursorError(): NoclobberError {
  return new NoclobberError(
    "invalid_cursor",
    "The cursor is malformed. Pass a page's next_cursor whole and unchanged.",
  );
}

function otherSearchError(): NoclobberError {
  return new NoclobberError(
    "invalid_cursor",
    "The cursor is from another search. Use it with the same query, mode, filters and indexes, or leave it out.",
  );
}

function matchGroups(pattern: RegExp, text: string | undefined): (string | undefined)[] {
  const match = pattern.exec(text ?? "");
  if (match === null) throw malformedCursorError();
  return match.slice(1);
}

/** The resume point, and check digits. Without them, a cursor that was cut short could name another key. */
function encodeResumePoint({ offset, key, digest }: Position): string {
  let resumePoint = "s";
  if (key !== undefined) resumePoint = `k${Buffer.from(key).toString("base64url")}`;
  else if (digest !== undefined) resumePoint = `d${digest}`;
  return `${resumePoint}.${shortHash([offset, resumePoint], HASH_DIGITS)}`;
}

function decodeResumePoint(offset: number, stamp: string, resumePoint: string, check: string | undefined): Position {
  if (check !== shortHash([offset, resumePoint], HASH_DIGITS)) throw malformedCursorError();
  if (resumePoint.startsWith("k"))
    return { offset, stamp, key: Buffer.from(resumePoint.slice(1), "base64url").toString() };
  return resumePoint === "s" ? { offset, stamp } : { offset, stamp, digest: resumePoint.slice(1) };
}

/** `<offset>@<epoch>.<query>.<resume point>.<check>` */
export function singleIndexCodec({ identity }: Query): CursorCodec {
  const queryStamp = (): string => shortHash(identity, HASH_DIGITS);
  return {
    encode: ([position = START]) =>
      `${position.offset}@${position.stamp}.${queryStamp()}.${encodeResumePoint(position)}`,
    decode(cursor) {
      if (FAN_CURSOR.test(cursor)) throw otherSearchError();
      const [offset, stamp = NO_EPOCH, query, resumePoint, check] = matchGroups(SINGLE_CURSOR, cursor);
      if (resumePoint === undefined) return [{ offset: Number(offset), stamp }];
      if (query !== queryStamp()) throw otherSearchError();
      return [decodeResumePoint(Number(offset), stamp, resumePoint, check)];
    },
  };
}

/** `fan:v3:<query>:<epoch>.<resume point>.<check>,...:<name>=<offset>|...` */
export function multiIndexCodec({ identity }: Query, projects: readonly string[]): CursorCodec {
  const queryStamp = shortHash([identity, projects.toSorted()], HASH_DIGITS);
  const names = projects.map(encodeURIComponent);
  return {
    encode(positions) {
      const epochs = positions.map((position) => `${position.stamp}.${encodeResumePoint(position)}`);
      const offsets = positions.map(({ offset }, index) => `${names[index]}=${offset}`);
      return `fan:v3:${queryStamp}:${epochs.join(",")}:${offsets.join("|")}`;
    },
    decode(cursor) {
      if (SINGLE_CURSOR.test(cursor)) throw otherSearchError();
      const [v2Query, query = v2Query, epochs, offsets = ""] = matchGroups(FAN_CURSOR, cursor);
      if (query !== queryStamp) throw otherSearchError();
      const pairs = offsets.split("|").map((pair) => matchGroups(FAN_OFFSET, pair));
      const epochParts = epochs?.split(",");
      if (pairs.length !== names.length || (epochParts ?? pairs).length !== names.length) throw malformedCursorError();
      return names.map((name) => {
        const index = pairs.findIndex(([pairName]) => pairName === name);
        if (index === -1) throw malformedCursorError();
        const offset = Number(pairs[index]?.[1]);
        if (epochParts === undefined) return { offset, stamp: NO_EPOCH };
        const [stamp = "", resumePoint = "", check] = matchGroups(FAN_EPOCH, epochParts[index]);
        return decodeResumePoint(offset, stamp, resumePoint, check);
      });
    },
  };
}

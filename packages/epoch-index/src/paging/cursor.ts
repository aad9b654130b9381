// Positions as text, in the two dialects.
import { NoclobberError } from "../errors.js";
import type { Query } from "../query/query.js";
import { hashOf, NO_EPOCH, type Position } from "./position.js";

/** Writes and reads the cursors of one search. There is a position for each of its indexes. */
export interface Dialect {
  write(positions: readonly Position[]): string;
  read(cursor: string): Position[];
}

const OFFSET = String.raw`(0|[1-9]\d{0,14})`;
const HEX8 = "([0-9a-f]{8})";
const PLACE = String.raw`(k[\w-]+|d[0-9a-f]{16}|s)`;
const SINGLE = new RegExp(String.raw`^${OFFSET}(?:@${HEX8}(?:\.${HEX8}\.${PLACE}\.${HEX8})?)?$`);
const FAN = new RegExp(`^fan:(?:v2:${HEX8}|v3:${HEX8}:([^:]+)):([^:]+)$`);
const FAN_EPOCH = new RegExp(String.raw`^${HEX8}\.${PLACE}\.${HEX8}$`);
const FAN_OFFSET = new RegExp(`^([^=]*)=${OFFSET}$`);

export function malformed(): NoclobberError {
  return new NoclobberError(
    "invalid_cursor",
    "The cursor is malformed. Pass a page's next_cursor whole and unchanged.",
  );
}

function ofAnotherSearch(): NoclobberError {
  return new NoclobberError(
    "invalid_cursor",
    "The cursor is from another search. Use it with the same query, mode, filters and indexes, or leave it out.",
  );
}

function partsOf(pattern: RegExp, text: string | undefined): (string | undefined)[] {
  const match = pattern.exec(text ?? "");
  if (match === null) throw malformed();
  return match.slice(1);
}

/** The place, and check digits. Without them, a cursor that was cut short could name another key. */
function writePlace({ offset, key, digest }: Position): string {
  const place =
    key !== undefined ? `k${Buffer.from(key).toString("base64url")}` : digest !== undefined ? `d${digest}` : "s";
  return `${place}.${hashOf([offset, place], 8)}`;
}

function readPlace(offset: number, stamp: string, place: string, check: string | undefined): Position {
  if (check !== hashOf([offset, place], 8)) throw malformed();
  if (place.startsWith("k")) return { offset, stamp, key: Buffer.from(place.slice(1), "base64url").toString() };
  return place === "s" ? { offset, stamp } : { offset, stamp, digest: place.slice(1) };
}

/** `<offset>@<epoch>.<query>.<place>.<check>` */
export function singleDialect({ identity }: Query): Dialect {
  const queryStamp = (): string => hashOf(identity, 8);
  return {
    write: ([position]) => `${position?.offset}@${position?.stamp}.${queryStamp()}.${writePlace(position as Position)}`,
    read(cursor) {
      if (FAN.test(cursor)) throw ofAnotherSearch();
      const [offset, stamp = NO_EPOCH, query, place, check] = partsOf(SINGLE, cursor);
      if (place === undefined) return [{ offset: Number(offset), stamp }];
      if (query !== queryStamp()) throw ofAnotherSearch();
      return [readPlace(Number(offset), stamp, place, check)];
    },
  };
}

/** `fan:v3:<query>:<epoch>.<place>.<check>,...:<name>=<offset>|...` */
export function fanDialect({ identity }: Query, projects: readonly string[]): Dialect {
  const queryStamp = hashOf([identity, projects.toSorted()], 8);
  const names = projects.map(encodeURIComponent);
  return {
    write(positions) {
      const epochs = positions.map((position) => `${position.stamp}.${writePlace(position)}`);
      const offsets = positions.map(({ offset }, index) => `${names[index]}=${offset}`);
      return `fan:v3:${queryStamp}:${epochs.join(",")}:${offsets.join("|")}`;
    },
    read(cursor) {
      if (SINGLE.test(cursor)) throw ofAnotherSearch();
      const [olderQuery, query = olderQuery, epochs, offsets = ""] = partsOf(FAN, cursor);
      if (query !== queryStamp) throw ofAnotherSearch();
      const pairs = offsets.split("|").map((pair) => partsOf(FAN_OFFSET, pair));
      const stamped = epochs?.split(",");
      if (pairs.length !== names.length || (stamped ?? pairs).length !== names.length) throw malformed();
      return names.map((name) => {
        const index = pairs.findIndex(([other]) => other === name);
        if (index === -1) throw malformed();
        const offset = Number(pairs[index]?.[1]);
        if (stamped === undefined) return { offset, stamp: NO_EPOCH };
        const [stamp, place, check] = partsOf(FAN_EPOCH, stamped[index]) as [string, string, string];
        return readPlace(offset, stamp, place, check);
      });
    },
  };
}

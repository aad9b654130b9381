// Conflicts and the guard's records have no ids of their own, and a link or a cursor needs one that lasts.
import type { TimelineEvent } from "@noclobber-apps/console/api";

/** Where a record stands in its log. */
export interface Position {
  /** The record's time, in milliseconds since 1970. */
  readonly at: number;
  /** How many records of the same millisecond were logged before it. */
  readonly ordinal: number;
}

/** A record of a log, with the event that the timeline shows for it. */
export interface LoggedEvent<Record> {
  readonly position: Position;
  readonly event: TimelineEvent;
  readonly record: Record;
}

/** Negative if `left` is the older. */
export function comparePositions(left: Position, right: Position): number {
  return left.at - right.at || left.ordinal - right.ordinal;
}

/** Takes records in the order of their log, and returns them newest first, with ids such as `file-1767225600000-0`. */
export function assignIds<Record>(
  idPrefix: string,
  records: readonly Record[],
  toEvent: (record: Record) => Omit<TimelineEvent, "id">,
): LoggedEvent<Record>[] {
  const countsByTime = new Map<number, number>();
  const events = records.map((record): LoggedEvent<Record> => {
    const event = toEvent(record);
    const ordinal = countsByTime.get(event.at) ?? 0;
    countsByTime.set(event.at, ordinal + 1);
    return {
      position: { at: event.at, ordinal },
      event: { ...event, id: `${idPrefix}-${event.at}-${ordinal}` },
      record,
    };
  });
  return events.sort((left, right) => comparePositions(right.position, left.position));
}

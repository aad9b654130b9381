// A large file of JSON Lines is read in two halves at once. Another thread reads the tail, on the guess that the head
// is of the same kind and has no fault. If anything speaks against that guess, the tail is read again in order, so
// that findings and errors are always those of one pass through the file.
import { isNoclobberError } from "@noclobber/errors";
import { Intake, type IntakeState } from "./input/intake.js";
import { SourceReader, type TraceSource } from "./input/sources.js";
import { TableBuilder, type TableRows } from "./table/builder.js";
import type { Model } from "./trace.js";

/** What a tail's reader needs to know of all that comes before it. */
export interface TailStart {
  readonly line: number;
  /** The model that the user chose, if any. */
  readonly model: Model | undefined;
  /** The name of the run's first file. */
  readonly firstSource: string | undefined;
}

/** A tail once it is read. It is plain data, so that it can be posted between threads. */
export interface Tail {
  readonly start: TailStart;
  readonly intake: IntakeState;
  readonly rows: TableRows;
}

/** A source whose `chunks` end at a line's end, and whose rest another thread is reading. */
export interface SplitSource extends TraceSource {
  readonly rest: {
    readonly bytes: number;
    /** Null if that thread gave up. */
    tail(): Promise<Tail | null>;
    /** Stops that thread, and gives the rest to be read here. */
    chunks(): TraceSource["chunks"];
  };
}

/** Null if it is anything but valid ops, one on each line. */
export async function readTail({ name, chunks }: TraceSource, start: TailStart): Promise<Tail | null> {
  const builder = new TableBuilder();
  const intake = new Intake(start.model, (op, place) => builder.add(op, place));
  intake.startMidway(start.firstSource);
  let isOneOpALine = true;
  const reader = new SourceReader(name, (record, place) => {
    isOneOpALine &&= place.item === 0;
    intake.take(record, place);
  });
  reader.framer.startAtLine(start.line);
  try {
    await reader.read(chunks);
    reader.end();
  } catch (error) {
    if (isNoclobberError(error)) return null;
    throw error;
  }
  return isOneOpALine ? { start, intake: intake.state, rows: builder.rows() } : null;
}

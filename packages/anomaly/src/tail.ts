// A large file of JSON Lines is parsed in two halves at once. Another thread parses the tail speculatively: it assumes
// that the head is of the same kind and has no error. If that proves wrong, the tail is read again in order, so
// findings and errors are always those of a single pass through the file.
import { isNoclobberError } from "@noclobber/errors";
import { Intake, type IntakeState } from "./input/intake.js";
import { SourceReader, type TraceSource } from "./input/sources.js";
import { TableBuilder, type TableData } from "./table/builder.js";
import type { Model } from "./trace.js";

/** What the reader of a tail needs to know about the input before it. */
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
  readonly table: TableData;
}

/** A source whose `chunks` are only its head, up to the end of a line. Another thread is reading the `rest`. */
export interface SplitSource extends TraceSource {
  readonly rest: {
    readonly bytes: number;
    /** Waits for that thread. Resolves with null if it gave up. */
    tail(): Promise<Tail | null>;
    /** Stops that thread, and returns the chunks of the rest, to be read here. */
    chunks(): TraceSource["chunks"];
  };
}

/** Parses the tail of a file. Returns null if it holds anything but valid ops, one on each line. */
export async function readTail({ name, chunks }: TraceSource, start: TailStart): Promise<Tail | null> {
  const builder = new TableBuilder();
  const intake = new Intake(start.model, (op, location) => builder.add(op, location));
  intake.startAtTail(start.firstSource);
  let isJsonLines = true;
  const reader = new SourceReader(name, (record, location) => {
    isJsonLines &&= location.item === 0;
    intake.take(record, location);
  });
  reader.framer.startAtLine(start.line);
  try {
    await reader.read(chunks);
    reader.end();
  } catch (error) {
    if (isNoclobberError(error)) return null;
    throw error;
  }
  return isJsonLines ? { start, intake: intake.state, table: builder.toData() } : null;
}

import * as shared from "@noclobber/errors";

/** The stable codes of this package's errors. */
export type ErrorCode =
  | "arguments_not_recorded"
  | "duplicate_id"
  | "invalid_encoding"
  | "invalid_field"
  | "invalid_json"
  | "invalid_key"
  | "invalid_option"
  | "mapping_needed"
  | "missing_field"
  | "missing_key"
  | "mixed_models"
  | "mixed_times"
  | "nothing_checked"
  | "op_ended"
  | "read_after_commit"
  | "too_large"
  | "unsupported_version";

/** Where an op is in the input, so that an error can point to it. */
export interface InputLocation {
  /** The file's name, if it has one. */
  readonly source: string | undefined;
  /** The line on which the op starts, or 0 for an op that was passed as an object. */
  readonly line: number;
  /** The op's position in its list, counted from 1. It is 0 if the line alone identifies the op. */
  readonly item: number;
}

/** The shared error class, limited to this package's codes. */
export const NoclobberError = shared.NoclobberError<ErrorCode>;
export type NoclobberError = shared.NoclobberError<ErrorCode>;

/** An error in a trace. */
export type InputError = NoclobberError & { line?: number; field?: string };

/** The location of an op that was passed as an object, and not read from a file. */
export function listItemLocation(item: number): InputLocation {
  return { source: undefined, line: 0, item };
}

function describePosition({ line, item }: InputLocation): string {
  if (item === 0) return `line ${line}`;
  return line > 0 ? `line ${line}, op ${item}` : `op ${item}`;
}

/** A location in words: "run.json, line 1, op 7". */
export function describeLocation(location: InputLocation): string {
  const position = describePosition(location);
  return location.source ? `${location.source}, ${position}` : position;
}

/** Creates an error that names the location and the field at fault. */
export function inputError(code: ErrorCode, location: InputLocation, problem: string, field?: string): InputError {
  const error: InputError = new NoclobberError(code, `${describeLocation(location)}: ${problem}`);
  if (location.line > 0) error.line = location.line;
  if (field !== undefined) error.field = field;
  return error;
}

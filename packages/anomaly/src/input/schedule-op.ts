import { inputError, type Place } from "../errors.js";
import type { Op } from "../op.js";
import { readKeys, readName, readNames } from "./fields.js";
import type { Fields } from "./speller.js";
import { checkWindow, type TimeReader } from "./time-reader.js";

const WINDOW = ["read_at", "commit_at"] as const;

/** Validates an op of the `schedule` model. */
export function readScheduleOp(fields: Fields, place: Place, times: TimeReader): Op {
  const id = readName(fields.id, "id", place);
  if (id === null)
    throw inputError("missing_field", place, 'this op has no "id". Give each op a name of its own.', "id");
  const readAt = times.read(fields.read_at, "read_at", place);
  const commitAt = times.read(fields.commit_at, "commit_at", place);
  checkWindow(readAt, commitAt, fields, WINDOW, place);
  return {
    id,
    agent: readName(fields.agent, "agent", place),
    readAt,
    commitAt,
    reads: readKeys(fields.read_set, "read_set", place),
    writes: readKeys(fields.write_set, "write_set", place),
    toolsRead: readKeys(fields.tools_read, "tools_read", place),
    toolsWritten: readKeys(fields.tools_written, "tools_written", place),
    dependsOn: readNames(fields.depends_on, "depends_on", place),
    paper: null,
  };
}

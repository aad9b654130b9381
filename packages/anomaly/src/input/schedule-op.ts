import { type InputLocation, inputError } from "../errors.js";
import type { Op } from "../op.js";
import { readKeys, readName, readNames, readRanges, readSearches } from "./fields.js";
import type { Fields } from "./normalizer.js";
import type { TimeReader } from "./time-reader.js";

/** Validates an op of the `schedule` model. */
export function readScheduleOp(fields: Fields, location: InputLocation, times: TimeReader): Op {
  const id = readName(fields.id, "id", location);
  if (id === null)
    throw inputError("missing_field", location, 'this op has no "id". Give each op a name of its own.', "id");
  const { readAt, commitAt } = times.readWindow(fields, "read_at", "commit_at", location);
  const writes = readKeys(fields.write_set, "write_set", location);
  const toolsWritten = readKeys(fields.tools_written, "tools_written", location);
  const failed = readKeys(fields.failed_writes, "failed_writes", location);
  const reads = readKeys(fields.read_set, "read_set", location);
  const searches = readSearches(fields.search_reads, "search_reads", location);
  return {
    id,
    agent: readName(fields.agent, "agent", location),
    readAt,
    commitAt,
    reads: searches.matches.length === 0 ? reads : [...new Set([...reads, ...searches.matches])],
    writes,
    toolsRead: readKeys(fields.tools_read, "tools_read", location),
    toolsWritten,
    dependsOn: readNames(fields.depends_on, "depends_on", location),
    failedWrites: failed.length === 0 ? failed : without(failed, [...writes, ...toolsWritten]),
    ranges: readRanges(fields.range_reads, "range_reads", location),
    searches: searches.count,
    unjudgedSearches: searches.unjudged,
    blindWrites: readKeys(fields.blind_writes, "blind_writes", location),
    paper: null,
  };
}

function without(keys: readonly string[], others: readonly string[]): string[] {
  const excluded = new Set(others);
  return keys.filter((key) => !excluded.has(key));
}

import { quote } from "@noclobber/text";
import { describeLocation, type InputLocation, inputError } from "../errors.js";
import type { Op } from "../op.js";
import { isAbsent, readEffects, readKeys, readName, readNames, readValues, wrongTypeError } from "./fields.js";
import type { Fields } from "./normalizer.js";
import type { TimeReader } from "./time-reader.js";

const REQUIRED_FIELDS = ["read_set", "write_set", "read_values", "write_values", "read_time", "write_time"];

function readAgent(fields: Fields, location: InputLocation): string {
  const agent = readName(fields.agent, "agent", location);
  const agentId = readName(fields.agent_id, "agent_id", location);
  if (agent !== null && agentId !== null && agent !== agentId) {
    const problem = `"agent" is ${quote(agent)}, but "agent_id" is ${quote(agentId)}. Keep one.`;
    throw inputError("invalid_field", location, problem, "agent_id");
  }
  const name = agent ?? agentId;
  if (name !== null) return name;
  throw inputError("missing_field", location, 'the paper model requires "agent" or "agent_id". Add one.', "agent");
}

/**
 * Validates an op of the `paper` model. An op with no id is named after its location, which includes the name of its
 * file if `includesSource` is set.
 */
export function readPaperOp(fields: Fields, location: InputLocation, times: TimeReader, includesSource: boolean): Op {
  const missing = REQUIRED_FIELDS.find((field) => isAbsent(fields[field]));
  if (missing !== undefined) {
    throw inputError("missing_field", location, `the paper model requires "${missing}" in every op. Add it.`, missing);
  }
  const aborted = fields.aborted ?? false;
  if (typeof aborted !== "boolean") throw wrongTypeError("aborted", "true or false", aborted, location);
  const plannedTool = fields.planned_tool ?? null;
  if (plannedTool !== null && typeof plannedTool !== "string") {
    throw wrongTypeError("planned_tool", "a string or null", plannedTool, location);
  }
  const { readAt, commitAt } = times.readWindow(fields, "read_time", "write_time", location);

  const txn = readName(fields.txn, "txn", location);
  const reads = readKeys(fields.read_set, "read_set", location);
  const writes = readKeys(fields.write_set, "write_set", location);
  return {
    id: readName(fields.id, "id", location) ?? txn ?? idFromLocation(location, includesSource),
    agent: readAgent(fields, location),
    readAt,
    commitAt,
    reads,
    writes,
    toolsRead: [],
    toolsWritten: [],
    dependsOn: readNames(fields.preds, "preds", location),
    failedWrites: [],
    ranges: [],
    searches: 0,
    unjudgedSearches: 0,
    blindWrites: [],
    paper: {
      txn,
      aborted,
      readValues: readValues(fields.read_values, "read_values", reads, location),
      writeValues: readValues(fields.write_values, "write_values", writes, location),
      plannedTool,
      toolsVisible: readKeys(fields.tools_visible_at_read, "tools_visible_at_read", location),
      toolsUsed: readKeys(fields.tools_used, "tools_used", location),
      issued: readEffects(fields.io, "io", location),
      committed: readEffects(fields.co, "co", location),
    },
  };
}

function idFromLocation({ source, line, item }: InputLocation, includesSource: boolean): string {
  return describeLocation({ source: includesSource ? source : undefined, line: item > 0 ? 0 : line, item });
}

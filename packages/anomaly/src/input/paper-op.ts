import { quote } from "@noclobber/text";
import { describePlace, inputError, type Place } from "../errors.js";
import type { Op } from "../op.js";
import { isAbsent, readEffects, readKeys, readName, readNames, readValues, wrongType } from "./fields.js";
import type { Fields } from "./speller.js";
import { checkWindow, type TimeReader } from "./time-reader.js";

const WINDOW = ["read_time", "write_time"] as const;
const REQUIRED = ["read_set", "write_set", "read_values", "write_values", ...WINDOW];

function readAgent(fields: Fields, place: Place): string {
  const agent = readName(fields.agent, "agent", place);
  const agentId = readName(fields.agent_id, "agent_id", place);
  if (agent !== null && agentId !== null && agent !== agentId) {
    const problem = `"agent" is ${quote(agent)}, but "agent_id" is ${quote(agentId)}. Keep one.`;
    throw inputError("invalid_field", place, problem, "agent_id");
  }
  const name = agent ?? agentId;
  if (name !== null) return name;
  throw inputError("missing_field", place, 'the paper model requires "agent" or "agent_id". Add one.', "agent");
}

/** Validates an op of the `paper` model. `namesSource` puts the file's name in the id of an op that has none. */
export function readPaperOp(fields: Fields, place: Place, times: TimeReader, namesSource: boolean): Op {
  const missing = REQUIRED.find((field) => isAbsent(fields[field]));
  if (missing !== undefined) {
    throw inputError("missing_field", place, `the paper model requires "${missing}" in every op. Add it.`, missing);
  }
  const aborted = fields.aborted ?? false;
  if (typeof aborted !== "boolean") throw wrongType("aborted", "true or false", aborted, place);
  const plannedTool = fields.planned_tool ?? null;
  if (plannedTool !== null && typeof plannedTool !== "string") {
    throw wrongType("planned_tool", "a string or null", plannedTool, place);
  }
  const readAt = times.read(fields.read_time, "read_time", place);
  const commitAt = times.read(fields.write_time, "write_time", place);
  checkWindow(readAt, commitAt, fields, WINDOW, place);

  const txn = readName(fields.txn, "txn", place);
  const reads = readKeys(fields.read_set, "read_set", place);
  const writes = readKeys(fields.write_set, "write_set", place);
  return {
    id: readName(fields.id, "id", place) ?? txn ?? nameByPlace(place, namesSource),
    agent: readAgent(fields, place),
    readAt,
    commitAt,
    reads,
    writes,
    toolsRead: [],
    toolsWritten: [],
    dependsOn: readNames(fields.preds, "preds", place),
    failedWrites: [],
    ranges: [],
    searches: 0,
    unjudgedSearches: 0,
    blindWrites: [],
    paper: {
      txn,
      aborted,
      readValues: readValues(fields.read_values, "read_values", reads, place),
      writeValues: readValues(fields.write_values, "write_values", writes, place),
      plannedTool,
      toolsVisible: readKeys(fields.tools_visible_at_read, "tools_visible_at_read", place),
      toolsUsed: readKeys(fields.tools_used, "tools_used", place),
      issued: readEffects(fields.io, "io", place),
      committed: readEffects(fields.co, "co", place),
    },
  };
}

function nameByPlace({ source, line, item }: Place, namesSource: boolean): string {
  return describePlace({ source: namesSource ? source : undefined, line: item > 0 ? 0 : line, item });
}

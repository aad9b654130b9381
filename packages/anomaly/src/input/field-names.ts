// The field names of the two models, and how other spellings are matched to them.
import { distance } from "fastest-levenshtein";
import type { Model } from "../trace.js";

const COMMON_FIELDS = ["id", "agent", "read_set", "write_set", "trace_version"];

/** The fields that tell the models apart. */
const IDENTIFYING_FIELDS: Record<Model, readonly string[]> = {
  schedule: ["read_at", "commit_at", "tools_read", "tools_written", "depends_on"],
  paper: ["read_time", "write_time", "read_values", "write_values"],
};

/** The other fields of each model. These names are too common in unrelated logs to identify the model. */
const OTHER_FIELDS: Record<Model, readonly string[]> = {
  schedule: ["failed_writes", "range_reads", "search_reads", "blind_writes"],
  paper: [
    "agent_id",
    "planned_tool",
    "tools_visible_at_read",
    "tools_used",
    "io",
    "co",
    "txn",
    "preds",
    "aborted",
    "seed",
  ],
};

/** Names that people use for a field, and that are too far from its spelling for an edit distance to find. */
const SYNONYMS: ReadonlyMap<string, string> = new Map(
  Object.entries({
    read_set: ["read", "reads", "readkeys", "keysread", "rset"],
    write_set: ["write", "writes", "written", "wrote", "writekeys", "writtenkeys", "keyswritten", "wset"],
    depends_on: ["deps", "depends", "dependencies", "preds"],
    read_at: ["start", "startat", "startedat", "starttime"],
    commit_at: ["end", "endat", "endedat", "endtime", "committedat", "committime", "writeat"],
    tools_written: ["toolswrite"],
    agent: ["agentid", "agentname"],
  }).flatMap(([field, synonyms]) => synonyms.map((synonym) => [synonym, field] as const)),
);

/** Every short word is within a few edits of "id" or "txn", so shorter fields than this are never suggested. */
const MIN_SUGGESTED_CHARS = 5;
/** A name of this length may be two edits from a field. A shorter one may be only one edit from it. */
const MIN_CHARS_FOR_TWO_EDITS = 6;

function foldName(name: string): string {
  return name.toLowerCase().replace(/[\s_-]/g, "");
}

function fieldsOf(model: Model): string[] {
  return [...COMMON_FIELDS, ...IDENTIFYING_FIELDS[model], ...OTHER_FIELDS[model]];
}

const FIELDS_BY_FOLDED_NAME: Record<Model, ReadonlyMap<string, string>> = {
  schedule: new Map(fieldsOf("schedule").map((field) => [foldName(field), field])),
  paper: new Map(fieldsOf("paper").map((field) => [foldName(field), field])),
};

/** The field of `model` that a name spells, in any letter case and with any separators. */
export function canonicalField(name: string, model: Model): string | undefined {
  return FIELDS_BY_FOLDED_NAME[model].get(foldName(name));
}

/** Whether a field of this name shows that an op is of `model`. */
export function identifiesModel(name: string, model: Model): boolean {
  return IDENTIFYING_FIELDS[model].includes(canonicalField(name, model) ?? "");
}

/** The field of `model` that an unknown name was probably meant to be. */
export function nearestField(name: string, model: Model): string | undefined {
  const folded = foldName(name);
  const synonym = SYNONYMS.get(folded);
  if (synonym !== undefined && canonicalField(synonym, model) !== undefined) return synonym;

  let nearest: string | undefined;
  let maxEdits = folded.length < MIN_CHARS_FOR_TWO_EDITS ? 1 : 2;
  for (const [spelling, field] of FIELDS_BY_FOLDED_NAME[model]) {
    if (spelling.length < MIN_SUGGESTED_CHARS || Math.abs(spelling.length - folded.length) > maxEdits) continue;
    const edits = distance(folded, spelling);
    if (edits > maxEdits) continue;
    nearest = field;
    maxEdits = edits - 1;
  }
  return nearest;
}

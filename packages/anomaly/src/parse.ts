import { invalidOption } from "@noclobber/errors";
import { Framer } from "./input/framer.js";
import { Intake } from "./input/intake.js";
import type { Fields } from "./input/normalizer.js";
import type { Op } from "./op.js";
import { type AnalyzeOptions, checkModelOption } from "./options.js";
import { TableBuilder } from "./table/builder.js";
import { formatTime, type TimeStyle } from "./time.js";
import type { Model, TraceOp } from "./trace.js";

/** A trace's ops, each with an `id` and snake_case fields. Unknown fields are kept. */
export interface Trace {
  model: Model;
  ops: TraceOp[];
  warnings: string[];
}

function toRecord(op: Op, fields: Fields, style: TimeStyle): TraceOp {
  const { agent: _, ...otherFields } = fields;
  const commonFields = {
    ...otherFields,
    id: op.id,
    ...(op.agent !== null && { agent: op.agent }),
    read_set: [...op.reads],
    write_set: [...op.writes],
  };
  const readAt = formatTime(op.readAt, style);
  const commitAt = formatTime(op.commitAt, style);
  if (op.paper !== null) return { ...commonFields, read_time: readAt, write_time: commitAt } as TraceOp;
  return {
    ...commonFields,
    tools_read: [...op.toolsRead],
    tools_written: [...op.toolsWritten],
    depends_on: [...op.dependsOn],
    read_at: readAt,
    commit_at: commitAt,
  };
}

/** Reads the text of a trace: JSON Lines, a JSON array, or `{"ops": [...]}`. An error names the line and the field. */
export function parseTrace(text: string, options: Pick<AnalyzeOptions, "model"> = {}): Trace {
  if (typeof text !== "string") throw invalidOption("text", "a string", text);
  const ops: TraceOp[] = [];
  // A table is built only because that finds duplicate ids and unknown dependencies.
  const builder = new TableBuilder();
  const intake: Intake = new Intake(checkModelOption(options), (op, location, fields) => {
    builder.add(op, location);
    ops.push(toRecord(op, fields, intake.timeStyle));
  });
  const framer = new Framer(undefined, (record, location) => intake.take(record, location));
  framer.write(text);
  framer.end();
  return { model: intake.model, ops, warnings: [...intake.warnings, ...builder.build().warnings] };
}

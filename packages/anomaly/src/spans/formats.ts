import { isRecord } from "@noclobber/errors";
import { canonicalField } from "../input/field-names.js";
import { MODELS } from "../trace.js";
import { langfuseSpans } from "./langfuse.js";
import { otlpSpans } from "./otlp.js";
import type { Span } from "./span.js";

/** Extracts the spans from one top-level JSON object. Returns undefined if it is in no known format of spans. */
export function extractSpans(record: object): Span[] | undefined {
  return isRecord(record) ? (otlpSpans(record) ?? langfuseSpans(record)) : undefined;
}

/** Whether only an op would have a field of this name. Spans can have an `id` and an `agent` too. */
function isFieldOfOp(name: string): boolean {
  return MODELS.some((model) => !["id", "agent", undefined].includes(canonicalField(name, model)));
}

/**
 * Whether a file's first record shows that it holds spans. A record with an op's fields is an op, whatever else it has.
 */
export function isSpanRecord(record: object): boolean {
  return extractSpans(record) !== undefined && !Object.keys(record).some(isFieldOfOp);
}

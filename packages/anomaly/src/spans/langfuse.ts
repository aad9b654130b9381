// Reads Langfuse's observations. Its API and UI name their fields in camelCase, and its blob exports in snake_case.
import { isRecord } from "@noclobber/errors";
import { parseDate } from "../time.js";
import { isErrorResult, parseObject } from "./arguments.js";
import { nonEmptyString, type Span, type ToolDetails, toKeyword } from "./span.js";

type Json = Record<string, unknown>;

/** Langfuse types the AI SDK's outer span as a span or a generation, and may put the function's id before its name. */
const AI_SDK_AGENT = /^(?:(.+):)?ai\.(?:generateText|streamText)$/;

function isObservation(value: unknown): boolean {
  return isRecord(value) && typeof value.type === "string" && ("startTime" in value || "start_time" in value);
}

/** Converts a date to nanoseconds since 1970. A date with no zone, as in blob exports, is in UTC. */
function parseNanoseconds(time: unknown): bigint | undefined {
  const date = parseDate(nonEmptyString(time) ?? "");
  if (date === undefined) return undefined;
  const [milliseconds = "", fraction = ""] = String(date.instant).split(".");
  return BigInt(milliseconds + fraction.padEnd(6, "0").slice(0, 6));
}

function readToolDetails(observation: Json, name: string): ToolDetails {
  const metadata = parseObject(observation.metadata);
  // An observation that came in through OpenTelemetry keeps its span's attributes here.
  const attributes = parseObject(metadata.attributes);
  const tool = nonEmptyString(attributes["ai.toolCall.name"] ?? attributes["gen_ai.tool.name"]);
  return {
    dialect: "langfuse",
    tool: tool ?? name.replace(/^(?:execute_tool|ai\.toolCall) /, ""),
    callId: nonEmptyString(attributes["ai.toolCall.id"] ?? attributes["gen_ai.tool.call.id"]),
    input: observation.input,
    hasFailed: toKeyword(observation.level) === "ERROR" || isErrorResult(observation.output),
    graphNode: nonEmptyString(metadata.langgraph_node),
  };
}

function toSpan(observation: Json): Span {
  const name = nonEmptyString(observation.name) ?? "";
  const type = toKeyword(observation.type);
  const aiSdkAgent = AI_SDK_AGENT.exec(name);
  const isAgent = type === "AGENT" || aiSdkAgent !== null;
  return {
    traceId: nonEmptyString(observation.traceId ?? observation.trace_id) ?? "",
    spanId: nonEmptyString(observation.id) ?? "",
    parentId: nonEmptyString(observation.parentObservationId ?? observation.parent_observation_id),
    name,
    start: parseNanoseconds(observation.startTime ?? observation.start_time),
    end: parseNanoseconds(observation.endTime ?? observation.end_time),
    agentName: isAgent ? (aiSdkAgent?.[1] ?? (name || "agent")) : undefined,
    // Langfuse's older exporter for the AI SDK records a tool call as a plain span.
    call: type === "TOOL" || name.startsWith("ai.toolCall ") ? readToolDetails(observation, name) : undefined,
  };
}

/** The spans of an observation, a trace or a page of Langfuse's API, or undefined if the record is none of them. */
export function langfuseSpans(record: Json): Span[] | undefined {
  if (isObservation(record)) return [toSpan(record)];
  const list = record.observations ?? (isRecord(record.trace) ? record.trace.observations : record.data);
  return Array.isArray(list) && list.every(isObservation) ? list.map(toSpan) : undefined;
}

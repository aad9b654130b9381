// Reads OTLP/JSON, and the three dialects in which its attributes describe agents and tool calls.
import { isRecord } from "@noclobber/errors";
import { isErrorResult, parseObject } from "./arguments.js";
import { nonEmptyString, type Span, type ToolDetails, toKeyword } from "./span.js";

type Json = Record<string, unknown>;
type Attributes = (name: string) => unknown;

const AI_SDK_AGENT = /^ai\.(?:generateText|streamText)$/;
const ERROR_STATUSES = new Set<string | undefined>(["2", "STATUS_CODE_ERROR", "ERROR"]);
const INPUT_ATTRIBUTES = [
  "ai.toolCall.args",
  "gen_ai.tool.call.arguments",
  "input.value",
  "langfuse.observation.input",
  // Google's Agent Development Kit follows the GenAI conventions, except here.
  "gcp.vertex.agent.tool_call_args",
];

function recordsIn(list: unknown): Json[] {
  return Array.isArray(list) ? list.filter(isRecord) : [];
}

/** The plain value of an OTLP `AnyValue`. */
function decodeAnyValue(value: unknown): unknown {
  if (!isRecord(value)) return value;
  if (isRecord(value.arrayValue)) return recordsIn(value.arrayValue.values).map(decodeAnyValue);
  if (isRecord(value.kvlistValue)) {
    return Object.fromEntries(
      recordsIn(value.kvlistValue.values).map((entry) => [entry.key, decodeAnyValue(entry.value)]),
    );
  }
  return value.stringValue ?? value.intValue ?? value.doubleValue ?? value.boolValue;
}

function attributesOf(span: Json): Attributes {
  const encoded = new Map(recordsIn(span.attributes).map(({ key, value }) => [key, value]));
  return (name) => decodeAnyValue(encoded.get(name));
}

function parseNanoseconds(time: unknown): bigint | undefined {
  // OTLP writes a time that is not set as 0.
  return /^[1-9]\d{0,19}$/.test(String(time)) ? BigInt(String(time)) : undefined;
}

/** The kind that OpenInference, or Langfuse's own SDK, gives a span. */
function kindOf(attribute: Attributes): string | undefined {
  return toKeyword(attribute("openinference.span.kind") ?? attribute("langfuse.observation.type"));
}

/** What a span does, by the GenAI conventions. */
function operationOf(attribute: Attributes): string | undefined {
  return toKeyword(attribute("gen_ai.operation.name"));
}

function dialectOf(name: string, attribute: Attributes): ToolDetails["dialect"] | undefined {
  if (attribute("ai.toolCall.name") !== undefined) return "ai_sdk";
  if (operationOf(attribute) === "EXECUTE_TOOL" || name.startsWith("execute_tool ")) return "gen_ai";
  if (kindOf(attribute) !== "TOOL") return undefined;
  return attribute("openinference.span.kind") === undefined ? "langfuse" : "openinference";
}

/** OTLP/JSON gives the status as a number. Some exporters give its name instead. */
function hasErrorStatus({ status }: Json): boolean {
  return isRecord(status) && ERROR_STATUSES.has(toKeyword(String(status.code)));
}

/** One span can carry several dialects, so each detail is taken from whichever has it. */
function readToolDetails(span: Json, name: string, attribute: Attributes): ToolDetails | undefined {
  const dialect = dialectOf(name, attribute);
  if (dialect === undefined) return undefined;
  const firstAttribute = (...names: string[]): unknown => names.map(attribute).find((value) => value !== undefined);
  const result = firstAttribute(
    "ai.toolCall.result",
    "gen_ai.tool.call.result",
    "output.value",
    "langfuse.observation.output",
  );
  return {
    dialect,
    tool:
      nonEmptyString(firstAttribute("ai.toolCall.name", "gen_ai.tool.name", "tool.name")) ??
      name.replace(/^execute_tool /, ""),
    callId: nonEmptyString(firstAttribute("ai.toolCall.id", "gen_ai.tool.call.id", "tool_call.id")),
    input: firstAttribute(...INPUT_ATTRIBUTES),
    hasFailed: hasErrorStatus(span) || attribute("error.type") !== undefined || isErrorResult(result),
    graphNode: nonEmptyString(parseObject(attribute("metadata")).langgraph_node),
  };
}

/** The name of the agent, or undefined if the span is not one run of an agent. */
function agentNameOf(name: string, attribute: Attributes): string | undefined {
  const isAgent =
    operationOf(attribute) === "INVOKE_AGENT" ||
    name.startsWith("invoke_agent ") ||
    AI_SDK_AGENT.test(nonEmptyString(attribute("ai.operationId")) ?? name) ||
    kindOf(attribute) === "AGENT";
  if (!isAgent) return undefined;
  const recordedName =
    attribute("gen_ai.agent.name") ?? attribute("ai.telemetry.functionId") ?? attribute("agent.name");
  return nonEmptyString(recordedName) ?? (name.replace(/^invoke_agent /, "") || "agent");
}

function toSpan(span: Json): Span {
  const attribute = attributesOf(span);
  const name = nonEmptyString(span.name) ?? "";
  const parentId = nonEmptyString(span.parentSpanId);
  return {
    traceId: nonEmptyString(span.traceId) ?? "",
    spanId: nonEmptyString(span.spanId) ?? "",
    parentId: parentId === "0000000000000000" ? undefined : parentId,
    name,
    start: parseNanoseconds(span.startTimeUnixNano),
    end: parseNanoseconds(span.endTimeUnixNano),
    agentName: agentNameOf(name, attribute),
    call: readToolDetails(span, name, attribute),
  };
}

/** The spans of an OTLP request or a Tempo trace, or undefined if the record is neither. */
export function otlpSpans(record: Json): Span[] | undefined {
  // A collector may write logs and metrics to the same file.
  if (Array.isArray(record.resourceLogs ?? record.resourceMetrics) && !record.resourceSpans) return [];
  const request = isRecord(record.trace) ? record.trace : record;
  const resources = request.resourceSpans ?? request.batches;
  if (!Array.isArray(resources)) return undefined;
  return recordsIn(resources)
    .flatMap((resource) => recordsIn(resource.scopeSpans ?? resource.instrumentationLibrarySpans))
    .flatMap((scope) => recordsIn(scope.spans))
    .map(toSpan);
}

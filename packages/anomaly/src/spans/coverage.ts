// Decides whether the mapping and the recorded arguments are enough to check the calls, and advises if they are not.
import { pluralize, quote, truncate } from "@noclobber/text";
import { inputError, NoclobberError } from "../errors.js";
import { formatFlag, suggestRules, type ToolSummary } from "./catalogue.js";
import type { MappingRule } from "./mapping.js";
import type { Call, Dialect } from "./span.js";
import type { AgentCall } from "./tree.js";

/** More tools than this do not fit in a sentence. */
const MAX_NAMED_TOOLS = 20;

const HOW_TO_RECORD: Record<Dialect, string> = {
  gen_ai:
    "gen_ai.tool.call.arguments is opt-in: turn on your instrumentation's content capture, often with OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY (true in older ones). In AI SDK 7, leave recordInputs on.",
  ai_sdk: "Leave recordInputs and recordOutputs on in experimental_telemetry: ai.toolCall.args needs recordOutputs.",
  openinference: "Unset OPENINFERENCE_HIDE_INPUTS, and hideInputs in the trace config, so that input.value is kept.",
  langfuse:
    "Export the observations with their input (the io field group, or GET /api/public/traces/ID), and leave input capture on.",
};

function describeTools(tools: readonly ToolSummary[]): string {
  const named = tools
    .slice(0, MAX_NAMED_TOOLS)
    .map(({ tool, arguments: names }) => `${truncate(tool)}(${names.map((name) => truncate(name)).join(", ")})`);
  if (tools.length > named.length) named.push(`and ${pluralize(tools.length - named.length, "more tool")}`);
  return named.join(", ");
}

function mappingNeededError(problem: string, tools: readonly ToolSummary[]): NoclobberError {
  const flags = tools.flatMap(suggestRules).map(formatFlag);
  const guess =
    flags.length > 0 ? ` Judging by their names, try: ${flags.slice(0, 2 * MAX_NAMED_TOOLS).join(" ")}` : "";
  return new NoclobberError("mapping_needed", `${problem} The spans call ${describeTools(tools)}.${guess}`);
}

function explainNotRecorded(subject: string, { dialect }: Call): string {
  return `the arguments of ${subject} were not recorded, so the keys are unknown. ${HOW_TO_RECORD[dialect]}`;
}

function keyError(call: Call, rules: readonly MappingRule[], tools: readonly ToolSummary[]): NoclobberError {
  const subject = `${quote(call.tool)} (span ${truncate(call.spanId)})`;
  if (call.access === "not_recorded")
    return inputError("arguments_not_recorded", call.location, explainNotRecorded(subject, call));
  const names = [...new Set(rules.filter(({ tool }) => tool === call.tool).map(({ argument }) => quote(argument)))];
  const problem =
    call.access === "cut_off"
      ? `the arguments of ${subject} are cut off or damaged before the end of ${names.join(" or ")}. Raise OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT, or your exporter's limit.`
      : `the call of ${subject} has no string or number in ${names.join(" or ")}, so its key is unknown. Map one of the tool's arguments: ${describeTools(tools.filter(({ tool }) => tool === call.tool))}.`;
  return inputError("missing_key", call.location, problem);
}

function hasAnyKey(calls: readonly Call[], keys: "reads" | "writes"): boolean {
  return calls.some(({ access }) => typeof access === "object" && access[keys].length > 0);
}

/** Returns the error that says why the calls cannot be checked, or undefined if they can. */
export function findRefusal(
  calls: readonly Call[],
  rules: readonly MappingRule[],
  tools: readonly ToolSummary[],
): NoclobberError | undefined {
  const [first] = calls;
  if (first === undefined) {
    const kinds = "an execute_tool or ai.toolCall span, or one of the kind TOOL";
    const problem = `No span is a tool call (${kinds}), so nothing was checked. Turn on your framework's telemetry.`;
    return new NoclobberError("nothing_checked", problem);
  }
  if (tools.every((tool) => tool.arguments.length === 0) && calls.every(({ access }) => access !== "cut_off")) {
    return inputError("arguments_not_recorded", first.location, explainNotRecorded(describeTools(tools), first));
  }
  // A failed call with no key is ignored: the tool most likely refused it for lacking the key.
  const keyless = calls.find(({ access, hasFailed }) => typeof access === "string" && !hasFailed);
  if (keyless !== undefined) return keyError(keyless, rules, tools);
  if (rules.length === 0) {
    const problem = "Say which tools read and write, and which argument is the key";
    return mappingNeededError(`${problem}, with --read TOOL:ARGUMENT and --write TOOL:ARGUMENT.`, tools);
  }
  for (const kind of ["write", "read"] as const) {
    if (hasAnyKey(calls, `${kind}s`)) continue;
    const flags = rules.filter((rule) => rule.kind === kind).map(formatFlag);
    const problem = flags.length > 0 ? `No call matches ${flags.join(" or ")}` : `--${kind} TOOL:ARGUMENT is missing`;
    return mappingNeededError(`${problem}, and a lost write shows only with both reads and writes.`, tools);
  }
  if (calls.every((call) => call.hasFailed || !hasAnyKey([call], "writes"))) {
    return new NoclobberError("nothing_checked", "Every write failed or had not ended, so nothing was checked.");
  }
  return undefined;
}

/** Warnings that the mapping may have left something out. */
export function coverageWarnings(
  calls: readonly AgentCall[],
  rules: readonly MappingRule[],
  tools: readonly ToolSummary[],
): string[] {
  const warnings: string[] = [];
  const called = new Set(tools.map(({ tool }) => tool));
  const unusedRules = rules.filter(({ tool }) => !called.has(tool));
  if (unusedRules.length > 0)
    warnings.push(`No call matches ${unusedRules.map(formatFlag).join(" or ")}. Is the tool's name right?`);

  const unmapped = tools
    .filter(({ tool }) => !rules.some((rule) => rule.tool === tool))
    .flatMap(suggestRules)
    .filter(({ kind, argument }) => kind === "write" && rules.some((rule) => rule.argument === argument));
  if (unmapped[0] !== undefined) {
    const names = unmapped.slice(0, MAX_NAMED_TOOLS).map(({ tool }) => quote(tool));
    warnings.push(`The calls of ${names.join(", ")} look like writes, but are not mapped, so they were not checked.`);
  }

  const agents = new Set(calls.filter(({ access }) => access !== undefined).map(({ agent }) => agent));
  if (agents.size === 1) {
    warnings.push("All the mapped calls are one agent's. If several ran, give each a span, and export them all.");
  }
  return warnings;
}

// Checks a trace as `noclobber check --html` does. It runs in a worker, so that a large trace does not freeze the page.
import { type Decision, gate, type Policy, parseTrace, type Report, type TraceSource } from "@noclobber/anomaly";
import { Analysis, renderReport, type SpanSummary } from "@noclobber/anomaly/internal";
import { errorMessage } from "@noclobber/errors";
import { type MovableOp, toMovableOps } from "./movable-ops.js";
import type { Trace } from "./trace.js";

/** For spans: the tools that read and write, each as a list of `TOOL:ARGUMENT` with commas between. */
export interface Mapping {
  readonly read: string;
  readonly write: string;
}

export interface CheckRequest {
  readonly trace: Trace;
  readonly policy: Policy;
  readonly mapping: Mapping;
}

export interface Verdict extends Pick<Report, "level" | "serializable" | "model" | "warnings"> {
  readonly remediations: Decision["remediations"];
  /** The report as markup, in which all of the trace's text is escaped. */
  readonly reportHtml: string;
  /** Empty unless the trace is small enough to be edited with sliders. */
  readonly movableOps: MovableOp[];
}

/** What the form for a mapping shows of a trace of spans. */
export type SpanTools = Pick<SpanSummary, "tools" | "suggestion">;

export type CheckResult = ({ verdict: Verdict } | { error: string }) & { readonly spans?: SpanTools | undefined };

const MAX_MOVABLE_OPS = 10;
const MAX_MOVABLE_CHARS = 20_000;
const MAPPING_NEEDED = "Nothing is checked yet. Name a tool of these spans that reads, and one that writes.";

async function* readChunks(blob: Blob): AsyncGenerator<Uint8Array> {
  const reader = blob.stream().getReader();
  for (let next = await reader.read(); !next.done; next = await reader.read()) yield next.value;
}

function toSources(trace: Trace): TraceSource[] {
  if (typeof trace === "string") return [{ chunks: [trace] }];
  return trace.map(({ name, bytes }) => ({ name, chunks: readChunks(bytes) }));
}

function splitRules(list: string): string[] {
  return list.split(",").filter((rule) => rule.trim() !== "");
}

async function check({ trace, policy, mapping }: CheckRequest): Promise<CheckResult> {
  const analysis = new Analysis({ read: splitRules(mapping.read), write: splitRules(mapping.write) });
  await analysis.read(toSources(trace), {});
  const outcome = analysis.finish();
  const { level, serializable, model, op_count, warnings, nothing_checked } = outcome.report;
  const spans = outcome.spans && { tools: outcome.spans.tools, suggestion: outcome.spans.suggestion };
  const refusal = outcome.spans?.refusal;
  if (refusal?.code === "mapping_needed") return { error: MAPPING_NEEDED, spans };
  if (refusal !== undefined) return { error: refusal.message, spans };
  if (op_count === 0) return { error: "The trace is empty. Pick an example, or paste or drop a trace." };
  if (nothing_checked) return { error: `The trace cannot be judged. ${warnings.join(" ")}` };

  const decision = gate(outcome.report, policy);
  const isShortText = typeof trace === "string" && trace.length <= MAX_MOVABLE_CHARS;
  const isMovable = isShortText && spans === undefined && op_count <= MAX_MOVABLE_OPS;
  const verdict = {
    level,
    serializable,
    model,
    warnings,
    remediations: decision.remediations,
    reportHtml: renderReport(outcome, decision),
    movableOps: isMovable ? toMovableOps(parseTrace(trace).ops) : [],
  };
  return { verdict, spans };
}

export function checkTrace(request: CheckRequest): Promise<CheckResult> {
  return check(request).catch((error) => ({ error: errorMessage(error) }));
}

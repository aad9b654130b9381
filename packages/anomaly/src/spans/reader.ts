import { quote } from "@noclobber/text";
import { type InputLocation, inputError, type NoclobberError } from "../errors.js";
import { readArguments } from "./arguments.js";
import { suggestRules, ToolCatalogue, type ToolSummary } from "./catalogue.js";
import { coverageWarnings, findRefusal } from "./coverage.js";
import { extractSpans, isSpanRecord } from "./formats.js";
import { findAccess, type MappingOptions, type MappingRule, parseMapping } from "./mapping.js";
import { emitOps, type ScheduleOpSink } from "./ops.js";
import type { Call, Span, ToolDetails } from "./span.js";
import { SpanTree } from "./tree.js";

type RecordSink = (record: object, location: InputLocation) => void;

/** What a trace of spans held. */
export interface SpanSummary {
  readonly tools: ToolSummary[];
  /** A mapping guessed from the names of the tools and their arguments. */
  readonly suggestion: MappingRule[];
  /** The error that says why the spans could not be checked, if they could not. */
  readonly refusal: NoclobberError | undefined;
  readonly warnings: string[];
}

const SPAN_FORMATS = "an OTLP/JSON request, or a Langfuse trace or observation";

/** Collects the spans in the files of a run, and turns their tool calls into ops once all are read. */
export class SpanReader {
  readonly #rules: MappingRule[];
  readonly #tree = new SpanTree();
  readonly #catalogue = new ToolCatalogue();
  #format: "ops" | "spans" | undefined;

  constructor(options: MappingOptions) {
    this.#rules = parseMapping(options);
  }

  get holdsSpans(): boolean {
    return this.#format === "spans";
  }

  /** Returns a sink for one file's records. The first record decides whether they are spans, or ops for `takeOp`. */
  route(takeOp: RecordSink): RecordSink {
    let take: RecordSink | undefined;
    return (record, location) => {
      take ??= this.#detectFormat(record, location) === "ops" ? takeOp : this.#addSpans.bind(this);
      take(record, location);
    };
  }

  /** Passes the ops to `sink`, and returns a summary. Returns undefined if the files did not hold spans. */
  finish(sink: ScheduleOpSink): SpanSummary | undefined {
    if (this.#format !== "spans") return undefined;
    const calls = this.#tree.calls();
    const { tools } = this.#catalogue;
    const refusal = findRefusal(calls, this.#rules, tools);
    const summary = { tools, suggestion: tools.flatMap(suggestRules), refusal };
    if (refusal !== undefined) return { ...summary, warnings: [refusal.message] };
    const mappingWarnings = coverageWarnings(calls, this.#rules, tools);
    const replayWarnings = emitOps(calls, sink);
    return { ...summary, warnings: [...mappingWarnings, ...replayWarnings] };
  }

  #detectFormat(record: object, location: InputLocation): "ops" | "spans" {
    const format = isSpanRecord(record) ? "spans" : "ops";
    if (format === "ops" && this.#rules.length > 0) {
      const problem = `this is not ${SPAN_FORMATS}. Only those take a mapping of tools (--read and --write).`;
      throw inputError("invalid_option", location, problem);
    }
    if (this.#format !== undefined && format !== this.#format) {
      const problem = `only some of the files hold spans (${SPAN_FORMATS}). Check those apart from the others.`;
      throw inputError("mixed_models", location, problem);
    }
    this.#format = format;
    return format;
  }

  #addSpans(record: object, location: InputLocation): void {
    // OTLP/JSON leaves empty lists out, so a request with no spans is an empty object.
    const spans = Object.keys(record).length === 0 ? [] : extractSpans(record);
    if (spans === undefined) {
      throw inputError("invalid_field", location, `the file holds spans, but this is not ${SPAN_FORMATS}. Remove it.`);
    }
    for (const span of spans) this.#tree.add(span, span.call && this.#toCall(span, span.call, location));
  }

  #toCall(
    { traceId, spanId, parentId, start, end }: Span,
    details: ToolDetails,
    { source, line }: InputLocation,
  ): Call {
    const { dialect, tool, callId, graphNode } = details;
    const location = { source, line, item: 0 };
    if (spanId === "" || start === undefined) {
      throw inputError("missing_field", location, `a call of ${quote(tool)} has no span id, or no valid start time.`);
    }
    if (end !== undefined && end < start) {
      throw inputError("invalid_field", location, `the span ${quote(spanId)} ends before it starts. Mend its times.`);
    }
    const callArguments = readArguments(details.input);
    this.#catalogue.add(tool, callArguments);
    const rules = this.#rules.filter((rule) => rule.tool === tool);
    const access = rules.length === 0 ? undefined : findAccess(rules, callArguments);
    const hasFailed = details.hasFailed || end === undefined;
    return {
      dialect,
      tool,
      callId,
      graphNode,
      hasFailed,
      traceId,
      spanId,
      parentId,
      start,
      end: end ?? start,
      location,
      access,
    };
  }
}

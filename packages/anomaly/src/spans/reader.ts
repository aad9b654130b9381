import { quote } from "@noclobber/text";
import { inputError, type NoclobberError, type Place } from "../errors.js";
import { readArguments } from "./arguments.js";
import { Catalogue, suggestRules, type ToolSummary } from "./catalogue.js";
import { coverageWarnings, refusalOf } from "./coverage.js";
import { spansIn, startsSpans } from "./formats.js";
import { accessOf, type MappingOptions, type MappingRule, parseMapping } from "./mapping.js";
import { emitOps, type OpSink } from "./ops.js";
import type { Call, Span, ToolDetails } from "./span.js";
import { SpanTree } from "./tree.js";

type RecordSink = (record: object, place: Place) => void;

/** What a trace of spans held. */
export interface SpanSummary {
  readonly tools: ToolSummary[];
  /** A mapping guessed from the names of the tools and their arguments. */
  readonly suggestion: MappingRule[];
  /** Why the spans could not be judged, if so. */
  readonly refusal: NoclobberError | undefined;
  readonly warnings: string[];
}

const SPAN_FORMATS = "an OTLP/JSON request, or a Langfuse trace or observation";

/** Takes the files of a run that hold spans, and turns their tool calls into ops once all are read. */
export class SpanReader {
  readonly #rules: MappingRule[];
  readonly #tree = new SpanTree();
  readonly #catalogue = new Catalogue();
  #format: "ops" | "spans" | undefined;

  constructor(options: MappingOptions) {
    this.#rules = parseMapping(options);
  }

  get holdsSpans(): boolean {
    return this.#format === "spans";
  }

  /** A sink for one file's records. The first shows whether they are spans, or ops to pass to `takeOp`. */
  route(takeOp: RecordSink): RecordSink {
    let take: RecordSink | undefined;
    return (record, place) => {
      take ??= this.#recognise(record, place) === "ops" ? takeOp : (...found) => this.#take(...found);
      take(record, place);
    };
  }

  /** Passes the ops to `sink`. Undefined if the run was not one of spans. */
  finish(sink: OpSink): SpanSummary | undefined {
    if (this.#format !== "spans") return undefined;
    const calls = this.#tree.calls();
    const { tools } = this.#catalogue;
    const refusal = refusalOf(calls, this.#rules, tools);
    const warnings =
      refusal === undefined
        ? [...coverageWarnings(calls, this.#rules, tools), ...emitOps(calls, sink)]
        : [refusal.message];
    return { tools, suggestion: tools.flatMap(suggestRules), refusal, warnings };
  }

  #recognise(record: object, place: Place): "ops" | "spans" {
    const format = startsSpans(record) ? "spans" : "ops";
    if (format === "ops" && this.#rules.length > 0) {
      const problem = `this is not ${SPAN_FORMATS}. Only those take a mapping of tools (--read and --write).`;
      throw inputError("invalid_option", place, problem);
    }
    if (format !== (this.#format ?? format)) {
      const problem = `only some of the files hold spans (${SPAN_FORMATS}). Check those apart from the others.`;
      throw inputError("mixed_models", place, problem);
    }
    this.#format = format;
    return format;
  }

  #take(record: object, place: Place): void {
    // OTLP/JSON leaves empty lists out, so a request with no spans is an empty object.
    const spans = Object.keys(record).length === 0 ? [] : spansIn(record);
    if (spans === undefined) {
      throw inputError("invalid_field", place, `the file holds spans, but this is not ${SPAN_FORMATS}. Remove it.`);
    }
    for (const span of spans) this.#tree.add(span, span.call && this.#toCall(span, span.call, place));
  }

  #toCall({ traceId, spanId, parentId, start, end }: Span, details: ToolDetails, { source, line }: Place): Call {
    const { dialect, tool, callId, graphNode } = details;
    const place = { source, line, item: 0 };
    if (spanId === "" || start === undefined) {
      throw inputError("missing_field", place, `a call of ${quote(tool)} has no span id, or no valid start time.`);
    }
    if (end !== undefined && end < start) {
      throw inputError("invalid_field", place, `the span ${quote(spanId)} ends before it starts. Mend its times.`);
    }
    const given = readArguments(details.input);
    this.#catalogue.add(tool, given);
    const rules = this.#rules.filter((rule) => rule.tool === tool);
    const access = rules.length === 0 ? undefined : accessOf(rules, given);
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
      place,
      access,
    };
  }
}

// The check of a whole trace. Ops are validated (`input/`) and packed into columns (`table/`). Then the rules
// (`rules/`) and the conflict graph (`graph/`) run on those, and `report/` puts the result into words.
import { checkSerializability } from "./graph/serializability.js";
import { Intake } from "./input/intake.js";
import { checkTraceSize, type ReadOptions, SourceReader, type TraceSource } from "./input/sources.js";
import { MAX_PICTURED_OPS } from "./limits.js";
import { type AnalyzeOptions, checkMaxFindingsOption, checkModelOption } from "./options.js";
import { assembleReport, toWindow } from "./report/assemble.js";
import { explainTies, SKIPPED_RANGES_WARNING } from "./report/explain.js";
import type { OpWindow, Report } from "./report/report.js";
import { findHotKeys } from "./rules/hot-keys.js";
import { findViolations, RULES, type Rules } from "./rules/rule-set.js";
import type { MappingOptions } from "./spans/mapping.js";
import { SpanReader, type SpanSummary } from "./spans/reader.js";
import { TableBuilder } from "./table/builder.js";
import { buildKeyHistory } from "./table/by-key.js";
import type { SplitSource } from "./tail.js";

/** The rules and the cycle search for a whole trace. The stress suite passes in broken ones as mutants. */
export interface Checks {
  readonly rules: Rules;
  readonly checkSerializability: typeof checkSerializability;
}

export const CHECKS: Checks = { rules: RULES, checkSerializability };

/** A report, and the ops that a picture of it may show. */
export interface AnalysisResult {
  report: Report;
  /** Every op of a small trace. For a larger trace, only the ops that the report cites. */
  windows: OpWindow[];
  /** Set only if the input was OpenTelemetry or Langfuse spans. */
  spans?: SpanSummary | undefined;
}

/** Collects the ops of a trace, through `read` or `intake`, and checks them all in `finish`. */
export class Analysis {
  readonly intake: Intake;
  readonly #builder = new TableBuilder();
  readonly #maxFindings: number;
  readonly #checks: Checks;
  readonly #spanReader: SpanReader;

  constructor(options: AnalyzeOptions & MappingOptions, checks: Checks = CHECKS) {
    this.#checks = checks;
    this.#spanReader = new SpanReader(options);
    this.#maxFindings = checkMaxFindingsOption(options);
    this.intake = new Intake(checkModelOption(options), (op, location) => this.#builder.add(op, location));
  }

  async read(sources: Iterable<TraceSource | SplitSource>, { signal, onProgress }: ReadOptions): Promise<void> {
    let bytes = 0;
    const onChunk = (length: number): void => {
      bytes += length;
      checkTraceSize(bytes);
      onProgress?.({ bytes });
      signal?.throwIfAborted();
    };
    signal?.throwIfAborted();
    const takeOp = this.intake.take.bind(this.intake);
    for (const source of sources) {
      const reader = new SourceReader(source.name, this.#spanReader.route(takeOp));
      await reader.read(source.chunks, onChunk);
      if ("rest" in source) {
        const wasAppended = await this.#appendTail(source, reader);
        if (wasAppended) onChunk(source.rest.bytes);
        else await reader.read(source.rest.chunks(), onChunk);
      }
      reader.end();
    }
  }

  /**
   * Appends the ops that another thread has parsed, provided that parsing them here would have given the same result.
   * Returns whether it appended them.
   */
  async #appendTail({ rest }: SplitSource, { framer }: SourceReader): Promise<boolean> {
    const tail = this.#spanReader.holdsSpans ? null : await rest.tail();
    if (tail === null || !framer.isAtLine(tail.start.line)) return false;
    if (!this.intake.canAppend(tail.intake, tail.start.firstSource) || !this.#builder.hasRoomFor(tail.table))
      return false;
    this.intake.append(tail.intake);
    this.#builder.append(tail.table);
    return true;
  }

  finish(): AnalysisResult {
    const spans = this.#spanReader.finish((op, location) => this.intake.take(op, location));
    const outcome = this.#check();
    if (spans === undefined) return outcome;
    // The usual warnings advise on how to write ops, but these ops were derived from spans.
    return { ...outcome, report: { ...outcome.report, warnings: spans.warnings }, spans };
  }

  #check(): AnalysisResult {
    const { model, timeStyle, warnings } = this.intake;
    const table = this.#builder.build();
    const history = buildKeyHistory(table);
    const { cycle, ties, skippedRanges } = this.#checks.checkSerializability(table, history);
    const report = assembleReport({
      model,
      timeStyle,
      opCount: table.size,
      isCheckable: this.intake.isCheckable(table.causes.items.length > 0),
      violations: findViolations(table, history, this.#maxFindings, this.#checks.rules),
      cycle,
      hotKeys: findHotKeys(table, history),
      warnings: [
        ...warnings,
        ...table.warnings,
        ...(ties ? [explainTies(ties)] : []),
        ...(skippedRanges ? [SKIPPED_RANGES_WARNING] : []),
      ],
    });
    if (table.size > MAX_PICTURED_OPS) return { report, windows: report.cited_ops };
    return { report, windows: Array.from(table.byRead, (op) => toWindow(table.timedOp(op), timeStyle)) };
  }
}

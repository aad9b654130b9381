import { checkSerializability } from "./graph/serializability.js";
import { Intake } from "./input/intake.js";
import { checkTraceSize, type ReadOptions, readSource, type TraceSource } from "./input/sources.js";
import { type AnalyzeOptions, maxFindingsOf, modelOf } from "./options.js";
import { assembleReport, toWindow } from "./report/assemble.js";
import { explainTies } from "./report/explain.js";
import type { OpWindow, Report } from "./report/report.js";
import { findClashes } from "./rules/clashes.js";
import { findHotKeys } from "./rules/hot-keys.js";
import { TableBuilder } from "./table/builder.js";
import { keyHistory } from "./table/by-key.js";

/** A picture can show every op of a trace this small. */
const MAX_PICTURED_OPS = 300;

/** A report, with the ops that a picture of it may show: all of a small trace, or else those that it cites. */
export interface Outcome {
  report: Report;
  windows: OpWindow[];
}

/** Takes in a whole trace, and then judges it. */
export class Analysis {
  readonly intake: Intake;
  readonly #builder = new TableBuilder();
  readonly #maxFindings: number;

  constructor(options: AnalyzeOptions) {
    this.#maxFindings = maxFindingsOf(options);
    this.intake = new Intake(modelOf(options), (op, place) => this.#builder.add(op, place));
  }

  async read(sources: Iterable<TraceSource>, { signal, onProgress }: ReadOptions): Promise<void> {
    let bytes = 0;
    const onChunk = (length: number): void => {
      bytes += length;
      checkTraceSize(bytes);
      onProgress?.({ bytes });
      signal?.throwIfAborted();
    };
    signal?.throwIfAborted();
    for (const source of sources)
      await readSource(source, (record, place) => this.intake.take(record, place), { onChunk });
  }

  finish(): Outcome {
    const { model, timeStyle, warnings } = this.intake;
    const table = this.#builder.build();
    const history = keyHistory(table);
    const { cycle, ties } = checkSerializability(table, history);
    const report = assembleReport({
      model,
      timeStyle,
      opCount: table.size,
      clashes: findClashes(table, history, this.#maxFindings),
      cycle,
      hotKeys: findHotKeys(table, history),
      warnings: [...warnings, ...table.warnings, ...(ties ? [explainTies(ties)] : [])],
    });
    if (table.size > MAX_PICTURED_OPS) return { report, windows: report.cited_ops };
    return { report, windows: Array.from(table.byRead, (op) => toWindow(table.span(op), timeStyle)) };
  }
}

import { describeValue, isRecord } from "@noclobber/errors";
import { type InputLocation, inputError } from "../errors.js";
import type { Op } from "../op.js";
import type { TimeStyle } from "../time.js";
import { type Model, TRACE_VERSION } from "../trace.js";
import { Diagnostics, type Observations } from "./diagnostics.js";
import { isAbsent, wrongTypeError } from "./fields.js";
import { FieldNormalizer, type Fields, inferModel } from "./normalizer.js";
import { readPaperOp } from "./paper-op.js";
import { readScheduleOp } from "./schedule-op.js";
import { type FirstTime, TimeReader } from "./time-reader.js";

/** Receives a validated op. It may still refuse the op, by throwing. */
export type OpSink = (op: Op, location: InputLocation, fields: Fields) => void;

/** What an intake has learnt from its ops. It is plain data, so that a thread can post it. */
export interface IntakeState {
  readonly model: Model | undefined;
  readonly firstTime: FirstTime | undefined;
  readonly spellingWarnings: ReadonlyMap<string, string>;
  readonly observations: Observations;
}

/**
 * The entry point for every op, from a file or from a caller. It normalizes the op's field names, validates the op, and
 * passes it to the sink.
 */
export class Intake {
  readonly #requestedModel: Model | undefined;
  readonly #sink: OpSink;
  readonly #timeReader = new TimeReader();
  readonly #diagnostics = new Diagnostics();
  #normalizer: FieldNormalizer | undefined;
  #firstSource: string | undefined;
  #isReadingTail = false;

  constructor(requestedModel: Model | undefined, sink: OpSink) {
    this.#requestedModel = requestedModel;
    this.#sink = sink;
  }

  get model(): Model {
    return this.#normalizer?.model ?? this.#requestedModel ?? "schedule";
  }

  get timeStyle(): TimeStyle {
    return this.#timeReader.style;
  }

  get warnings(): string[] {
    return [...(this.#normalizer?.warnings.values() ?? []), ...this.#diagnostics.warnings];
  }

  /** Whether the ops so far gave any rule something to judge. */
  isCheckable(hasKnownDependency: boolean): boolean {
    return this.#diagnostics.isCheckable(hasKnownDependency);
  }

  get state(): IntakeState {
    return {
      model: this.#normalizer?.model,
      firstTime: this.#timeReader.first,
      spellingWarnings: this.#normalizer?.warnings ?? new Map(),
      observations: this.#diagnostics.observations,
    };
  }

  /**
   * Prepares to read the tail of a file whose head another intake reads. That one checks the assumptions made here, in
   * `canAppend`.
   */
  startAtTail(firstSource: string | undefined): void {
    this.#isReadingTail = true;
    this.#firstSource = firstSource;
    this.#diagnostics.observations.hasClockStarted = true;
  }

  /** Whether this intake would have read the ops of a tail exactly as the intake with this state did. */
  canAppend({ model, firstTime }: IntakeState, firstSource: string | undefined): boolean {
    return (
      model !== undefined &&
      model === this.#normalizer?.model &&
      firstTime?.style === this.#timeReader.first?.style &&
      firstSource === this.#firstSource &&
      (model !== "paper" || this.#diagnostics.observations.hasClockStarted)
    );
  }

  append({ spellingWarnings, observations }: IntakeState): void {
    for (const [name, warning] of spellingWarnings) this.#normalizer?.addWarning(name, warning);
    this.#diagnostics.append(observations);
  }

  take(record: unknown, location: InputLocation): void {
    if (!isRecord(record)) {
      throw inputError("invalid_field", location, `an op must be an object, but this is ${describeValue(record)}.`);
    }
    if (this.#normalizer === undefined && !this.#isReadingTail) this.#firstSource = location.source;
    const isLaterSource = location.source !== this.#firstSource;
    const normalizer =
      this.#normalizer ??
      new FieldNormalizer(this.#requestedModel ?? inferModel(record), this.#requestedModel !== undefined);
    const fields = normalizer.normalize(record, location);
    checkVersion(fields.trace_version, location);
    const op =
      normalizer.model === "schedule"
        ? readScheduleOp(fields, location, this.#timeReader)
        : readPaperOp(fields, location, this.#timeReader, isLaterSource);
    // Only a valid op fixes the model, because a monitor continues after it refuses one.
    this.#normalizer = normalizer;
    this.#sink(op, location, fields);
    this.#diagnostics.observe(op, fields, location);
  }
}

function checkVersion(version: unknown, location: InputLocation): void {
  if (isAbsent(version) || version === TRACE_VERSION) return;
  if (typeof version !== "number" || version < TRACE_VERSION)
    throw wrongTypeError("trace_version", "1", version, location);
  const problem = `"trace_version" is ${version}, but this release reads version ${TRACE_VERSION}. Upgrade noclobber.`;
  throw inputError("unsupported_version", location, problem, "trace_version");
}

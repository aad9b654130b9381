// Gives each `interrupt()` of a transactional call its answer, if that answer is still valid.
//
// LangGraph hands out answers by position: the first `interrupt()` of a task gets the first answer, and so on. Here an
// answer goes to the call that asked for it, and is valid only if what was read before the question is unchanged.
// Otherwise the question is asked again, at the next position.
import type { GraphInterrupt } from "@langchain/langgraph";
import { tryHash } from "./identity.js";
import type { CheckpointedTask } from "./internals.js";
import type { Note, Notes } from "./notes.js";
import type { ReadDigests, ReadLog } from "./read-log.js";

/** One transactional call within a task. */
export interface CallContext {
  readonly task: CheckpointedTask;
  readonly notes: Notes;
  /** The call's idempotency key. */
  readonly key: string;
  readonly fingerprint: string;
}

/** An interrupt that got no answer. */
interface UnansweredInterrupt {
  /** Which of the call's interrupts it is, from 0. */
  readonly ordinal: number;
  readonly reads: ReadDigests;
  /** The note of an earlier answer that is still valid, provided that the question turns out to be the same. */
  readonly unconfirmed: Note | undefined;
}

/** One run of the node. */
export interface NodeRun {
  readonly log: ReadLog;
  /** Which attempt of the transaction the run belongs to. */
  readonly attempt: number;
  /** The positions of the answers that the run has been given. */
  readonly positions: number[];
  unanswered?: UnansweredInterrupt;
}

/**
 * Whether an earlier answer may be used. An `unconfirmed` one may be used only if the node asks the same question again,
 * which shows only once `interrupt()` has thrown.
 */
type Validity = "valid" | "unconfirmed" | "stale";

export class InterruptAnswers {
  readonly #context: CallContext;
  /**
   * The positions of answers that have no note, as after a pause under release 0.1.0. They go by position, and are not
   * checked.
   */
  readonly #positionsWithoutNote: number[] = [];
  /** For each unconfirmed answer whose question proved to be the same, the attempt in which it did. */
  readonly #confirmed = new Map<Note, number>();
  #lastPosition = -1;

  constructor(context: CallContext) {
    this.#context = context;
    const next = context.task.scratchpad.resume.length;
    if (context.notes.interruptAt(next)?.call === context.key) this.#claimAnswerAt(next);
  }

  /** Whether the call has earlier answers, so that a run may have to be repeated within its attempt to confirm one. */
  get mayNeedConfirmation(): boolean {
    return this.#context.notes.latest("interrupt", this.#context.key, 0) !== undefined;
  }

  /** The position of the last answer that the call has used, or -1. */
  get lastPosition(): number {
    return this.#lastPosition;
  }

  /**
   * The position at which the run's next `interrupt()` looks for its answer. A position past the last answer makes it
   * pause the graph.
   */
  nextPosition(run: NodeRun): number {
    const { notes, key, task } = this.#context;
    const ordinal = run.positions.length;
    const note = notes.latest("interrupt", key, ordinal);
    const validity = note === undefined ? "valid" : this.#checkValidity(note, run);
    const position = note === undefined ? this.#positionWithoutNote(ordinal) : note.position;
    if (position === undefined || validity !== "valid") {
      run.unanswered ??= { ordinal, reads: run.log.reads, unconfirmed: validity === "unconfirmed" ? note : undefined };
      return task.scratchpad.resume.length;
    }
    run.positions.push(position);
    this.skipPast(position);
    return position;
  }

  /** Keeps later interrupts of the task from getting the answers up to a position. */
  skipPast(position: number): void {
    const { scratchpad } = this.#context.task;
    if (position < 0) return;
    this.#claimAnswerAt(position);
    this.#lastPosition = Math.max(this.#lastPosition, position);
    scratchpad.interruptCounter = Math.max(scratchpad.interruptCounter, position);
  }

  /**
   * Has LangGraph save all the answers. `interrupt()` saves them only up to its own, and a parallel call may have had a
   * later one.
   */
  save(): void {
    if (this.#lastPosition >= 0) this.#context.task.saveAnswers();
  }

  /**
   * Returns true if the run stopped at an unconfirmed answer, and asked the same question. The answer is then valid,
   * and the run has to be repeated to use it.
   */
  confirm({ unanswered, attempt }: NodeRun, { interrupts }: GraphInterrupt): boolean {
    const note = unanswered?.unconfirmed;
    if (note === undefined || note.question === null || note.question !== tryHash(interrupts[0]?.value)) return false;
    this.#confirmed.set(note, attempt);
    return true;
  }

  /**
   * Saves a note of the question, and returns the interrupt to throw. A task pauses on one question at a time, so
   * parallel calls all throw the first one. Otherwise its answer might go to a question that nobody saw.
   */
  async pause({ ordinal, reads }: UnansweredInterrupt, interrupt: GraphInterrupt): Promise<unknown> {
    const { task, notes, key, fingerprint } = this.#context;
    const position = task.scratchpad.resume.length;
    if (position > 0) task.saveAnswers();
    const isOtherCodeAsking = task.scratchpad.interruptCounter >= position;
    if (isOtherCodeAsking) return notes.pendingInterrupt ?? interrupt;
    task.scratchpad.interruptCounter = position;
    const question = tryHash(interrupt.interrupts[0]?.value);
    const note = { kind: "interrupt", call: key, fingerprint, ordinal, position, reads, question } as const;
    notes.pendingInterrupt = notes.add(note).then(() => interrupt);
    return notes.pendingInterrupt;
  }

  #checkValidity(note: Note, { log, attempt, positions }: NodeRun): Validity {
    const { notes, fingerprint } = this.#context;
    const isAnswered = notes.interruptAt(note.position) === note && this.#claimAnswerAt(note.position);
    // Once a question has been asked again, so are those that follow it.
    if (!isAnswered || note.position < (positions.at(-1) ?? -1)) return "stale";
    const isUnchanged = log.agreesWith(note.reads ?? []);
    if ((isUnchanged && note.fingerprint === fingerprint) || this.#confirmed.get(note) === attempt) return "valid";
    // A conflict that comes after the answer was accepted does not undo it, unless it changes the question.
    const wasAccepted = attempt > 1 && note.position <= this.#lastPosition;
    return isUnchanged || wasAccepted ? "unconfirmed" : "stale";
  }

  #positionWithoutNote(ordinal: number): number | undefined {
    const { task, notes } = this.#context;
    let position = this.#positionsWithoutNote[ordinal] ?? task.scratchpad.interruptCounter + 1;
    while (notes.interruptAt(position) !== undefined) position++;
    if (!this.#claimAnswerAt(position)) return undefined;
    this.#positionsWithoutNote[ordinal] = position;
    return position;
  }

  /**
   * Whether there is an answer at a position. An answer that was given without an interrupt's id belongs at the first
   * free position, so asking for that position also moves it there.
   */
  #claimAnswerAt(position: number): boolean {
    const { scratchpad } = this.#context.task;
    if (position === scratchpad.resume.length && scratchpad.nullResume !== undefined)
      scratchpad.resume.push(scratchpad.consumeNullResume());
    return position < scratchpad.resume.length;
  }
}

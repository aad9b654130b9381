import { quote } from "@noclobber/text";
import { NoclobberError } from "../errors.js";
import type { ScheduleOp } from "../trace.js";
import { CallGroup, type ClockReading } from "./call-group.js";
import type { Clock } from "./clock.js";

function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | null | undefined)?.then === "function";
}

/**
 * Records the calls of one running op.
 *
 * The op's window opens just before its first call, and closes just after its last. So it contains the true time of
 * every read and write, however slow the store is, and two ops that raced always overlap in the trace.
 */
export class OpLog {
  /** The calls that the op makes outside its steps. */
  readonly directCalls = new CallGroup();
  readonly dependsOn = new Set<string>();
  readonly #id: string;
  readonly #clock: Clock;
  /** All of the op's calls, inside its steps or not. */
  readonly #allCalls = new CallGroup();
  readonly #steps: CallGroup[] = [];
  readonly #inFlight = new Set<Promise<unknown>>();
  #clockReadings = 0;
  #hasEnded = false;

  constructor(id: string, clock: Clock) {
    this.#id = id;
    this.#clock = clock;
  }

  requireOpen(): void {
    if (!this.#hasEnded) return;
    const advice = "Await every call inside the op's callback, or wrap the store again in a new op.";
    throw new NoclobberError("op_ended", `Op ${quote(this.#id)} has ended, so this call was not made. ${advice}`);
  }

  addStep(): CallGroup {
    this.requireOpen();
    const step = new CallGroup();
    this.#steps.push(step);
    return step;
  }

  /** Makes a call for `caller`, and records its keys when it returns or throws. */
  observe(
    caller: CallGroup,
    kind: "keys" | "tools",
    reads: readonly string[],
    writes: readonly string[],
    call: () => unknown,
  ): unknown {
    this.requireOpen();
    if (caller.firstCall === undefined) caller.firstCall = this.#now();
    this.#allCalls.firstCall ??= caller.firstCall;
    // A read of a key that the same group has written shows nothing about other writers, so it is left out.
    const groups = [caller, this.#allCalls].map((group) => ({
      group,
      externalReads: reads.filter((key) => !group[kind].written.has(key)),
    }));
    const recordReply = (hasFailed: boolean): void => {
      const now = this.#now();
      for (const { group, externalReads } of groups) {
        // Many stores say "no such key" by throwing, and the op acts on that.
        for (const key of externalReads) group[kind].read.add(key);
        for (const key of writes) (hasFailed ? group.failedWrites : group[kind].written).add(key);
        group.lastReply = now;
      }
    };
    const succeed = (value: unknown): unknown => {
      recordReply(false);
      return value;
    };
    const fail = (error: unknown): never => {
      recordReply(true);
      throw error;
    };

    let result: unknown;
    try {
      result = call();
    } catch (error) {
      return fail(error);
    }
    return isThenable(result) ? this.#track(result, succeed, fail) : succeed(result);
  }

  /**
   * Waits for the calls that the op left running, and returns its records.
   *
   * There is usually one record, which shows a read in one step that went stale before a write in another. But one
   * record would hide a race among the steps, so if they raced, each step gets its own.
   */
  async end(): Promise<ScheduleOp[]> {
    while (this.#inFlight.size > 0) await Promise.allSettled(this.#inFlight);
    this.#hasEnded = true;
    const writers = this.#steps.filter((step) => step.hasWritten);
    const haveStepsRaced = writers.some((step) => writers.some((other) => step.overwrote(other)));
    if (!haveStepsRaced) {
      // An op that writes nothing acts on what it read, and on its tools, until it returns.
      const commit = (this.#allCalls.hasWritten ? this.#allCalls.lastReply : undefined) ?? this.#now();
      return [{ id: this.#id, ...this.#allCalls.toRecord(commit, this.dependsOn) }];
    }
    const ended = [this.directCalls, ...this.#steps].flatMap((group) =>
      group.lastReply ? [{ group, end: group.lastReply }] : [],
    );
    ended.sort((first, second) => first.end.order - second.end.order);
    // Other ops may depend on this op's id, so the group that ended last keeps it.
    return ended.map(({ group, end }, index) => ({
      id: index === ended.length - 1 ? this.#id : `${this.#id}.${index + 1}`,
      ...group.toRecord(end, this.dependsOn),
    }));
  }

  #now(): ClockReading {
    return { time: this.#clock(), order: ++this.#clockReadings };
  }

  #track(
    reply: PromiseLike<unknown>,
    succeed: (value: unknown) => unknown,
    fail: (error: unknown) => never,
  ): Promise<unknown> {
    const recorded = Promise.resolve(reply).then(succeed, fail);
    this.#inFlight.add(recorded);
    // The caller gets a promise of its own, so that a rejection which it ignores is still reported as unhandled.
    return recorded.finally(() => this.#inFlight.delete(recorded));
  }
}

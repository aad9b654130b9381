import { quote } from "@noclobber/text";
import { NoclobberError } from "../errors.js";
import type { ScheduleOp } from "../trace.js";
import type { Clock } from "./clock.js";
import { type Moment, Part } from "./part.js";

function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | null | undefined)?.then === "function";
}

/**
 * What one op does, call by call.
 *
 * Its window opens just before its first call, and closes just after its last, so it holds the true moment of every
 * read and write, however slow the store. Two ops that raced therefore always overlap in the trace.
 */
export class OpLog {
  /** The calls that the op makes outside its steps. */
  readonly own = new Part();
  readonly dependsOn = new Set<string>();
  readonly #id: string;
  readonly #clock: Clock;
  readonly #whole = new Part();
  readonly #steps: Part[] = [];
  readonly #inFlight = new Set<Promise<unknown>>();
  #readings = 0;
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

  addStep(): Part {
    this.requireOpen();
    const step = new Part();
    this.#steps.push(step);
    return step;
  }

  observe(
    caller: Part,
    kind: "keys" | "tools",
    reads: readonly string[],
    writes: readonly string[],
    call: () => unknown,
  ): unknown {
    this.requireOpen();
    if (caller.firstCall === undefined) caller.firstCall = this.#now();
    this.#whole.firstCall ??= caller.firstCall;
    // A read of one's own write tells nothing of what others wrote.
    const parts = [caller, this.#whole].map((part) => ({
      part,
      shared: reads.filter((key) => !part[kind].written.has(key)),
    }));
    const noteReply = (hasFailed: boolean): void => {
      const now = this.#now();
      for (const { part, shared } of parts) {
        // Many stores say "no such key" by throwing, and the op acts on that.
        for (const key of shared) part[kind].read.add(key);
        for (const key of writes) (hasFailed ? part.failedWrites : part[kind].written).add(key);
        part.lastReply = now;
      }
    };
    const succeed = (value: unknown): unknown => {
      noteReply(false);
      return value;
    };
    const fail = (error: unknown): never => {
      noteReply(true);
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
   * Waits for the calls that the op left running, and returns its record. That shows a read in one step which went
   * stale before a write in another, but it would hide a race among the steps. So if they raced, each has a record.
   */
  async end(): Promise<ScheduleOp[]> {
    while (this.#inFlight.size > 0) await Promise.allSettled(this.#inFlight);
    this.#hasEnded = true;
    const writers = this.#steps.filter((step) => step.hasWritten);
    if (!writers.some((step) => writers.some((other) => step.overwrote(other)))) {
      // An op that writes nothing acts on what it read, and on its tools, until it returns.
      const commit = (this.#whole.hasWritten ? this.#whole.lastReply : undefined) ?? this.#now();
      return [{ id: this.#id, ...this.#whole.recordAt(commit, this.dependsOn) }];
    }
    const ended = [this.own, ...this.#steps].flatMap((part) => (part.lastReply ? [{ part, end: part.lastReply }] : []));
    ended.sort((first, second) => first.end.order - second.end.order);
    // Others may depend on the op's id, so the part that ended last keeps it.
    return ended.map(({ part, end }, index) => ({
      id: index === ended.length - 1 ? this.#id : `${this.#id}.${index + 1}`,
      ...part.recordAt(end, this.dependsOn),
    }));
  }

  #now(): Moment {
    return { time: this.#clock(), order: ++this.#readings };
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

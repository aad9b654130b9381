import { NoclobberError } from "../errors.js";
import { type Fault, hashText, type PointInfo } from "./choice.js";
import { abandon, type Deferred, deferred } from "./deferred.js";
import type { Footprint } from "./footprint.js";

/** What a task asks of the scheduler at a point. */
export interface PointRequest {
  readonly label: string;
  /** The label without a call's arguments, which may differ from run to run. It identifies the point's site. */
  readonly kind: string;
  readonly canFail: boolean;
  readonly effect: (() => unknown) | null;
  readonly condition: (() => boolean) | null;
  readonly footprint: Footprint;
  /** Describes what the point waits for, in the report of a deadlock. */
  readonly blockedOn?: () => string;
}

/** A point at which a task is waiting to be scheduled. */
export interface Point extends PointInfo {
  footprint: Footprint;
  readonly request: PointRequest;
  /** A hash of the task and the kind of request. It stands for one place in the code, across runs. */
  readonly site: number;
  readonly reply: Deferred;
}

function injectedFault(fault: Fault, label: string): NoclobberError {
  const what = fault === "before" ? `${label} failed` : `the reply to ${label} was lost`;
  return new NoclobberError("injected_fault", `Injected fault: ${what}.`);
}

/** The scheduler's side of a task. */
export class TaskState {
  readonly index: number;
  readonly name: string;
  /** The points at which the task waits. There are several if it awaits several calls at once. */
  readonly points: Point[] = [];
  /** How many effects the task has begun that have not settled. */
  pendingEffects = 0;
  hasReturned = false;
  /** The point that the task passed last. */
  lastPoint: Point | null = null;
  readonly #currentStep: () => number;
  #pointsReached = 0;

  constructor(index: number, name: string, currentStep: () => number) {
    this.index = index;
    this.name = name;
    this.#currentStep = currentStep;
  }

  /** A task that has returned is not done while a call that it did not await is pending. */
  get isDone(): boolean {
    return this.hasReturned && this.points.length === 0 && this.pendingEffects === 0;
  }

  /** Whether the task waits for something that is not a point: I/O, a timer, or another task. */
  get isBlocked(): boolean {
    return this.pendingEffects > 0 || (!this.hasReturned && this.points.length === 0);
  }

  enqueue(request: PointRequest): Promise<unknown> {
    const reply = deferred();
    this.points.push({
      request,
      site: hashText(request.kind, this.index + 1),
      reply,
      id: `${this.index}.${this.#pointsReached++}`,
      task: this.index,
      reachedInStep: this.#currentStep(),
      isConditional: request.condition !== null,
      footprint: request.footprint,
    });
    return reply.promise;
  }

  /** Lets the task pass one of its points. `onSettled` is called when that point's effect has ended. */
  pass(branch: number, fault: Fault | null, onSettled: () => void): void {
    const [point] = this.points.splice(branch, 1) as [Point];
    const { effect, label } = point.request;
    this.lastPoint = point;
    if (fault === "before") point.reply.reject(injectedFault(fault, label));
    else if (effect === null) point.reply.resolve(undefined);
    else void this.#runEffect(point, effect, fault && injectedFault(fault, label), onSettled);
  }

  async #runEffect(
    { reply }: Point,
    effect: () => unknown,
    lostReply: Error | null,
    onSettled: () => void,
  ): Promise<void> {
    this.pendingEffects++;
    try {
      const value = await effect();
      if (lostReply === null) reply.resolve(value);
      else reply.reject(lostReply);
    } catch (error) {
      reply.reject(lostReply ?? error);
    }
    this.pendingEffects--;
    onSettled();
  }

  abandon(): void {
    for (const { reply } of this.points.splice(0)) abandon(reply);
  }

  describeWait(): string {
    const blocked = this.points.map(({ request }) => request.blockedOn?.() ?? request.label);
    if (!this.isBlocked) return `${this.name} waits for ${blocked.join(" and ")}`;
    return `${this.name} waits, after ${JSON.stringify(this.lastPoint?.request.label)}, for a promise that has not settled`;
  }
}

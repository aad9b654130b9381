import { invalidOption } from "@noclobber/errors";
import { type Problem, problemFromThrown, type Step } from "../result.js";
import { type Choice, type Chooser, type Fault, mixHash, roundRobin } from "./choice.js";
import { abandon, deferred } from "./deferred.js";
import { afterMicrotasks } from "./event-loop.js";
import { type Footprint, UNKNOWN_FOOTPRINT, union } from "./footprint.js";
import type { IoWaiter } from "./io-waiter.js";
import { Mutexes } from "./mutexes.js";
import type { Scenario, Task, World } from "./scenario.js";
import { describeDeadlock, describeStepLimit, describeTimeout, NOT_AWAITED } from "./stalls.js";
import { createTask } from "./task.js";
import { type TaskBodies, TaskGroup } from "./task-group.js";
import { type Point, type PointRequest, TaskState } from "./task-state.js";
import { RunWorld } from "./world.js";

/** What is the same for every run of a search. */
export interface RunSettings {
  readonly maxSteps: number;
  /** The milliseconds after which a step has hung. */
  readonly timeout: number;
  readonly maxFaults: number;
  /** The kinds of fault that may be injected at a point. */
  faultsAt(task: string, label: string): readonly Fault[];
  readonly ioWaiter: IoWaiter;
}

/** How one run went. */
export interface Outcome {
  readonly problem: Problem | null;
  /** Whether the run diverged from the schedule that the chooser was following. */
  readonly hasDiverged: boolean;
  /** Whether the watchdog ended the run. Running it again would take as long. */
  readonly wasStopped: boolean;
  /** Whether the run passed half of `maxSteps`, and went on in round robin. Those steps are not in `choices`. */
  readonly usedRoundRobin: boolean;
  /** Whether a task took a step while another had started and not finished. */
  readonly hasOverlap: boolean;
  readonly choices: readonly Choice[];
  readonly steps: Step[];
}

interface Option extends Choice {
  readonly point: Point;
}

/**
 * Once a run has ended, a point rejects, so that `finally` blocks run. After this many, a point never settles instead,
 * which stops a loop that retries on any error.
 */
const MAX_LATE_POINTS = 100;

/** One execution of a scenario, one step at a time, in the order that a chooser picks. */
export class Run {
  readonly #settings: RunSettings;
  readonly #choose: Chooser;
  readonly #tasks: TaskState[] = [];
  readonly #states = new Map<Task, TaskState>();
  readonly #steps: Step[] = [];
  readonly #choices: Choice[] = [];
  #groups: TaskGroup[] = [];
  #mutexes: Mutexes | undefined;
  #abortController: AbortController | undefined;
  #resolveOutcome: (outcome: Outcome) => void = () => {};

  #lastTask = -1;
  #signature = 0;
  #faultCount = 0;
  #latePointCount = 0;
  #hasOverlap = false;
  #isStepping = false;
  #hasEnded = false;
  /** Whether the run ended while tasks were still running. */
  #wasCutShort = false;

  constructor(settings: RunSettings, choose: Chooser) {
    this.#settings = settings;
    this.#choose = choose;
  }

  get stepCount(): number {
    return this.#steps.length;
  }

  /** Runs the scenario to its end. A failure is part of the outcome, so this never rejects. */
  execute(scenario: Scenario): Promise<Outcome> {
    const world = new RunWorld(
      (tasks) => this.#runGroup(tasks),
      (name) => this.#mutex(name),
      () => this.#signal(),
    );
    return new Promise((resolve) => {
      this.#resolveOutcome = resolve;
      (async () => this.#settings.ioWaiter.pendingIo.watch(() => scenario(world as World)))().then(
        () => this.#end(this.#groups.length > 0 ? NOT_AWAITED : (this.#mutexes?.problem ?? null)),
        (error) => this.#end(problemFromThrown(error)),
      );
    });
  }

  /** Ends the run as hung. The watchdog and an abort call this. */
  stop(timeoutMs: number): void {
    this.#end(describeTimeout(this.#tasks, timeoutMs), { wasStopped: true });
  }

  #signal(): AbortSignal {
    this.#abortController ??= new AbortController();
    if (this.#hasEnded) this.#abortController.abort();
    return this.#abortController.signal;
  }

  #mutex(name: string): ReturnType<World["mutex"]> {
    const pause = (task: Task, request: PointRequest): Promise<unknown> => {
      const state = this.#states.get(task);
      if (state === undefined) throw invalidOption("The first argument of hold()", "a task of this run", task);
      return this.#pause(state, request);
    };
    this.#mutexes ??= new Mutexes(pause, (footprint) => this.#addToFootprint(footprint));
    return this.#mutexes.mutex(name);
  }

  #runGroup(bodies: TaskBodies): Promise<unknown> {
    if (this.#hasEnded) return this.#rejectLatePoint();
    this.#addToFootprint(UNKNOWN_FOOTPRINT);
    const group = new TaskGroup(
      bodies,
      (name) => this.#addTask(name),
      (state) => this.#onProgress(state),
    );
    this.#groups.push(group);
    if (this.#groups.length === 1) this.#settings.ioWaiter.pendingIo.reset();
    this.#startStepping();
    return group.result;
  }

  #addTask(name: string): { state: TaskState; task: Task } {
    const state = new TaskState(this.#tasks.length, name, () => this.#steps.length - 1);
    const task = createTask(name, (request) => this.#pause(state, request));
    this.#tasks.push(state);
    this.#states.set(task, state);
    return { state, task };
  }

  /** Suspends a task at a point, until the chooser picks it. */
  #pause(state: TaskState, request: PointRequest): Promise<unknown> {
    if (this.#wasCutShort) return this.#rejectLatePoint();
    // The assertions after `world.run` may call what a task wrapped. No task is left to interleave that with.
    if (this.#groups.length === 0) return (async () => request.effect?.())();
    const promise = state.enqueue(request);
    this.#onProgress(state);
    return promise;
  }

  #rejectLatePoint(): Promise<unknown> {
    this.#latePointCount++;
    if (this.#latePointCount > MAX_LATE_POINTS) return deferred().promise;
    const refusal = deferred();
    abandon(refusal);
    return refusal.promise;
  }

  /** Adds to the footprint of the step that is under way. */
  #addToFootprint(footprint: Footprint): void {
    const point = this.#tasks[this.#lastTask]?.lastPoint;
    if (point) point.footprint = union(point.footprint, footprint);
  }

  /** Called when a task reaches a point, finishes an effect, or returns. */
  #onProgress({ index, lastPoint }: TaskState): void {
    // One task has woken another, through something that no point declared.
    if (index !== this.#lastTask) this.#addToFootprint(UNKNOWN_FOOTPRINT);
    if (lastPoint !== null && !this.#hasEnded) this.#settings.ioWaiter.noteProgress(lastPoint.site);
  }

  #startStepping(): void {
    if (this.#isStepping) return;
    this.#isStepping = true;
    afterMicrotasks(this.#advance);
  }

  /** Starts the next step. It is called once the current step has gone as far as it can without the event loop. */
  readonly #advance = (): void => {
    if (this.#hasEnded) return;
    try {
      const hasSettledGroup = this.#settleGroups();
      if (hasSettledGroup) return;
      const options = this.#listOptions();
      if (options.length > 0 && !this.#tasks.some((task) => task.isBlocked)) this.#step(options);
      else this.#stepAfterWaiting().catch((error) => this.#end(problemFromThrown(error)));
    } catch (error) {
      // The condition of an `until`, or `faults.at`, threw.
      this.#end(problemFromThrown(error));
    }
  };

  async #stepAfterWaiting(): Promise<void> {
    const sites = (): number[] | null => {
      if (this.#hasEnded || this.#groups.some(isFinished)) return null;
      return this.#tasks.filter((task) => task.isBlocked).map((task) => task.lastPoint?.site ?? 0);
    };
    await this.#settings.ioWaiter.settle({ sites, isStuck: () => this.#listOptions().length === 0 });
    if (this.#hasEnded) return;
    const hasSettledGroup = this.#settleGroups();
    if (hasSettledGroup) return;
    const options = this.#listOptions();
    if (options.length > 0) this.#step(options);
    else this.#end(describeDeadlock(this.#tasks, this.#groups));
  }

  /**
   * Settles each `world.run` whose tasks are done, and returns whether there was any. The code that awaits it then runs
   * before the next step.
   */
  #settleGroups(): boolean {
    if (!this.#groups.some(isFinished)) return false;
    for (const group of this.#groups.filter(isFinished)) group.settle();
    this.#groups = this.#groups.filter((group) => !isFinished(group));
    this.#isStepping = false;
    if (this.#groups.length > 0) this.#startStepping();
    return true;
  }

  #listOptions(): Option[] {
    const options: Option[] = [];
    const mayFail = this.#faultCount < this.#settings.maxFaults;
    for (const { index: task, name, points } of this.#tasks) {
      for (let branch = 0; branch < points.length; branch++) {
        const point = points[branch] as Point;
        const { condition, canFail, effect, label } = point.request;
        if (condition !== null && !isConditionMet(condition)) continue;
        options.push({ task, branch, fault: null, point });
        if (!mayFail || !canFail) continue;
        for (const fault of this.#settings.faultsAt(name, label)) {
          if (fault === "before" || effect !== null) options.push({ task, branch, fault, point });
        }
      }
    }
    return options;
  }

  #step(options: readonly Option[]): void {
    const step = this.#steps.length;
    const { maxSteps } = this.#settings;
    if (step >= maxSteps) {
      this.#end(describeStepLimit(maxSteps));
      return;
    }
    // The last step left its task waiting for another, on something that no point declared.
    if (this.#tasks[this.#lastTask]?.isBlocked) this.#addToFootprint(UNKNOWN_FOOTPRINT);
    // The length of a fault's name is enough to tell the two kinds apart, and from no fault.
    for (const { point, fault } of options)
      this.#signature = mixHash(this.#signature, point.site + (fault?.length ?? 0));
    const decision = { step, lastTask: this.#lastTask, signature: this.#signature };
    // Under an unfair schedule, a task that polls can run for ever in a correct scenario. So the second half of
    // `maxSteps` is taken in round robin.
    const mayChoose = 2 * step < maxSteps;
    const option = mayChoose ? this.#choose(options, decision) : roundRobin(options, decision);
    if (option === null) {
      this.#end(null, { hasDiverged: true });
      return;
    }
    if (mayChoose) this.#choices.push(option);
    this.#passPoint(option);
    afterMicrotasks(this.#advance);
  }

  #passPoint({ task, branch, fault, point }: Option): void {
    const state = this.#tasks[task] as TaskState;
    this.#hasOverlap ||= this.#tasks.some((other) => other !== state && other.lastPoint !== null && !other.isDone);
    this.#steps.push({ task: state.name, point: point.request.label, fault });
    this.#lastTask = task;
    if (fault !== null) this.#faultCount++;
    state.pass(branch, fault, () => this.#onProgress(state));
  }

  #end(found: Problem | null, { hasDiverged = false, wasStopped = false } = {}): void {
    if (this.#hasEnded) return;
    this.#hasEnded = true;
    this.#wasCutShort = this.#groups.length > 0;
    const choices = this.#choices;
    const steps = this.#steps;
    const outcome = {
      problem: found,
      hasDiverged,
      wasStopped,
      usedRoundRobin: steps.length > choices.length,
      hasOverlap: this.#hasOverlap,
      choices,
      steps,
    };
    this.#abortController?.abort();
    if (!this.#wasCutShort) {
      this.#resolveOutcome(outcome);
      return;
    }
    for (const task of this.#tasks) task.abandon();
    for (const group of this.#groups.splice(0)) group.abandon();
    // The scenario's own clean-up gets to start before the next run does.
    afterMicrotasks(() => this.#resolveOutcome(outcome));
  }
}

function isFinished(group: TaskGroup): boolean {
  return group.isFinished;
}

function isConditionMet(condition: () => boolean): boolean {
  const answer: unknown = condition();
  if (answer instanceof Promise) throw invalidOption("The condition of until()", "synchronous", "async");
  return Boolean(answer);
}

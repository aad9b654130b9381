// The interface between a run, which offers choices at each step, and a search strategy, which picks one.
import type { Step } from "../result.js";
import type { Footprint } from "./footprint.js";

export type Fault = NonNullable<Step["fault"]>;

/** One decision of a schedule. */
export interface Choice {
  /** Tasks are numbered in the order that they are given to `world.run`. */
  readonly task: number;
  /** Which of the task's waiting points passes: 0, unless it awaits several at once. */
  readonly branch: number;
  readonly fault: Fault | null;
}

/** What a search strategy knows about a point. */
export interface PointInfo {
  /** The id is the same in every run in which the task has taken the same steps. */
  readonly id: string;
  readonly task: number;
  /** The step during which the task reached the point, or -1 if that was before the first step. */
  readonly reachedInStep: number;
  /** Whether the point passes only while a condition holds. */
  readonly isConditional: boolean;
  /** What the point declared that its step touches. After the step, it includes what the scheduler saw it touch. */
  readonly footprint: Footprint;
}

/** A choice that can be made now. */
export interface Candidate extends Choice {
  readonly point: PointInfo;
}

/** The state of a run at the time of a decision. */
export interface DecisionState {
  readonly step: number;
  /** The task of the previous step, or -1. */
  readonly lastTask: number;
  /** A hash of all the options offered so far. In a deterministic scenario, the same choices give the same hash. */
  readonly signature: number;
}

/** Picks one of the options, which are in task order. Returns null if the run has diverged from a planned schedule. */
export type Chooser = <Option extends Candidate>(options: readonly Option[], state: DecisionState) => Option | null;

export function isSameChoice(a: Choice, b: Choice): boolean {
  return a.task === b.task && a.branch === b.branch && a.fault === b.fault;
}

/** Stays with the last task for as long as it can run. It picks no fault, since those are listed after their point. */
export function stayOnTask<Option extends Choice>(options: readonly Option[], { lastTask }: DecisionState): Option {
  return options.find(({ task }) => task === lastTask) ?? (options[0] as Option);
}

/** Gives each task one step in turn. */
export function roundRobin<Option extends Choice>(options: readonly Option[], { lastTask }: DecisionState): Option {
  return options.find(({ task }) => task > lastTask) ?? (options[0] as Option);
}

export function mixHash(hash: number, value: number): number {
  const mixed = Math.imul(hash ^ value, 0x5bd1e995);
  return mixed ^ (mixed >>> 15);
}

export function hashText(text: string, seed: number): number {
  let hash = seed;
  for (let index = 0; index < text.length; index++) hash = mixHash(hash, text.charCodeAt(index));
  return hash;
}

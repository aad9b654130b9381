// The keys of a queue, and what they hold. This is a stored format.
import { quote } from "@noclobber/text";
import { NoclobberError } from "../errors.js";
import { toSegment } from "../segments.js";
import type { Json } from "../values.js";

export const FORMAT = 1;
const STATES = ["ready", "claimed", "done", "dead"] as const;
const TIME_DIGITS = 15;
const COUNTER_DIGITS = 6;

/** `claimed` lasts past the lease, until the task is claimed again. `dead` has used up its attempts. */
export type TaskState = "ready" | "claimed" | "done" | "dead";

/** All of a task but its input, which has a key of its own so that a renewal does not write it again. */
export interface TaskRecord {
  format: typeof FORMAT;
  id: string;
  state: TaskState;
  attempts: number;
  max_attempts: number;
  /** Its place among the tasks that are due: when it can next be claimed. Null once it is done or dead. */
  position: string | null;
  /** The fencing token of the last claim. */
  token: number | null;
  result?: Json;
  error?: string;
}

let positionsMade = 0;

/** Sorts by time, and within a millisecond in the order in which this process made them. */
export function positionAt(time: number): string {
  const counter = positionsMade++ % 10 ** COUNTER_DIGITS;
  return `${String(time).padStart(TIME_DIGITS, "0")}.${String(counter).padStart(COUNTER_DIGITS, "0")}`;
}

export function timeOf(position: string): number {
  return Number(position.slice(0, TIME_DIGITS));
}

export class QueueLayout {
  readonly tasks: string;
  /** Lists the tasks that are ready or claimed, soonest first. A claim reads only its start. */
  readonly due: string;
  readonly dead: string;
  readonly #inputs: string;

  constructor(name: string) {
    const root = `queues/${toSegment(name)}/`;
    this.tasks = `${root}task/`;
    this.due = `${root}due/`;
    this.dead = `${root}dead/`;
    this.#inputs = `${root}input/`;
  }

  task(id: string): string {
    return this.tasks + toSegment(id);
  }

  input(id: string): string {
    return this.#inputs + toSegment(id);
  }

  /** The key that lists a task in its present state, if any. It holds the task's id. */
  indexKey({ id, state, position }: TaskRecord): string | null {
    if (state === "dead") return this.dead + toSegment(id);
    return position === null ? null : `${this.due}${position}/${toSegment(id)}`;
  }
}

export function damaged(key: string): NoclobberError {
  return new NoclobberError(
    "wrong_type",
    `${quote(key)} does not hold what its queue wrote there. Restore or delete that key.`,
  );
}

export function recordIn({ key, value }: { key: string; value: Json }): TaskRecord {
  const record = (value ?? {}) as Partial<Omit<TaskRecord, "format">> & { format?: unknown };
  if (typeof record.format === "number" && record.format > FORMAT) {
    throw new NoclobberError(
      "unsupported_version",
      `The task ${quote(key)} has format ${record.format}, and this release reads up to ${FORMAT}. Upgrade noclobber.`,
    );
  }
  const isWaiting = record.state === "ready" || record.state === "claimed";
  const isWhole =
    record.format === FORMAT &&
    typeof record.id === "string" &&
    STATES.some((state) => state === record.state) &&
    Number.isInteger(record.attempts) &&
    Number.isInteger(record.max_attempts) &&
    (isWaiting ? typeof record.position === "string" : record.position === null);
  if (!isWhole) throw damaged(key);
  return record as TaskRecord;
}

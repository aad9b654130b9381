// The keys of a queue, and what they hold. This is a stored format.

import { isRecord } from "@noclobber/errors";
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
  /**
   * The task's sort key in the list of due tasks, which says when it can next be claimed. Null once it is done or dead.
   */
  position: string | null;
  /** The fencing token of the last claim. */
  token: number | null;
  result?: Json;
  error?: string;
}

let positionsMade = 0;

/** Makes a position. Positions sort by time, and within a millisecond in the order in which this process made them. */
export function positionAt(time: number): string {
  const counter = positionsMade++ % 10 ** COUNTER_DIGITS;
  return `${String(time).padStart(TIME_DIGITS, "0")}.${String(counter).padStart(COUNTER_DIGITS, "0")}`;
}

export function positionTime(position: string): number {
  return Number(position.slice(0, TIME_DIGITS));
}

export class QueueLayout {
  readonly tasks: string;
  /**
   * The prefix of the keys that list the ready and claimed tasks, soonest first. A claim reads only the start of that
   * list.
   */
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

export function damagedKeyError(key: string): NoclobberError {
  return new NoclobberError(
    "wrong_type",
    `${quote(key)} does not hold what its queue wrote there. Restore or delete that key.`,
  );
}

function isTaskRecord(value: unknown): value is TaskRecord {
  if (!isRecord(value)) return false;
  const isWaiting = value.state === "ready" || value.state === "claimed";
  return (
    value.format === FORMAT &&
    typeof value.id === "string" &&
    STATES.some((state) => state === value.state) &&
    Number.isInteger(value.attempts) &&
    Number.isInteger(value.max_attempts) &&
    (isWaiting ? typeof value.position === "string" : value.position === null)
  );
}

export function parseTaskRecord({ key, value }: { key: string; value: unknown }): TaskRecord {
  const record = isRecord(value) ? value : {};
  if (typeof record.format === "number" && record.format > FORMAT) {
    throw new NoclobberError(
      "unsupported_version",
      `The task ${quote(key)} has format ${record.format}, and this release reads up to ${FORMAT}. Upgrade noclobber.`,
    );
  }
  if (!isTaskRecord(value)) throw damagedKeyError(key);
  return value;
}

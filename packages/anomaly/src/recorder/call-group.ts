import type { ScheduleOp } from "../trace.js";
import { type Clock, toJsonTime } from "./clock.js";

/** A reading of the clock. `order` numbers an op's readings, since a user's clock may give values we cannot compare. */
export interface ClockReading {
  readonly time: ReturnType<Clock>;
  readonly order: number;
}

/** A read set and a write set, either of keys or of tools. */
class AccessSets {
  readonly read = new Set<string>();
  readonly written = new Set<string>();
}

/** What a group of an op's calls did: those of one step, those outside any step, or all of them. */
export class CallGroup {
  readonly keys = new AccessSets();
  readonly tools = new AccessSets();
  readonly failedWrites = new Set<string>();
  firstCall: ClockReading | undefined;
  lastReply: ClockReading | undefined;

  get hasWritten(): boolean {
    return this.keys.written.size + this.tools.written.size > 0;
  }

  /** Whether this group wrote a key that another group read or wrote, while that one was running and also wrote. */
  overwrote(other: CallGroup): boolean {
    if (other === this || !other.hasWritten || this.#endedBefore(other) || other.#endedBefore(this)) return false;
    return [...this.keys.written].some((key) => other.keys.read.has(key) || other.keys.written.has(key));
  }

  toRecord(commit: ClockReading, dependsOn: ReadonlySet<string>): Omit<ScheduleOp, "id"> {
    return {
      read_set: [...this.keys.read],
      write_set: [...this.keys.written],
      tools_read: [...this.tools.read],
      tools_written: [...this.tools.written],
      depends_on: [...dependsOn],
      read_at: toJsonTime((this.firstCall ?? commit).time),
      commit_at: toJsonTime(commit.time),
      ...(this.failedWrites.size > 0 && { failed_writes: [...this.failedWrites] }),
    };
  }

  #endedBefore(other: CallGroup): boolean {
    return (this.lastReply?.order ?? 0) < (other.firstCall?.order ?? Infinity);
  }
}

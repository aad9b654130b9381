import type { FinalMessage } from "../child/serve.js";
import type { LockEdge } from "../lock-order.js";
import type { DetectorEvent } from "../race/detector.js";
import type { Probe } from "../race/probe.js";
import type { Shadow, SharedArray } from "../race/shadow.js";
import type { OverlapLog } from "./overlap.js";

/** What a role's function is given, in its own thread or process. */
export interface Role<Data = unknown> {
  /** Its export's name, with a number if there are several: `reader 2`. */
  readonly name: string;
  /** Its place among those of its export, from 0. */
  readonly index: number;
  readonly data: Data;
  /** The arrays of `watch`. Every use of them, and of `Atomics` on them, goes to the race detector. */
  readonly memory: Readonly<Record<string, SharedArray>>;
  readonly probe: Probe;
  /** Runs one operation, sync or async. Overlap is counted between these. */
  work<Value>(operation: () => Value): Value;
  /** Waits until every role that has not ended calls it too. */
  barrier(): Promise<void>;
}

/** What the parent sends to a role, to start it. */
export interface RoleJob {
  readonly parent: number;
  readonly module: string;
  readonly exportName: string;
  readonly name: string;
  readonly index: number;
  readonly thread: number;
  readonly data: unknown;
  readonly overlapLog: OverlapLog;
  readonly shadow: Shadow | null;
}

export type RoleMessage =
  | FinalMessage
  | DetectorEvent
  | { type: "barrier" }
  | { type: "edge"; edge: LockEdge }
  | { type: "accesses"; count: number };

import { invalidOption } from "@noclobber/errors";
import { type ScheduleOp, TRACE_VERSION } from "../trace.js";
import type { CallGroup } from "./call-group.js";
import { type Clock, hostClock } from "./clock.js";
import { OpLog } from "./op-log.js";
import { type Observer, REGISTRY_METHODS, STORE_METHODS, type WrapOptions, wrapCalls } from "./wrap.js";

/** Options of `createRecorder`. */
export interface RecorderOptions {
  /** Called with each finished op, and awaited: append it to a file, or push it to a monitor. */
  onOp?: ((op: ScheduleOp) => unknown) | undefined;
  /** Whether `ops()` keeps the ops. Default true; turn it off in a process that runs for long. */
  keep?: boolean | undefined;
  /** The time source. By default it is in nanoseconds, and agrees across the processes of one host. */
  clock?: Clock | undefined;
}

/** Who runs an op, and after which others. */
export interface OpOptions {
  agent?: string | undefined;
  /** By default an id that no other recorder gives. */
  id?: string | undefined;
  /** The ids of ops that have to commit first. */
  dependsOn?: readonly string[] | undefined;
}

/** A running op. Calls through what it wraps are its own, whatever else runs at the same time. */
export interface RecordingOp {
  readonly id: string;
  /** Records `get` and `has` as reads, and `set`, `put` and `delete` as writes, of their first argument. */
  wrap<Store extends object>(store: Store, options?: WrapOptions): Store;
  /** The same for a tool registry, with `register` and `unregister` as writes too. */
  wrapTools<Registry extends object>(registry: Registry, options?: WrapOptions): Registry;
  /** Adds ops that have to commit first. */
  dependOn(...ids: string[]): void;
  /**
   * Runs a part of the op that may overlap with others, such as a parallel tool call. Wrap the store again inside it.
   * If two steps race for a key, each of the op's steps is recorded as an op.
   */
  step<Result>(run: (step: RecordingOp) => Result): Result;
}

/** Turns what agents do to a store into a trace. */
export interface Recorder {
  /** Runs one read, generate, write, and returns its result. The op is recorded even if it throws. */
  op<Result>(options: OpOptions, run: (op: RecordingOp) => Result | PromiseLike<Result>): Promise<Result>;
  /** The finished ops, in the order that they ended. */
  ops(): ScheduleOp[];
}

const ID_PREFIX_CHARS = 7;

/** Random letters and digits, which keep the op ids of different recorders apart. */
function randomIdPrefix(): string {
  const bytes = crypto.getRandomValues(new Uint8Array(ID_PREFIX_CHARS));
  return Array.from(bytes, (byte) => (byte % 36).toString(36)).join("");
}

function createRecordingOp(id: string, log: OpLog, group: CallGroup): RecordingOp {
  const createObserver =
    (kind: "keys" | "tools"): Observer =>
    (reads, writes, call) =>
      log.observe(group, kind, reads, writes, call);
  return {
    id,
    wrap: (store, options = {}) => wrapCalls(store, STORE_METHODS, options, createObserver("keys")),
    wrapTools: (registry, options = {}) => wrapCalls(registry, REGISTRY_METHODS, options, createObserver("tools")),
    dependOn: (...causes) => {
      log.requireOpen();
      for (const cause of causes) log.dependsOn.add(cause);
    },
    step: (run) => {
      if (typeof run !== "function") throw invalidOption("The argument of step()", "a function", run);
      return run(createRecordingOp(id, log, log.addStep()));
    },
  };
}

/** Starts a recorder. The traces of several recorders on one host can be checked together. */
export function createRecorder({ onOp, keep = true, clock = hostClock }: RecorderOptions = {}): Recorder {
  const finished: ScheduleOp[] = [];
  const idPrefix = randomIdPrefix();
  let startedCount = 0;
  return {
    ops: () => [...finished],
    async op(options, run) {
      if (typeof run !== "function") throw invalidOption("The second argument of op()", "a function", run);
      const { agent, id = `${idPrefix}-${++startedCount}`, dependsOn = [] } = options;
      if (!Array.isArray(dependsOn)) throw invalidOption("dependsOn", "a list of op ids", dependsOn);
      const log = new OpLog(id, clock);
      const handle = createRecordingOp(id, log, log.directCalls);
      handle.dependOn(...dependsOn);
      try {
        return await run(handle);
      } finally {
        for (const { id: recordId, ...record } of await log.end()) {
          const op = { trace_version: TRACE_VERSION, id: recordId, ...(agent !== undefined && { agent }), ...record };
          if (keep) finished.push(op);
          await onOp?.(op);
        }
      }
    },
  };
}

// Turns tool calls into ops, by replaying them in time order. Each write of a key becomes one op, whose read time is
// when its agent last saw that key.
import type { InputLocation } from "../errors.js";
import { MAX_CONTEXT_READS } from "../limits.js";
import type { ScheduleOp } from "../trace.js";
import { Caveats, NO_READ_THEN_WRITE_WARNING, spellingWarning } from "./caveats.js";
import type { Agent } from "./span.js";
import { buildTimeline, type CallEvent, type KeyedCall, NANOSECONDS_PER_MS, safeEnd, toDate } from "./timeline.js";
import type { AgentCall } from "./tree.js";

interface Write {
  readonly time: bigint;
  readonly call: KeyedCall;
}

/** All the writes of one key, past and future. `version` is how many of them have been replayed. */
interface KeyHistory {
  readonly writes: Write[];
  readonly writers: Set<Agent>;
  version: number;
}

/** What an agent knows of a key, from its last read or its own last write. */
interface View {
  readonly history: KeyHistory;
  readonly call: KeyedCall;
  readonly time: bigint;
  /** How many writes of the key came before `time`. */
  readonly version: number;
  /** Whether the agent has missed an earlier write by another, because it only edited the key or its read failed. */
  readonly isPartial: boolean;
  /** Whether this view replaced one that another agent had made stale. */
  readonly replacedStale: boolean;
}

interface AgentState {
  readonly name: string;
  readonly views: Map<string, View>;
  /** The agent's reads of keys that others write, oldest first. Its writes of other keys are taken to rely on them. */
  readonly context: Map<string, View>;
  /** The agent's failed writes of keys that it has not written since. */
  readonly failedWrites: Map<string, KeyedCall>;
  /** The earliest time at which the agent can have begun to generate its next call. */
  idleSince: bigint | undefined;
}

export type ScheduleOpSink = (op: ScheduleOp, location: InputLocation) => void;

/** Whether a read of the key at `time` would have seen the same write as this view. */
function isCurrentAt({ history, version }: View, time: bigint): boolean {
  const previous = history.writes[version - 1];
  const next = history.writes[version];
  return (previous === undefined || previous.time < time) && (next === undefined || time < next.time);
}

function isStale({ history, version }: View): boolean {
  return version < history.version;
}

function callsOverlap(a: AgentCall, b: AgentCall): boolean {
  return a.start <= b.end && b.start <= a.end;
}

/** Whether the times leave it unclear which version a write was based on, or which of two writes came last. */
function isOrderUncertain(call: KeyedCall, view: View): boolean {
  const { writes, version } = view.history;
  const neighbours = [writes[view.version - 1], writes[view.version]];
  const isByOtherAgent = (write: Write | undefined): write is Write =>
    write !== undefined && write.call.agent !== call.agent;
  if (neighbours.some((write) => isByOtherAgent(write) && callsOverlap(write.call, view.call))) return true;
  const last = writes[version - 1];
  if (isByOtherAgent(last) && safeEnd(last.call) > call.start) return true;
  // A read that the model asked for together with the write came too late to inform it.
  return view.replacedStale && view.call !== call && callsOverlap(view.call, call);
}

class CallReplay {
  readonly caveats = new Caveats();
  readonly histories = new Map<string, KeyHistory>();
  hasReadThenWrite = false;
  readonly #agents = new Map<Agent, AgentState>();
  /** For each running edit, what it read before it writes. The model is not shown that, so it is no view. */
  readonly #editReads = new Map<AgentCall, Map<string, View>>();
  readonly #agentNames = new Map<string, number>();
  readonly #opIds = new Map<string, number>();
  readonly #sink: ScheduleOpSink;

  constructor(sink: ScheduleOpSink) {
    this.#sink = sink;
  }

  run(events: readonly CallEvent[]): void {
    for (const { kind, call, time } of events) {
      if (kind === "write" && !call.hasFailed) this.#addToHistory(call, time);
    }
    for (const { kind, call, time } of events) {
      if (kind === "read") this.#read(call, time);
      else if (kind === "write") this.#write(call, time);
      else this.#stateOf(call.agent).idleSince = call.end;
    }
    for (const { failedWrites } of this.#agents.values()) {
      for (const [key, call] of failedWrites) this.caveats.add("failed", call, key);
    }
  }

  #addToHistory(call: KeyedCall, time: bigint): void {
    for (const key of call.access.writes) {
      const history = this.#historyOf(key);
      history.writes.push({ time, call });
      history.writers.add(call.agent);
    }
  }

  #read(call: KeyedCall, time: bigint): void {
    const { views, context } = this.#stateOf(call.agent);
    const written = new Set(call.access.writes);
    const editReads = new Map<string, View>();
    for (const key of call.access.reads) {
      const history = this.#historyOf(key);
      const earlier = views.get(key);
      const view: View = {
        history,
        call,
        time,
        version: history.version,
        isPartial: call.hasFailed && history.version > 0,
        replacedStale: earlier !== undefined && isStale(earlier),
      };
      if (written.has(key)) {
        editReads.set(key, view);
        continue;
      }
      // Many tools say "no such key" by failing, so a first read counts even then. A later one refreshes nothing.
      if (call.hasFailed && earlier !== undefined) continue;
      views.set(key, view);
      context.delete(key);
      const otherWriters = history.writers.size - Number(history.writers.has(call.agent));
      if (otherWriters > 0) context.set(key, view);
    }
    for (const [key, oldest] of context) {
      if (context.size <= MAX_CONTEXT_READS) break;
      context.delete(key);
      if (oldest.version < oldest.history.writes.length) this.caveats.add("skew", oldest.call, key);
    }
    if (editReads.size > 0) this.#editReads.set(call, editReads);
  }

  #write(call: KeyedCall, time: bigint): void {
    const state = this.#stateOf(call.agent);
    const editReads = this.#editReads.get(call);
    this.#editReads.delete(call);
    if (call.hasFailed) {
      for (const key of call.access.writes) state.failedWrites.set(key, call);
      return;
    }
    for (const key of call.access.writes) state.context.delete(key);
    for (const key of call.access.writes) {
      const history = this.#historyOf(key);
      const agentView = state.views.get(key);
      const editRead = editReads?.get(key);
      const hasMissedWrite = agentView === undefined ? history.version > 0 : agentView.isPartial;
      if (editRead === undefined && hasMissedWrite) this.caveats.add("blind_write", call, key);
      this.#addCaveats(call, key, editRead ?? agentView);
      this.#emitOp(call, key, time, editRead ?? agentView);

      // An edit changes part of the value, and does not show its agent the rest.
      const isPartial = editRead !== undefined && (hasMissedWrite || (agentView !== undefined && isStale(agentView)));
      history.version++;
      const { version } = history;
      state.views.set(key, { history, call, time: time + 1n, version, isPartial, replacedStale: false });
      state.failedWrites.delete(key);
    }
  }

  #addCaveats(call: KeyedCall, key: string, view: View | undefined): void {
    if (view === undefined) return;
    if (isOrderUncertain(call, view)) this.caveats.add("overlap", call, key);
    const followsOwnWrite = view.history.writes[view.version - 1]?.call === view.call;
    this.hasReadThenWrite ||= !followsOwnWrite;
    if (followsOwnWrite && call.agent.foundBy === "trace") this.caveats.add("no_agent", call, key);
  }

  #emitOp(call: KeyedCall, key: string, commitAt: bigint, view: View | undefined): void {
    const state = this.#stateOf(call.agent);
    const reads = new Map(view === undefined ? [] : [[key, view]]);
    let readAt = view?.time ?? blindWriteStart(state.idleSince, commitAt);
    // An op has only one read time. So another read joins the op only if there is a time at which all of its reads
    // would have seen the versions that they really saw.
    for (const [otherKey, other] of [...state.context].reverse()) {
      if (!isCurrentAt(other, readAt) && [...reads.values()].every((read) => isCurrentAt(read, other.time)))
        readAt = other.time;
      if (isCurrentAt(other, readAt)) {
        reads.set(otherKey, other);
      } else if (isStale(other)) {
        this.caveats.add("skew", other.call, otherKey);
        state.context.delete(otherKey);
      }
    }
    const op = {
      id: makeUnique(call.spanId, this.#opIds),
      agent: state.name,
      read_set: [...reads.keys()],
      write_set: [key],
      read_at: toDate(readAt),
      commit_at: toDate(commitAt),
    };
    this.#sink(op, call.location);
  }

  #historyOf(key: string): KeyHistory {
    const history = this.histories.get(key) ?? { writes: [], writers: new Set(), version: 0 };
    this.histories.set(key, history);
    return history;
  }

  #stateOf(agent: Agent): AgentState {
    const state = this.#agents.get(agent) ?? {
      name: makeUnique(agent.name, this.#agentNames),
      views: new Map(),
      context: new Map(),
      failedWrites: new Map(),
      idleSince: agent.start,
    };
    this.#agents.set(agent, state);
    return state;
  }
}

/** The read time of a blind write: when its agent began to generate it, allowing for a rounded clock. */
function blindWriteStart(idleSince: bigint | undefined, commitAt: bigint): bigint {
  const start = idleSince === undefined ? commitAt : idleSince + NANOSECONDS_PER_MS + 1n;
  return start < commitAt ? start : commitAt;
}

/** Returns the name itself the first time, and then "name #2" and so on. */
function makeUnique(name: string, uses: Map<string, number>): string {
  const use = (uses.get(name) ?? 0) + 1;
  uses.set(name, use);
  return use === 1 ? name : `${name} #${use}`;
}

/** Passes the ops of the calls to `sink`, and returns warnings about what the calls leave uncertain. */
export function emitOps(calls: readonly AgentCall[], sink: ScheduleOpSink): string[] {
  const replay = new CallReplay(sink);
  for (const call of calls) {
    // Only a failed call gets here with its arguments unreadable.
    if (call.access === "cut_off" || call.access === "not_recorded") replay.caveats.add("failed", call, "?");
    if (typeof call.access !== "object" || call.agent.foundBy !== "missing_parent") continue;
    replay.caveats.add("missing_parent", call, call.access.writes[0] ?? call.access.reads[0] ?? "");
  }
  replay.run(buildTimeline(calls));
  const spelling = spellingWarning(replay.histories.keys());
  const warnings = replay.caveats.warnings;
  if (!replay.hasReadThenWrite) warnings.push(NO_READ_THEN_WRITE_WARNING);
  if (spelling !== undefined) warnings.push(spelling);
  return warnings;
}

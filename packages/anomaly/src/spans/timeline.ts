// A span says only that a call took effect somewhere between its start and its end. This file picks the moments.
import type { Access } from "./span.js";
import type { AgentCall } from "./tree.js";

export const NANOSECONDS_PER_MS = 1_000_000n;

/** A call of a mapped tool whose keys are known. */
export interface KeyedCall extends AgentCall {
  readonly access: Access;
}

/** The moment at which a call read its keys, wrote its keys, or returned to its agent. */
export type CallEvent =
  | { readonly kind: "read" | "write"; readonly call: KeyedCall; time: bigint }
  | { readonly kind: "return"; readonly call: AgentCall; time: bigint };

function isKeyed(call: AgentCall): call is KeyedCall {
  return typeof call.access === "object";
}

/**
 * A call's end, moved back far enough that no call which began after it can seem to have begun before.
 * OpenTelemetry's JavaScript SDK and Langfuse round a start down to the millisecond, so consecutive calls can seem to
 * overlap by that much.
 */
export function safeEnd({ start, end }: AgentCall): bigint {
  const rounding = start % NANOSECONDS_PER_MS === 0n ? NANOSECONDS_PER_MS : 0n;
  return end - rounding > start ? end - rounding : start;
}

/**
 * A read is placed as late as it can have been, and a write as early, so that an overlap alone never looks like a loss.
 * A call that does both holds its keys from its start to its end.
 */
function eventsOf(call: AgentCall): CallEvent[] {
  const returned: CallEvent = { kind: "return", call, time: safeEnd(call) };
  if (!isKeyed(call)) return [returned];
  const read = (time: bigint): CallEvent => ({ kind: "read", call, time });
  const write = (time: bigint): CallEvent => ({ kind: "write", call, time });
  if (call.access.writes.length === 0) return [read(returned.time), returned];
  if (call.access.reads.length === 0) return [write(call.start), returned];
  return [read(call.start), write(returned.time), returned];
}

/** The events of all calls in order. Equal times keep the order of the input, and are moved apart by nanoseconds. */
export function buildTimeline(calls: readonly AgentCall[]): CallEvent[] {
  const events = calls.flatMap(eventsOf).sort((a, b) => (a.time < b.time ? -1 : Number(a.time > b.time)));
  let earliest = 0n;
  for (const event of events) {
    if (event.kind === "return") continue;
    if (event.time < earliest) event.time = earliest;
    // The nanosecond after a write stays free: that is when its agent is said to have seen its own value.
    earliest = event.time + 2n;
  }
  return events;
}

/** Formats a time as an ISO 8601 date, down to the nanosecond. */
export function toDate(time: bigint): string {
  const nanoseconds = String(time % NANOSECONDS_PER_MS).padStart(6, "0");
  return new Date(Number(time / NANOSECONDS_PER_MS)).toISOString().replace("Z", `${nanoseconds}Z`);
}

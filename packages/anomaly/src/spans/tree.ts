// Spans arrive in any order, and a parent usually after its children, so the tree is walked only once all are in.
import { pluralize } from "@noclobber/text";
import { NoclobberError } from "../errors.js";
import { MAX_SPAN_DEPTH, MAX_SPANS } from "../limits.js";
import type { Agent, Call, Span } from "./span.js";

/** What is kept of every span. */
interface SpanNode extends Pick<Span, "parentId" | "name" | "start" | "agentName"> {
  readonly call: Call | undefined;
}

/** A tool call, with the agent that made it. */
export interface AgentCall extends Call {
  readonly agent: Agent;
}

/** LangGraph's node that runs the tool calls of the model in a sibling node. */
const TOOL_NODE = /tool|^action$/i;

function hasKeys(call: Call | undefined): boolean {
  return typeof call?.access === "object";
}

function haveDifferentKeys(a: Call, b: Call): boolean {
  return hasKeys(a) && hasKeys(b) && JSON.stringify(a.access) !== JSON.stringify(b.access);
}

/** Merges two records of one call. The first gives its times and its agent. */
function merge<Kept extends Call>(kept: Kept, copy: Call): Kept {
  return { ...kept, access: hasKeys(kept) ? kept.access : copy.access, hasFailed: kept.hasFailed || copy.hasFailed };
}

/** Whether two spans of one tool, neither inside the other, are two instrumentations' records of the same call. */
function isSameCall(a: AgentCall, b: AgentCall): boolean {
  if (a.dialect === b.dialect || a.start > b.end || b.start > a.end) return false;
  if (haveDifferentKeys(a, b)) return false;
  return a.callId !== undefined && b.callId !== undefined ? a.callId === b.callId : a.agent === b.agent;
}

/** Whether to keep `a` over `b`. The same dialect must always win, or one agent would be split over two spans. */
function isBetterRecord(a: AgentCall, b: AgentCall): boolean {
  const hasAgentSpan = ({ agent }: AgentCall): boolean => agent.foundBy === "span";
  return hasAgentSpan(a) === hasAgentSpan(b) ? a.dialect < b.dialect : hasAgentSpan(a);
}

/** Merges the records of each call that two dialects recorded side by side. */
function mergeDialects(calls: AgentCall[]): AgentCall[] {
  if (calls.every(({ dialect }) => dialect === calls[0]?.dialect)) return calls;
  const merged = new Map(calls.map((call) => [call, call]));
  let running: AgentCall[] = [];
  for (const call of calls.toSorted((a, b) => Number(a.start - b.start))) {
    if (call.access === undefined) continue;
    running = running.filter(({ end }) => end >= call.start);
    const duplicate = running.find((other) => other.tool === call.tool && isSameCall(other, call));
    if (duplicate === undefined) {
      running.push(call);
      continue;
    }
    running = running.filter((other) => other !== duplicate);
    const [kept, copy] = isBetterRecord(duplicate, call) ? [duplicate, call] : [call, duplicate];
    merged.set(kept, merge(kept, copy));
    merged.delete(copy);
  }
  return [...merged.values()];
}

/** The spans of a run, by trace and id. */
export class SpanTree {
  readonly #traces = new Map<string, Map<string, SpanNode>>();
  /** The tool calls in input order, which for most exporters is the order in which they ended. */
  readonly #calls = new Map<SpanNode, Call>();
  readonly #agents = new Map<string, Agent>();
  #spanCount = 0;

  add({ traceId, spanId, parentId, name, start, agentName }: Span, call: Call | undefined): void {
    const nodes = this.#traces.get(traceId) ?? new Map<string, SpanNode>();
    this.#traces.set(traceId, nodes);
    const earlier = nodes.get(spanId);
    if (earlier !== undefined) {
      // Exporters resend spans, and Langfuse exports one again when it is updated. A fuller record replaces the first.
      const first = this.#calls.get(earlier);
      const isFuller = first !== undefined && hasKeys(call) && (!hasKeys(first) || first.end === first.start);
      if (call !== undefined && isFuller) this.#calls.set(earlier, call);
      return;
    }
    if (++this.#spanCount > MAX_SPANS) {
      const advice = "Split it by time, or leave out the spans of other services.";
      throw new NoclobberError("too_large", `The trace has more than ${pluralize(MAX_SPANS, "span")}. ${advice}`);
    }
    const node = { parentId, name, start, agentName, call };
    nodes.set(spanId, node);
    if (call !== undefined) this.#calls.set(node, call);
  }

  /** Returns each tool call once, with its agent. */
  calls(): AgentCall[] {
    const calls = new Map(this.#calls);
    for (const [node, call] of calls) {
      const outer = this.#findOuterRecord(call);
      const outerCall = outer && calls.get(outer);
      if (outer === undefined || outerCall === undefined) continue;
      calls.set(outer, merge(outerCall, call));
      calls.delete(node);
    }
    return mergeDialects(Array.from(calls.values(), (call) => ({ ...call, agent: this.#findAgent(call) })));
  }

  /** The spans above a call, nearest first. The last has no node if it is missing from the input. */
  *#ancestors({ traceId, parentId }: Call): Generator<[id: string, node: SpanNode | undefined]> {
    const nodes = this.#traces.get(traceId);
    let id = parentId;
    for (let depth = 0; id !== undefined && depth < MAX_SPAN_DEPTH; depth++) {
      const node = nodes?.get(id);
      yield [id, node];
      id = node?.parentId;
    }
  }

  /** Finds the outermost span that records the same call, as when a framework and an MCP client both record it. */
  #findOuterRecord(call: Call): SpanNode | undefined {
    let outermost: SpanNode | undefined;
    for (const [, node] of this.#ancestors(call)) {
      if (node === undefined || node.agentName !== undefined) break;
      const outer = node.call;
      if (outer === undefined || outer === call) continue;
      if (outer.tool !== call.tool || haveDifferentKeys(outer, call)) break;
      outermost = node;
    }
    return outermost;
  }

  #findAgent(call: Call): Agent {
    // LangGraph marks no span as an agent. Its agent is the graph around the tool node, or else the calling node.
    let isAboveToolNode = false;
    for (const [id, node] of this.#ancestors(call)) {
      const identity = `${call.traceId}/${id}`;
      if (node === undefined) return this.#getOrCreateAgent(identity, `span ${id}`, undefined, "missing_parent");
      const isGraphNode = node.name === call.graphNode;
      if (isGraphNode && !isAboveToolNode && TOOL_NODE.test(node.name)) isAboveToolNode = true;
      else if (isAboveToolNode || isGraphNode || node.agentName !== undefined)
        return this.#getOrCreateAgent(identity, node.agentName ?? node.name, node.start, "span");
    }
    return this.#getOrCreateAgent(call.traceId, `trace ${call.traceId.slice(0, 8)}`, undefined, "trace");
  }

  #getOrCreateAgent(identity: string, name: string, start: bigint | undefined, foundBy: Agent["foundBy"]): Agent {
    const agent = this.#agents.get(identity) ?? { name, start, foundBy };
    this.#agents.set(identity, agent);
    return agent;
  }
}
